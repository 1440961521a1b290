"""What the gate warns of without failing."""

import fnmatch
from collections.abc import Iterator

from runner.formation import judging
from runner.formation.case import Case, Played
from runner.formation.facts import Player
from runner.formation.roles import FINAL
from runner.model import events as ev
from runner.model.globs import is_gits
from runner.model.status import Outcome
from runner.model.text import listing, one_line

_TEST_CONFIGURATION = (
    *("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", "tox.ini", "noxfile.py", "setup.cfg"),
    *("pyproject.toml", ".coveragerc", "sitecustomize.py", "package.json", "jest.config.*"),
    *(".mocharc*", "karma.conf.*", "playwright.config.*", "Cargo.toml", "nextest.toml", "Makefile"),
    *("vitest.config.*", "phpunit.xml*", ".rspec", "pom.xml", "build.gradle*"),
)


def cautions(case: Case) -> list[str]:
    found = [each.text for each in case.state.events if isinstance(each, ev.Warned | ev.Alerted)]
    if case.policy.declared_sessions:
        found.append(
            "sessions were declared, not started by the runner: that is weaker, since the gate takes their "
            "isolation on trust"
        )
    if left_over := case.asked[len(case.dispatched) :]:
        found.append(f"no sub-adversary took up: {'; '.join(one_line(focus) for focus, _ in left_over)}")
    for role in case.all_played():
        found += _about_role(role, case)
    return list(dict.fromkeys([*found, *_about_files(case), *_about_earlier_attempts(case)]))


def _about_role(role: Played, case: Case) -> Iterator[str]:
    for step in role.attempt.all(ev.StepEnded):
        if step.status is Outcome.WARN:
            name = one_line(case.state.commands[step.index].name, 80)
            yield f"{role.node.id}: the step '{name}' failed, which it is allowed to: {step.reason}"
    if role.node.id == FINAL and role.concluded and role.receipt is None:
        yield "the adversary gave no final receipt, so its first one stands in"
    if role.node.id == "modify" and role.player is Player.AGENT and role.receipt:
        tries = [attempt for attempt in case.state.attempts if attempt.node == "modify"]
        if not any(audit.paths for attempt in tries for audit in attempt.all(ev.Audited)):
            yield "modify changed nothing"


def _about_files(case: Case) -> Iterator[str]:
    audits = case.state.all(ev.Audited)
    changed = {path for audit in audits for path in audit.paths}
    changed.update(path for resume in case.state.all(ev.Resumed) for path in resume.changed_files)
    if configuration := sorted(filter(_configures_tests, changed)):
        yield f"test configuration changed: {listing(configuration)}"
    if gits := sorted(path for audit in audits for path in audit.paths if is_gits(path)):
        yield f"git's own files changed: {listing(dict.fromkeys(gits))}"
    for audit in audits:
        if audit.rewritten:
            yield f"{', '.join(audit.nodes)} rewrote with the same bytes: {listing(audit.rewritten)}"


def _configures_tests(path: str) -> bool:
    return any(fnmatch.fnmatchcase(path.rpartition("/")[2], pattern) for pattern in _TEST_CONFIGURATION)


def _about_earlier_attempts(case: Case) -> Iterator[str]:
    for attempt in case.state.attempts:
        role = Played(case.state.nodes[attempt.node], attempt)
        if attempt.superseded and attempt.ran and (broken := judging.misdeeds(role, case)):
            names = dict.fromkeys(each.rule for each in broken)
            yield f"before a resume, {attempt.node} broke: {listing(names)}"
