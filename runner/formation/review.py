"""A gate's result as its reviewer reads it: why, what to do, what changed, and what was found."""

import re
from collections.abc import Iterator
from dataclasses import replace

from runner.formation import review_tests
from runner.formation.review_facts import facts_of
from runner.formation.roles import ADVERSARY_ROLES, GATE, VERIFIER
from runner.model.codec import Json
from runner.model.report import (
    Finding,
    Level,
    Report,
    allowed_failure,
    code,
    step_finding,
    step_problem,
    tests_named_in,
)
from runner.model.text import counted, listing, one_line

_NO_TESTS_KEY = (
    "No verifier has `tests: true`, so this gate cannot tell if the change deletes, skips or weakens a test."
)
_LEADING_PLACE = re.compile(r"`?([^\s:`]+\.\w+):(\d{1,9})\b")


def review(gate: Json, steps: list[Json]) -> Report:
    """`steps` are those of receipt.json, which keeps more of their output than the gate does."""
    errors = list(_errors(gate, steps))
    allowed = [allowed_failure(step) for step in steps if step["status"] == "warn"]
    findings = [*errors, *review_tests.findings(gate), *allowed, *_reservations(gate), *_attacks(gate)]
    findings.sort(key=lambda finding: list(Level).index(finding.level))
    shown = {finding.text for finding in findings}
    return Report(
        why=_why(gate, errors),
        next_steps=tuple(dict.fromkeys(_next_steps(gate, steps))),
        facts=tuple(facts_of(gate, steps)),
        failed_tests=review_tests.failed(gate) or tests_named_in(steps),
        findings=tuple(findings),
        warnings=tuple(warning for warning in gate["warnings"] if warning not in shown),
        notes=(_NO_TESTS_KEY,) if _lacks_tests_key(gate, steps) else (),
    )


def _why(gate: Json, errors: list[Finding]) -> str | None:
    hold = gate.get("hold") or {}
    if gate["verdict"] == "HOLD":
        return review_tests.why_it_holds(gate)
    if gate["verdict"] == "PASS":
        verifiers = [code(row["name"]) for row in gate["verify"]["rows"] if row["verdict"]]
        passed = (
            f"Every rule holds. Verified by {listing(verifiers, 8)}." if verifiers else "Every rule holds."
        )
        return f"{passed} A person approved the findings below." if hold.get("approved") else passed
    if gate["verdict"] == "FAIL" and len(errors) > 1:
        return f"{counted(len(errors), 'problem')}. The first: {errors[0].text}"
    if gate["verdict"] == "FAIL" and errors:
        return errors[0].text
    reason: str | None = gate["reason"]
    if gate.get("part") and not reason:
        return "This is one part of a gate, and nothing failed in it. The merged run has the verdict."
    return reason


def _next_steps(gate: Json, steps: list[Json]) -> Iterator[str]:
    run = gate["id"]
    if gate["verdict"] == "HOLD":
        yield f"If the findings below are intended, approve them: `runner approve {run}`"
        yield f"If not, fix the change, or reject it: `runner approve {run} --reject`"
    for failure in gate["failures"]:
        failed = _failed_steps(failure, steps)
        fixes = [line[5:] for step in failed if step.get("check") for line in _fix_lines(step)]
        yield from (fix[0].upper() + fix[1:] for fix in fixes)
        if not fixes:
            # The log is named beside the output, and the command is marked so that it can be copied.
            advice = re.sub(r"^Its output is in \S+ ", "", failure["advice"])
            yield re.sub(r"\brunner (resume|approve|merge) .*$", r"`\g<0>`", advice)


def _fix_lines(step: Json) -> list[str]:
    return re.findall(r"\bFix: .+", step["output"])[-1:]


def _failed_steps(failure: Json, steps: list[Json]) -> list[Json]:
    if failure["rule"] != "terminal":
        return []
    return [step for step in steps if step["node"] == failure["node"] and step["status"] == "failed"]


def _errors(gate: Json, steps: list[Json]) -> Iterator[Finding]:
    reported = set()
    for failure in gate["failures"]:
        rule, who = failure["rule"], _role_name(failure["node"])
        failed = _failed_steps(failure, steps)
        for step in failed:
            if step["index"] not in reported:
                reported.add(step["index"])
                yield _failed_step(step, who)
        if not failed:
            what = failure["what"].rstrip(".")
            if what.startswith(f"{failure['node']} "):
                text = f"{who}{what.removeprefix(failure['node'])} (rule: {rule})"
            else:
                text = f"{who} failed: {what} (rule: {rule})"
            yield Finding(rule, Level.ERROR, f"{who} failed ({rule})", text, paths=tuple(failure["paths"]))


def _failed_step(step: Json, who: str) -> Finding:
    if not step.get("check"):
        text = f"{who} failed: {step_problem(step)} (rule: terminal)"
        return replace(step_finding(step, "terminal", Level.ERROR, text), title=f"{who} failed")
    problem = step_problem(step).rstrip(".")
    # The problem and the fix are shown elsewhere in the report.
    lines = [line for line in step["output"].splitlines() if not problem.startswith(line.rstrip("."))]
    output = "\n".join(line for line in lines if not line.startswith("Fix: "))
    title, text = f"Check failed: {step['check']}", f"{problem} (check: {step['check']})"
    return Finding("terminal", Level.ERROR, title, text, output=output, log=step["log"])


def _role_name(node: str) -> str:
    if node == GATE:
        return "The gate"
    if node.startswith(f"{VERIFIER}/"):
        return f"Verifier {code(node.removeprefix(f'{VERIFIER}/'))}"
    return f"Role {code(node)}"


def _reservations(gate: Json) -> Iterator[Finding]:
    """What an agent said when it let the work pass with `warn`. The adversary's are its attacks."""
    for stage in gate["stages"]:
        warned = stage["verdict"] == "warn" and not stage["superseded"] and stage["agent"] != "checks"
        if warned and stage["role"] not in ADVERSARY_ROLES:
            who = _role_name(stage["node"])
            text = f"{who} has a reservation: {one_line(' '.join(stage['findings']), 2000)}"
            yield Finding("reservation", Level.WARNING, f"{who} has a reservation", text)


def _attacks(gate: Json) -> Iterator[Finding]:
    # A probe that hit is a failed step, and one that did not has nothing to report.
    for attack in gate["adversarial"]["attacks"]:
        if not attack["probe"]:
            text = f"{attack['target']}: {attack['failure_mode']}"
            finding = Finding("attack", Level.NOTE, "The adversary's attack", text)
            if place := _LEADING_PLACE.match(attack["target"]):
                finding = replace(finding, file=place[1], line=int(place[2]))
            yield finding


def _lacks_tests_key(gate: Json, steps: list[Json]) -> bool:
    """Said only of a PASS, which is where a reader might assume more than was checked."""
    is_pull_request = any(step.get("check") == "base" for step in steps)
    return is_pull_request and gate["verdict"] == "PASS" and not gate.get("tests")
