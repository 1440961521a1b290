"""What a formation's schema cannot say."""

import os
import re
from collections import Counter
from collections.abc import Iterator

from runner.agents.spec import HOW_TO_NAME
from runner.document.load import Document
from runner.formation.citations import transcript_identity
from runner.formation.compile import Role
from runner.formation.receipts import distinct_attacks, is_placeholder
from runner.formation.roles import ADVERSARY, VERIFIER
from runner.formation.settings import FormationSettings
from runner.model.errors import Problem
from runner.model.step import Expect

_NEGATED_PIPELINE = re.compile(r"(?:^|[;&(])\s*!\s[^\n;]*?(?<!\|)\|(?!\|)", re.MULTILINE)


def errors(document: Document, settings: FormationSettings, roles: list[Role]) -> Iterator[Problem]:
    if settings.declared_sessions and not settings.allow_declared_sessions:
        message = "declared sessions are a weaker guarantee; accept that with `allowDeclaredSessions: true`"
        yield document.problem(message, "sessionPolicy")
    nodes: set[str] = set()
    places: dict[str, tuple[str | int, ...]] = {}
    for role in roles:
        name = f"{VERIFIER}/{role.matrix}" if role.matrix else role.node
        if role.node in nodes or places.setdefault(name, role.path) != role.path:
            yield document.problem("another verifier has this name", *role.path, "name")
        nodes.add(role.node)
        for message, *path in _role_errors(role, settings.declared_sessions):
            yield document.problem(str(message), *role.path, *path)
        if role.role == ADVERSARY:
            yield from _probe_errors(document, role, settings.adversarial.min_attacks)


def _role_errors(role: Role, declared: bool) -> Iterator[tuple[str, ...]]:
    given = [key for key in ("session", "receipt") if getattr(role, key)]
    if given and not declared:
        yield (
            f"`{given[0]}` needs `sessionPolicy: declared`; by default the runner starts each session",
            given[0],
        )
    elif len(given) == 1:
        yield "a declared role needs both `session` and `receipt`", given[0]
    if role.by_checks and not role.steps:
        yield (f"{role.node} has no agent, so it needs `steps`. {HOW_TO_NAME}",)
    elif role.role == VERIFIER and not (role.steps or role.citations):
        yield (f"{role.node} needs `steps` or `citations`, as evidence of its own",)
    if role.tests and not role.steps:
        yield "`tests` needs `steps` that run the tests", "tests"
    for key in ("services", "lock"):
        if getattr(role, key) and not role.steps:
            yield f"`{key}` is for `steps`, and this verifier has none", key
    if len({service.prefix for service in role.services}) < len(role.services):
        yield "two services have the same name", "services"
    if role.only_new and role.tests:
        yield "`onlyNew` is for linters. For tests that already fail, use `excuse: [preexisting]`", "onlyNew"
    if role.only_new and any(step.expect != Expect() for step in role.steps):
        yield "`onlyNew` judges a step by its diagnostics, so no step can have `expect`", "onlyNew"
    if role.matrix and not role.steps:
        yield "`matrix` sets variables for `steps`, and this verifier has none", "matrix"
    if role.role == VERIFIER and role.by_checks and role.citations:
        yield f"{role.node} has no agent, so nobody would read its `citations`. {HOW_TO_NAME}", "citations"


def _probe_errors(document: Document, role: Role, wanted: int) -> Iterator[Problem]:
    for number, step in enumerate(role.steps):
        if step.attack and step.allow_fail:
            message = "a probe cannot have `allowFail`: it must fail the gate when it hits"
            yield document.problem(message, ADVERSARY, "steps", number, "allowFail")
        if step.attack and any(map(is_placeholder, (step.attack.target, step.attack.failure_mode))):
            yield document.problem("an attack cannot be a placeholder", ADVERSARY, "steps", number, "attack")
    probes = len(distinct_attacks(step.attack for step in role.steps if step.attack))
    if role.by_checks and role.steps and probes < wanted:
        yield document.problem(
            f"with no agent, the adversary needs {wanted} distinct probes (`minAttacks`), and has {probes}. "
            "A probe is a step with `attack: {target, failure_mode}`.",
            ADVERSARY,
        )


def warnings(document: Document, roles: list[Role]) -> Iterator[Problem]:
    adversary = next(role for role in roles if role.role == ADVERSARY)
    for number, step in enumerate(adversary.steps):
        if step.attack and _NEGATED_PIPELINE.search(step.cmd):
            message = "a negated pipeline succeeds when it cannot look, even on a hit; use `expect.notMatch`"
            yield document.problem(message, ADVERSARY, "steps", number)
    for role in roles:
        if role is not adversary and _documents(role) & _documents(adversary):
            message = (
                f"{role.node} and the adversary cite the same document, which breaks the `collision` rule"
            )
            yield document.problem(message, *role.path)
    one_cell_each = {role.path: role for role in reversed(roles) if role.role == VERIFIER}.values()
    cited = Counter(each for role in one_cell_each for each in _documents(role))
    if list(cited.values()).count(1) < 2:
        message = (
            "fewer than two documents are cited by exactly one verifier, which breaks the `independence` rule"
        )
        yield document.problem(message, "verifiers")


def _documents(role: Role) -> set[str]:
    if role.citations or not role.steps:
        return set(map(os.path.normpath, role.citations))
    return {transcript_identity(role.steps)}
