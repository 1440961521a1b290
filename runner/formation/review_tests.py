"""The part of a gate's report that is about the project's tests."""

from collections import Counter
from collections.abc import Iterator

from runner.model.codec import Json
from runner.model.report import Finding, Level, code
from runner.model.text import counted

_TITLES = {
    "concealed": "A test that would now fail was removed, skipped or weakened",
    "restated": "A test expects other behaviour than before",
    "greened": "A failing test was silenced, not fixed",
    "dropped": "A test no longer runs",
    "suspect": "Code may be written to fool the tests",
    "policy": "The gate's own policy was changed",
    "unchecked": "The old and the new tests could not be compared",
    "unproven": "A new test passes without the change",
    "flaky": "A test is flaky",
}


def failed(gate: Json) -> tuple[Finding, ...]:
    return tuple(
        Finding(
            "test",
            Level.ERROR,
            f"Test failed: {test['test']}",
            code(test["test"], 300),
            file=test["file"] or "",
            line=test["line"] or 0,
            output=test["message"] or "",
        )
        for test in (gate.get("tests") or {}).get("failed", ())
    )


def findings(gate: Json) -> Iterator[Finding]:
    approved = (gate.get("hold") or {}).get("approved")
    for finding in _findings_in(gate):
        kind = finding["kind"]
        yield Finding(
            kind,
            Level.HOLD if finding["holds"] and not approved else Level.WARNING,
            _TITLES[kind],
            f"{_headline(finding)}. {finding.get('summary', '')}".strip(),
            file=finding["file"] or "",
            line=finding["line"] or 0,
            old=finding["old"] or "",
            new=finding["new"] or "",
            old_failure=finding["failure"] or "",
        )


def why_it_holds(gate: Json) -> str:
    holding = [finding for finding in _findings_in(gate) if finding["holds"]]
    if len(holding) == 1:
        return f"Nothing failed, but one finding needs a person's approval. {_headline(holding[0])}."
    kinds = Counter(finding["kind"] for finding in holding)
    by_kind = " ".join(f"{_TITLES[kind]} ({number})." for kind, number in kinds.items())
    return f"Nothing failed, but {counted(len(holding), 'finding')} need a person's approval. {by_kind}"


def _headline(finding: Json) -> str:
    return f"{_TITLES[finding['kind']]}: {code(finding['test'], 300)} ({finding['kind']})"


def _findings_in(gate: Json) -> list[Json]:
    found: list[Json] = (gate.get("tests") or {}).get("findings", [])
    return found
