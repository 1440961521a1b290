"""A gate's result as its reviewer reads it: why, what to do, what changed, and what was found."""

import re
from collections import Counter
from collections.abc import Iterator

from msgspec.structs import replace

from runner.engine.step_report import StepResult, allowed_failure, step_finding, step_results, tests_named_in
from runner.formation import agent_words
from runner.formation.events import Player
from runner.formation.report.gate_result import GateResult
from runner.formation.report.overview import overview
from runner.formation.report.proof_review import gap_findings, survivors
from runner.formation.roles import ADVERSARY_ROLES, GATE, VERIFIER
from runner.formation.rules.decision import Verdict
from runner.formation.rules.gate_facts import GateFacts
from runner.formation.rules.rule import Failure
from runner.model.report import Finding, Level, Report, code
from runner.model.text import counted, listing, one_line
from runner.suites.causes import Cause, causes, failure_causes
from runner.suites.finding_rules import title_of
from runner.suites.findings import GAP_KINDS

_NO_TESTS_KEY = (
    "No verifier has `tests: true`, so this gate cannot tell if the change deletes, skips or weakens a test."
)
_DIFF_CHECK = re.compile(r"git (?:-c \S+ )*diff --check[^;&|\n]*\n?")
_LEADING_PLACE = re.compile(r"`?([^\s:`]+\.\w+):(\d{1,9})\b")


def review(gate: GateResult) -> Report:
    steps = step_results(gate.facts.state)
    errors = list(_errors(gate, steps))
    findings = [
        *errors,
        *(shown_finding(each, gate) for each in _causes(gate) if each.first.kind not in GAP_KINDS),
        *gap_findings(gate.proof, is_approved=gate.hold is not None and gate.hold.approved),
        *(allowed_failure(step) for step in steps if step.status == "warn"),
        *_reservations(gate.facts),
        *_attacks(gate.facts),
    ]
    findings.sort(key=lambda finding: list(Level).index(finding.level))
    shown = {finding.text for finding in findings}
    return Report(
        why=_why(gate, errors),
        next_steps=tuple(dict.fromkeys(_next_steps(gate, steps))),
        facts=tuple(overview(gate, steps)),
        failed_tests=tuple(_failed_tests(gate)) or (tests_named_in(steps) if gate.failures else ()),
        findings=tuple(findings),
        warnings=tuple(warning for warning in gate.warnings if warning not in shown),
        notes=(_NO_TESTS_KEY,) if _lacks_tests_key(gate, steps) else (),
        survivors=survivors(gate.proof),
    )


def _why(gate: GateResult, errors: list[Finding]) -> str | None:
    if gate.verdict is Verdict.HOLD:
        return _why_it_holds(gate)
    if gate.verdict is Verdict.PASS:
        why = "Every rule holds."
        if verifiers := [code(name) for name in _own_verifiers(gate.facts)]:
            why += f" Verified by {listing(verifiers, 8)}."
        else:
            why += " Only general checks ran, such as for white space: no test or linter saw this change."
        if gate.hold and gate.hold.approved:
            why += " A person approved the findings below."
        elif gate.proof and gate.proof.gaps:
            why += f" The proof has {counted(len(gate.proof.gaps), 'gap')}."
        return why
    if gate.verdict is Verdict.FAIL and len(errors) > 1:
        return f"{counted(len(errors), 'problem')}. The first: {errors[0].text}"
    if gate.verdict is Verdict.FAIL and errors:
        return errors[0].text
    ended = gate.facts.state.ended
    if ended and ended.reason:
        return ended.reason
    if gate.facts.part:
        return "This is one part of a gate, and nothing failed in it. The merged run has the verdict."
    return None


def _own_verifiers(facts: GateFacts) -> Iterator[str]:
    """Without those that know nothing of the project, and are there because a gate needs two."""
    for name, (first, *_) in facts.verifiers.items():
        is_general = all(each.check or _DIFF_CHECK.fullmatch(each.cmd) for each in first.node.commands)
        if facts.verdicts[name] and not (is_general and first.player is Player.CHECKS):
            yield name


def _causes(gate: GateResult) -> list[Cause]:
    return causes(each for _, each in gate.tests.findings) if gate.tests else []


def _why_it_holds(gate: GateResult) -> str:
    holding = [each for each in _causes(gate) if each.first.holds]
    opening = "No rule is broken" if gate.tests and gate.tests.counts.failed else "Nothing failed"
    if len(holding) == 1:
        return f"{opening}, but one finding needs a person's approval. {holding[0].headline}."
    kinds = Counter(each.first.kind for each in holding)
    by_kind = " ".join(f"{title_of(kind)} ({number})." for kind, number in kinds.items())
    return f"{opening}, but {counted(len(holding), 'finding')} need a person's approval. {by_kind}"


def _next_steps(gate: GateResult, steps: list[StepResult]) -> Iterator[str]:
    run = gate.facts.state.started.id
    if gate.verdict is Verdict.HOLD:
        yield f"If the findings below are intended, approve them: `runner approve {run}`"
        yield f"If not, fix the change, or reject it: `runner approve {run} --reject`"
    for failure in gate.failures:
        if fixes := [step.fix for step in _failed_steps(failure, steps) if step.fix]:
            yield from (fix[0].upper() + fix[1:] for fix in fixes)
        elif failure.command:
            yield f"{failure.fix}: `{failure.command}`"
        else:
            yield failure.fix


def _failed_steps(failure: Failure, steps: list[StepResult]) -> list[StepResult]:
    if failure.rule != "terminal":
        return []
    return [step for step in steps if step.node == failure.node and step.status == "failed"]


def _errors(gate: GateResult, steps: list[StepResult]) -> Iterator[Finding]:
    reported = set()
    for failure in gate.failures:
        rule, who = failure.rule, _role_name(failure.node)
        failed = _failed_steps(failure, steps)
        for step in failed:
            if step.index not in reported:
                reported.add(step.index)
                yield _failed_step(step, who)
        if not failed:
            if failure.subject == failure.node:
                text = f"{who} {failure.problem.rstrip('.')} (rule: {rule})"
            else:
                text = f"{who} failed: {failure.what.rstrip('.')} (rule: {rule})"
            yield Finding(
                rule,
                Level.ERROR,
                f"{who} failed ({rule})",
                text,
                paths=failure.paths,
                output=failure.output,
                log=failure.log,
            )


def _failed_step(step: StepResult, who: str) -> Finding:
    if not step.check:
        text = f"{who} failed: {step.problem} (rule: terminal)"
        return replace(step_finding(step, "terminal", Level.ERROR, text), title=f"{who} failed")
    title, text = f"Check failed: {step.check}", f"{step.problem.rstrip('.')} (check: {step.check})"
    return Finding("terminal", Level.ERROR, title, text, output=step.details, log=step.log)


def _role_name(node: str) -> str:
    if node == GATE:
        return "The gate"
    if node.startswith(f"{VERIFIER}/"):
        return f"Verifier {code(node.removeprefix(f'{VERIFIER}/'))}"
    return f"Role {code(node)}"


def _failed_tests(gate: GateResult) -> Iterator[Finding]:
    for cause in failure_causes(each for _, each in gate.tests.failed) if gate.tests else ():
        first = cause.first
        title = f"Test failed: {first.test}"
        yield Finding("test", Level.ERROR, title, cause.text, first.file, first.line, output=first.message)


def shown_finding(cause: Cause, gate: GateResult) -> Finding:
    finding, is_approved = cause.first, gate.hold is not None and gate.hold.approved
    reason = agent_words.reason_for(cause, gate.facts)
    return Finding(
        finding.kind.value,
        Level.HOLD if finding.holds and not is_approved else Level.WARNING,
        title_of(finding.kind),
        cause.text
        + (f" The agent's reason, which approves nothing: {one_line(reason, 600)}" if reason else ""),
        file=finding.file,
        line=finding.line,
        old=finding.old,
        new=finding.new,
        old_failure=finding.failure,
    )


def _reservations(facts: GateFacts) -> Iterator[Finding]:
    """What an agent said when it let the work pass with `warn`. The adversary's are its attacks."""
    for role in facts.all_attempts():
        warned = role.verdict == "warn" and not role.attempt.superseded and role.node.agent != "checks"
        if warned and role.node.role not in ADVERSARY_ROLES:
            who = _role_name(role.node.id)
            text = f"{who} has a reservation: {one_line(' '.join(role.findings), 2000)}"
            yield Finding("reservation", Level.WARNING, f"{who} has a reservation", text)


def _attacks(facts: GateFacts) -> Iterator[Finding]:
    answers, has_plan = agent_words.answers(facts), agent_words.played_by_agent(facts, "plan")
    # A probe that hit is a failed step, and one that did not has nothing to report.
    for attack in facts.attacks:
        if attack not in facts.probes_run:
            text = f"{attack.target}: {attack.failure_mode}"
            if has_plan:
                answer = (
                    f"The plan's answer: {answers[attack]}"
                    if attack in answers
                    else "The plan gives no answer."
                )
                text = f"{text.rstrip('.')}. {answer}"
            finding = Finding("attack", Level.NOTE, "The adversary's attack", text)
            if place := _LEADING_PLACE.match(attack.target):
                finding = replace(finding, file=place[1], line=int(place[2]))
            yield finding


def _lacks_tests_key(gate: GateResult, steps: list[StepResult]) -> bool:
    """Said only of a PASS, which is where a reader might assume more than was checked."""
    is_pull_request = any(step.check == "base" for step in steps)
    return is_pull_request and gate.verdict is Verdict.PASS and gate.tests is None
