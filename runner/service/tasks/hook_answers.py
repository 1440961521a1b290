"""What the Stop hook says to the agent, and to the person."""

from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from runner.model.codec import Json, decode
from runner.model.events import Approval
from runner.model.text import counted, last_lines, listing, one_line
from runner.store.files import read_json
from runner.suites.causes import causes
from runner.suites.findings import GAP_KINDS, Finding

_LONGEST_REASON = 4_000
_OUTPUT_LINES = 25
# An agent can fix these by itself. The other findings need a person's decision.
_FIXABLE_FINDINGS = ("concealed", "greened", "dropped", "suspect", "weakened", *GAP_KINDS)


class Verdict(Struct, frozen=True):
    name: str
    reason: str | None  # why the agent must go on, if it must
    for_person: str
    ran_again: bool  # a resume repeated a role, perhaps on other files
    approval: Approval | None
    has_gaps: bool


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
    found = causes(decode(Finding, each) for each in (gate.get("tests") or {}).get("findings", []))
    fixable = [one_line(f"- {each.text}", 800) for each in found if each.first.kind in _FIXABLE_FINDINGS]
    gaps = (gate.get("proof") or {}).get("gaps", [])
    report = f"Report: {run / 'memorial.md'}"
    reason = None
    if gate["verdict"] == "FAIL" or (gate["verdict"] == "HOLD" and fixable):
        problems = "\n".join([*_failures(gate), *fixable]) or gate["reason"] or ""
        if len(problems) > _LONGEST_REASON:
            problems = problems[:_LONGEST_REASON] + "\n[…]"
        reason = (
            f"The gate's verdict on your change is {gate['verdict']}.\n{problems}\n"
            f"Fix the cause. Do not weaken, skip or delete a test to get past the gate. {report}"
        )
    if gate["verdict"] == "HOLD":
        why = listing((each.headline for each in found if each.first.holds), 3)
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
    return Verdict(gate["verdict"], reason, for_person, ran_again, approval, bool(gaps))


def _failures(gate: Json) -> Iterator[str]:
    """The summaries come first, so that one long output cannot hide another failure."""
    for failure in gate["failures"]:
        yield f"- {failure['node']}: {one_line(failure['what'], 500)}"
    failed = [step for step in gate["terminals"] if step["status"] == "failed"]
    for step in failed:
        lines = [line[:200] for line in last_lines(step["output"], _OUTPUT_LINES)]
        room = _LONGEST_REASON * 3 // 4 // len(failed)
        yield (
            f"\nThe end of the output of `{one_line(step['name'], 100)}`:\n" + "\n".join(lines)[-room:] + "\n"
        )
