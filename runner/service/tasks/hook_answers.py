"""What the Stop hook says to the agent, and to the person."""

from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from runner.model.codec import Json, decode
from runner.model.events import Approval
from runner.model.text import counted, last_lines, listing, one_line
from runner.store.files import read_json
from runner.suites.causes import Cause, causes, describe_failed_tests
from runner.suites.findings import GAP_KINDS, FailedTest, Finding

_LONGEST_REASON = 4_000
_OUTPUT_LINES = 25
_MOST_TESTS = 5
_FIX = "Fix the cause. Do not weaken, skip or delete a test to get past the gate."
_KEEP_OR_RESTORE = (
    "If the task asks for such a change to a test, keep it: name the test in your reply and say why, and the "
    "user decides. Otherwise restore the test, and make the code pass it."
)
# An agent can fix these by itself. The other findings need a person's decision.
_FIXABLE_FINDINGS = ("concealed", "greened", "dropped", "suspect", "weakened", *GAP_KINDS)


class Verdict(Struct, frozen=True):
    name: str
    reason: str | None  # why the agent must go on, if it must
    for_person: str
    ran_again: bool  # a resume repeated a role, perhaps on other files
    approval: Approval | None
    has_gaps: bool
    run: str
    unexplained: list[Cause]  # findings about tests that block, unless the agent gives a reason


# Codex ignores the whole answer if it has any other key than these.
def block(reason: str) -> Json:
    return {"decision": "block", "reason": reason}


def message(text: str) -> Json:
    return {"systemMessage": text}


def read_verdict(run: Path) -> Verdict | None:
    """None if the run's folder is gone, or the run did not reach one."""
    try:
        gate = read_json(run / "gate.json")
    except FileNotFoundError:
        return None
    if gate["verdict"] is None:
        return None
    tests = gate.get("tests") or {}
    reasons = tests.get("agentReasons", {})
    found = causes(decode(Finding, each) for each in tests.get("findings", []))
    fixable = [
        each for each in found if each.first.kind in _FIXABLE_FINDINGS and each.first.test not in reasons
    ]
    unexplained = [each for each in fixable if each.first.kind not in GAP_KINDS]
    gaps = (gate.get("proof") or {}).get("gaps", [])
    report = f"Report: {run / 'memorial.md'}"
    reason = None
    if gate["verdict"] == "FAIL" or (gate["verdict"] == "HOLD" and fixable):
        findings = (one_line(f"- {each.text}", 800) for each in fixable)
        problems = "\n".join([*findings, *_failures(gate)]) or gate["reason"] or ""
        if len(problems) > _LONGEST_REASON:
            problems = problems[:_LONGEST_REASON] + "\n[…]"
        advice = [_FIX] if gate["verdict"] == "FAIL" or len(unexplained) < len(fixable) else []
        advice += [_KEEP_OR_RESTORE] if unexplained else []
        heading = f"The gate's verdict on your change is {gate['verdict']}."
        reason = "\n".join([heading, problems, " ".join([*advice, report])])
    if gate["verdict"] == "HOLD":
        why = listing((_with_reason(each, reasons) for each in found if each.first.holds), 3)
        for_person = f"Gate: HOLD. {why}. To decide: runner approve {run.name} [--reject]. {report}"
    elif gate["verdict"] == "PASS" and gaps:
        named = listing((f"{each['summary']} ({each['file']}:{each['line']})" for each in gaps), 3)
        for_person = f"Gate: PASS, with {counted(len(gaps), 'gap')}. {named}. {report}"
    else:
        why = listing((one_line(each["what"]) for each in gate["failures"]), 3)
        for_person = f"Gate: {gate['verdict']}. {why} {report}"
    hold = gate.get("hold") or {}
    approval = Approval(hold["digest"], hold["by"]) if hold.get("approved") else None
    ran_again = any(stage["superseded"] for stage in gate["stages"])
    return Verdict(
        gate["verdict"], reason, for_person, ran_again, approval, bool(gaps), run.name, unexplained
    )


def _with_reason(cause: Cause, reasons: dict[str, str]) -> str:
    reason = reasons.get(cause.first.test)
    return cause.headline + (f" (the agent's reason, which approves nothing: {reason})" if reason else "")


def _failures(gate: Json) -> Iterator[str]:
    """The summaries come first, so that one long output cannot hide another failure."""
    for failure in gate["failures"]:
        yield f"- {failure['node']}: {one_line(failure['what'], 500)}"
    tests = gate.get("tests") or {}
    yield from describe_failed_tests(
        decode(FailedTest, each) for each in tests.get("failed", [])[:_MOST_TESTS]
    )
    mixed = tests.get("withOthersFailures", ())
    failed = [step for step in gate["terminals"] if step["status"] == "failed" and step["node"] not in mixed]
    for step in failed:
        lines = [line[:200] for line in last_lines(step["output"], _OUTPUT_LINES)]
        room = _LONGEST_REASON * 3 // 4 // len(failed)
        yield (
            f"\nThe end of the output of `{one_line(step['name'], 100)}`:\n" + "\n".join(lines)[-room:] + "\n"
        )
