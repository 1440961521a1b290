"""From a formation document to its roles and its DAG."""

from dataclasses import dataclass, replace

from runner.agents.spec import AgentSpec
from runner.document.load import Document
from runner.document.steps import StepReader
from runner.engine.agent_config import AgentConfig
from runner.formation.roles import ADVERSARY, FINAL, GATE, STAGES, SUB, VERIFIER, WRITERS
from runner.model.codec import Json
from runner.model.errors import InvalidDocument
from runner.model.plan import Node, Plan, Slot, Writes
from runner.model.step import Step


@dataclass(frozen=True)
class Role:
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

    @property
    def by_checks(self) -> bool:
        return self.agent.is_checks and self.receipt is None


def read_roles(document: Document, agent_config: AgentConfig, reader: StepReader) -> list[Role]:
    """The declared roles, in the order in which they run."""
    data = document.data
    _check_order(document)

    def read(node: str, role: str, keys: Json, *path: str | int) -> Role:
        usual: Writes = None if role in WRITERS else ()
        return Role(
            node,
            role,
            agent_config.agent_of(keys, *path) or agent_config.default,
            reader.read(keys["steps"], *path, "steps"),
            tuple(keys["citations"]),
            tuple(keys["writes"]) if "writes" in keys else usual,
            keys.get("brief"),
            keys.get("session"),
            keys.get("receipt"),
            path,
        )

    roles = []
    for number, keys in enumerate(data["stages"]):
        roles.append(read(keys["role"], keys["role"], keys, "stages", number))
        if keys["role"] == "path":
            roles.append(read(ADVERSARY, ADVERSARY, data[ADVERSARY], ADVERSARY))
    for number, keys in enumerate(data["verifiers"]):
        roles.append(read(f"{VERIFIER}/{keys['name']}", VERIFIER, keys, "verifiers", number))
    return roles


def _check_order(document: Document) -> None:
    given = tuple(stage["role"] for stage in document.data["stages"])
    if given != STAGES:
        wrong = next(
            (n for n, pair in enumerate(zip(given, (*STAGES, ""), strict=False)) if pair[0] != pair[1]), None
        )
        missing = [role for role in STAGES if role not in given]
        message = f"stages must be {', '.join(STAGES)}: each once, in this order"
        message += f". Missing: {', '.join(missing)}" if missing else ""
        raise InvalidDocument(
            [document.problem(message, "stages", *(() if wrong is None else (wrong, "role")))]
        )


def with_sub_adversaries(declared: list[Role], subagents: Json | bool) -> dict[str, Role]:
    """Every role by its node, with each sub-adversary that could be dispatched and the final turn."""
    roles = {}
    for role in declared:
        roles[role.node] = role
        if role.node == ADVERSARY and isinstance(subagents, dict):
            bare = replace(role, steps=(), citations=())
            for number in range(1, subagents["maxChildren"] + 1):
                roles[f"{SUB}/{number}"] = replace(bare, node=f"{SUB}/{number}", role=SUB)
            if subagents["adjudicate"]:
                roles[FINAL] = replace(bare, node=FINAL)
    return roles


def build_plan(roles: dict[str, Role], max_parallel: int) -> Plan:
    """A chain of layers. Verifiers share one, as do sub-adversaries; every other role is alone in its."""
    nodes: list[Node] = []
    before: tuple[str, ...] = ()
    layer: tuple[str, ...] = ()
    for role in roles.values():
        parallel = role.role in (VERIFIER, SUB)
        if not (parallel and nodes[-1].role == role.role):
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
