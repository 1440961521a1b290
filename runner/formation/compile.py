"""From a formation document to its roles and its DAG."""

import math
import os
from itertools import product
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from runner.agents.spec import AgentSpec
from runner.document.load import Document
from runner.document.steps import StepReader
from runner.engine.agent_config import AgentConfig
from runner.engine.runtime import Runtime
from runner.formation.roles import ADVERSARY, FINAL, GATE, STAGES, SUB, VERIFIER, WRITERS
from runner.formation.settings import (
    FormationSettings,
    RoleSettings,
    ServiceSettings,
    SubAdversarySettings,
    VerifierSettings,
    VerifierTests,
)
from runner.model.errors import InvalidDocument, Refused
from runner.model.plan import Node, Plan, Slot, Writes
from runner.model.step import Step

MAX_CELLS = 256


class Service(Struct, frozen=True):
    name: str
    step: Step  # that runs it
    ready: str | None
    timeout: float

    @property
    def prefix(self) -> str:
        """Of the names of its variables."""
        return self.name.upper().replace("-", "_")


class Role(Struct, frozen=True):
    node: str
    role: str
    agent: AgentSpec
    steps: tuple[Step, ...]
    citations: tuple[str, ...]
    writes: Writes
    brief: str | None
    session: str | None  # these two under `sessionPolicy: declared`
    receipt: str | None
    path: tuple[str | int, ...]  # in the document
    tests: VerifierTests | None = None
    paths: tuple[str, ...] = ()
    matrix: str | None = None  # the name of the verifier that this is one cell of
    services: tuple[Service, ...] = ()
    lock: str | None = None
    only_new: bool = False

    @property
    def by_checks(self) -> bool:
        return self.agent.is_checks and self.receipt is None


def read_roles(
    document: Document, settings: FormationSettings, agent_config: AgentConfig, reader: StepReader
) -> list[Role]:
    """The declared roles, in the order in which they run."""
    _check_order(document, settings)

    def read(node: str, role: str, keys: RoleSettings, *path: str | int) -> Role:
        writes = keys.writes
        if writes is None and role not in WRITERS:
            writes = ()
        return Role(
            node=node,
            role=role,
            agent=agent_config.agent_of(keys.agent, *path) or agent_config.default,
            steps=reader.read(keys.steps, *path, "steps"),
            citations=keys.citations,
            writes=writes,
            brief=keys.brief,
            session=keys.session,
            receipt=keys.receipt,
            path=path,
        )

    roles = []
    for number, stage in enumerate(settings.stages):
        roles.append(read(stage.role, stage.role, stage, "stages", number))
        if stage.role == "path":
            roles.append(read(ADVERSARY, ADVERSARY, settings.adversarial, ADVERSARY))
    for number, verifier in enumerate(settings.verifiers):
        for variables in _cells(document, verifier, number):
            role = read(_verifier_node(verifier.name, variables), VERIFIER, verifier, "verifiers", number)
            role = replace(role, tests=verifier.tests, paths=verifier.paths)
            services = tuple(_service(each, variables) for each in verifier.services)
            role = replace(role, services=services, lock=verifier.lock, only_new=verifier.only_new)
            if variables:
                steps = tuple(replace(step, env=variables | step.env) for step in role.steps)
                role = replace(role, steps=steps, matrix=verifier.name)
            roles.append(role)
    return roles


def _service(keys: ServiceSettings, variables: dict[str, str]) -> Service:
    step = Step(index=-1, name=keys.name, cmd=keys.cmd, cwd=keys.cwd, env=variables | keys.env)
    return Service(keys.name, step, keys.ready, keys.timeout)


def _cells(document: Document, verifier: VerifierSettings, number: int) -> list[dict[str, str]]:
    """Every combination of the matrix's values. Without a matrix there is one, which sets nothing."""
    count = math.prod(map(len, verifier.matrix.values()))
    if count > MAX_CELLS:
        message = f"this matrix has {count:,} combinations, and the limit is {MAX_CELLS}"
        raise InvalidDocument([document.problem(message, "verifiers", number, "matrix")])
    return [dict(zip(verifier.matrix, values, strict=True)) for values in product(*verifier.matrix.values())]


def _verifier_node(name: str, variables: dict[str, str]) -> str:
    if not variables:
        return f"{VERIFIER}/{name}"
    return f"{VERIFIER}/{name}[{','.join(f'{key}={value}' for key, value in variables.items())}]"


def _check_order(document: Document, settings: FormationSettings) -> None:
    given = tuple(stage.role for stage in settings.stages)
    if given == STAGES:
        return
    message = f"stages must be {', '.join(STAGES)}: each once, in this order"
    if missing := [role for role in STAGES if role not in given]:
        message += f". Missing: {', '.join(missing)}"
    for number, role in enumerate(given):
        if (role,) != STAGES[number : number + 1]:
            raise InvalidDocument([document.problem(message, "stages", number, "role")])
    raise InvalidDocument([document.problem(message, "stages")])


def with_sub_adversaries(declared: list[Role], subagents: SubAdversarySettings | None) -> dict[str, Role]:
    """Every role by its node, with each sub-adversary that could be dispatched and the final turn."""
    roles = {}
    for role in declared:
        roles[role.node] = role
        if role.node == ADVERSARY and subagents:
            bare = replace(role, steps=(), citations=())
            for number in range(1, subagents.max_children + 1):
                roles[f"{SUB}/{number}"] = replace(bare, node=f"{SUB}/{number}", role=SUB)
            if subagents.adjudicate:
                roles[FINAL] = replace(bare, node=FINAL)
    return roles


def build_plan(roles: dict[str, Role], max_parallel: int) -> Plan:
    """A chain of layers. Verifiers share one, as do sub-adversaries; every other role is alone in its."""
    nodes: list[Node] = []
    before: tuple[str, ...] = ()
    layer: tuple[str, ...] = ()
    for role in roles.values():
        parallel = role.role in (VERIFIER, SUB)
        if not (parallel and nodes and nodes[-1].role == role.role):
            before, layer = layer, ()
        layer += (role.node,)
        nodes.append(
            Node(
                role.node,
                role.role,
                after=before,
                parallel=parallel,
                slots=(Slot("batch", role.node),) if parallel else (),
                commands=tuple(step.command for step in role.steps),
                writes=role.writes,
                agent="declared" if role.receipt else role.agent.name,
            )
        )
    return Plan((*nodes, Node(GATE, GATE, after=layer, writes=())), {"batch": max_parallel})


def hidden_folder(role: Role, runtime: Runtime) -> Path | None:
    """Raises Refused if the verifier names one that cannot serve."""
    if role.tests is None or role.tests.hidden is None:
        return None
    folder = Path(os.path.realpath(runtime.environment.expand(role.tests.hidden, runtime.workspace)))
    problem = None
    if not folder.is_dir():
        problem = f"the hidden tests' folder {folder} does not exist"
    elif folder.is_relative_to(runtime.workspace):
        problem = f"the hidden tests' folder {folder} is inside the workspace, where every role can read it"
    if problem:
        raise Refused(str(runtime.document.problem(problem, *role.path, "tests", "hidden")))
    return folder
