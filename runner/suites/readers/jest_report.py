"""The JSON that `jest --json` and `vitest --reporter=json` write."""

import json
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from runner.suites.cases import Result
from runner.suites.readers.collector import BadReport, Collector, as_count, as_seconds

# JSON is read whole, and each value takes far more memory than its text.
_MAX_CHARACTERS = 64 << 20
_MAX_VALUES = 3_000_000
_START = re.compile(r'^\{\s*"(?:num[A-Z]\w*|success|testResults|startTime)"', re.MULTILINE)
_RESULTS = {
    "passed": Result.PASSED,
    "failed": Result.FAILED,
    **dict.fromkeys(("pending", "skipped", "todo", "disabled"), Result.SKIPPED),
}


class _Assertion(NamedTuple):
    name: str
    result: Result
    message: str
    line: int
    seconds: float
    retried: bool


def read_jest(pieces: Iterable[str], collector: Collector) -> None:
    text = _whole_text(pieces)
    decoder = json.JSONDecoder(object_hook=_reduce)
    # In the steps' output, other text stands around the report, and there may be several.
    start = _START.search(text)
    if start is None:
        raise BadReport("is not the JSON of `jest --json`")
    while start:
        try:
            report, end = decoder.raw_decode(text, start.start())
            _add_report(report, collector)
        except (ValueError, RecursionError):
            raise BadReport("is cut off or is not JSON") from None
        except (KeyError, TypeError, AttributeError):
            raise BadReport("is not the JSON of `jest --json`") from None
        start = _START.search(text, end)


def _whole_text(pieces: Iterable[str]) -> str:
    kept, size, values = [], 0, 0
    for piece in pieces:
        kept.append(piece)
        size += len(piece)
        values += piece.count(",") + piece.count("[") + piece.count("{")
        if size > _MAX_CHARACTERS or values > _MAX_VALUES:
            raise BadReport(f"is larger than {_MAX_CHARACTERS >> 20} MB or {_MAX_VALUES:,} JSON values")
    return "".join(kept)


def _reduce(value: dict[str, Any]) -> object:
    """Keeps little of each test while the rest is still being read."""
    if "status" not in value or "title" not in value or "ancestorTitles" not in value:
        return value
    messages = "\n".join(value.get("failureMessages") or ())
    return _Assertion(
        " > ".join([*value["ancestorTitles"], value["title"]]),
        _RESULTS[value["status"]],
        "\n".join(line for line in messages.split("\n") if not _is_foreign_frame(line)),
        as_count((value.get("location") or {}).get("line")),
        as_seconds(value.get("duration"), per_second=1000),
        # Jest counts the tries. Vitest keeps the messages of those that failed.
        as_count(value.get("invocations")) > 1 or bool(messages),
    )


def _is_foreign_frame(line: str) -> bool:
    return line.startswith("    at ") and any(
        part in line for part in ("node_modules", "node:", "<anonymous>)")
    )


def _add_report(report: dict[str, Any], collector: Collector) -> None:
    any_failed = False
    for suite in report["testResults"]:
        file, assertions = suite["name"], suite["assertionResults"]
        if not isinstance(file, str):
            raise TypeError(file)
        for each in assertions:
            message = "" if each.result is Result.PASSED else each.message
            collector.add(
                file, each.name, each.result, message, file, each.line, each.seconds, retried=each.retried
            )
        failed = any(each.result is Result.FAILED for each in assertions)
        if suite.get("status") == "failed" and not failed:
            result = Result.FAILED if assertions else Result.UNLOADED
            collector.add(file, "", result, str(suite.get("message", "")), file)
        any_failed = any_failed or failed or suite.get("status") == "failed"
    if report.get("wasInterrupted"):
        raise BadReport("is cut off: the run was interrupted")
    if report.get("numFailedTests") and not any_failed:
        raise BadReport("counts failed tests, but names none")
