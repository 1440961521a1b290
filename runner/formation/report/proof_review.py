"""What proof adds to a gate's report and to gate.json."""

from collections.abc import Iterator

from msgspec.structs import replace

from runner.model.codec import Json
from runner.model.report import Fact, Finding, Level, code
from runner.model.text import counted
from runner.proof.judgement import Gap, Proof, Status
from runner.suites.finding_rules import title_of

_GAPS_SHOWN = 100
_SURVIVORS_SHOWN = 5


def proof_json(proof: Proof) -> Json:
    return {
        "units": [
            {"name": each.name, "file": each.file, "line": each.line, "status": each.status.value}
            for each in proof.units
        ],
        "gaps": [
            {"kind": each.kind.value, "name": each.name, "file": each.file, "line": each.line}
            | {"summary": each.summary, "before": each.before, "after": each.after}
            for each in proof.gaps
        ],
        "faults": {"tried": proof.tried, "noticed": proof.noticed},
        "complete": proof.is_complete,
    }


def proof_facts(proof: Proof | None) -> Iterator[Fact]:
    if proof is None or not proof.units:
        return
    statuses = [unit.status for unit in proof.units]
    nouns = sorted({"function" if unit.is_function else "constant" for unit in proof.units}, reverse=True)
    total = counted(len(statuses), f"changed {'s and '.join(nouns)}")
    proven = statuses.count(Status.PROVEN)
    text = f"{proven:,} of {total} {'is' if 1 in (proven, len(statuses)) else 'are'} proven"
    if unknown := statuses.count(Status.UNKNOWN):
        text += f", {unknown:,} unknown"
    if proof.tried:
        text += f"; tests noticed {proof.noticed:,} of {counted(proof.tried, 'deliberate fault')}"
    yield Fact("Proof", text)


def gap_findings(proof: Proof | None, is_approved: bool) -> list[Finding]:
    """Those that hold are all shown, since a person approves them."""
    if proof is None:
        return []
    if proof.holds:
        return [_finding(gap, Level.WARNING if is_approved else Level.HOLD) for gap in proof.gaps]
    shown = [_finding(gap, Level.WARNING) for gap in proof.gaps[:_GAPS_SHOWN]]
    if rest := proof.gaps[_GAPS_SHOWN:]:
        text = f"gate.json lists {counted(len(rest), 'more gap')}"
        shown.append(replace(_finding(rest[0], Level.WARNING), text=text, file="", old="", new=""))
    return shown


def _finding(gap: Gap, level: Level) -> Finding:
    title, text = title_of(gap.kind), f"{gap.summary} ({gap.file}:{gap.line})"
    return Finding(
        gap.kind.value, level, title, text, gap.file, gap.line, old=gap.before, new=gap.after, is_gap=True
    )


def survivors(proof: Proof | None) -> tuple[Finding, ...]:
    title = "A fault that went unnoticed"
    return tuple(
        Finding(
            "survivor", Level.NOTE, title, code(f"{each.file}:{each.line}"), old=each.before, new=each.after
        )
        for each in (proof.survivors[:_SURVIVORS_SHOWN] if proof else ())
    )
