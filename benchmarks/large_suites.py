"""Reads and judges 100,000 test cases, and prints the CPU time and the peak of memory.

uv run python -m benchmarks.large_suites
"""

import json
import resource
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.measuring import RUNNER, Bench
from runner.store.evidence import Evidence
from runner.suites.cases import Case, Result, dump_cases
from runner.suites.facts import ChangeFacts, FileChange
from runner.suites.host import ReportFormat
from runner.suites.judgement import judge
from runner.suites.readers import read_report
from runner.suites.record import VERSION, Combination, SuiteRecord, SuiteRun

COUNT = 100_000
COMPARED = (Combination.ORDINARY, Combination.BEFORE, Combination.OLD_TESTS, Combination.OLD_CODE)


def names() -> Iterator[tuple[str, str]]:
    for number in range(COUNT):
        yield f"tests.test_module_{number // 100}", f"test_behaviour_{number // 10}[case-{number}]"


def junit() -> Iterator[str]:
    yield "<testsuite>"
    yield from (f'<testcase classname="{suite}" name="{name}" time="0.001"/>' for suite, name in names())
    yield "</testsuite>"


def tap() -> Iterator[str]:
    yield from (f"# Subtest: {name}\nok - {name}\n  ---\n  duration_ms: 1\n  ..." for _, name in names())
    yield f"1..{COUNT}"


def go() -> Iterator[str]:
    for _, name in names():
        for action, output in (("run", ""), ("output", "=== RUN"), ("output", "--- PASS"), ("pass", "")):
            event = {"Action": action, "Package": "p", "Test": name, "Output": f"{output} {name}"}
            yield json.dumps(event, separators=(",", ":"))
    yield '{"Action":"pass","Package":"p"}'


def jest() -> Iterator[str]:
    yield '{"testResults": [{"name": "a.test.js", "assertionResults": ['
    for number, (suite, name) in enumerate(names()):
        test = {"ancestorTitles": [suite], "title": name, "fullName": f"{suite} {name}", "status": "passed"}
        yield "," * bool(number) + json.dumps(test | {"duration": 1, "failureMessages": [], "location": None})
    yield "]}]}"


def cargo() -> Iterator[str]:
    yield f"running {COUNT} tests"
    yield from (f"test {suite}::{name} ... ok" for suite, name in names())
    yield f"test result: ok. {COUNT} passed; 0 failed; 0 ignored;"


def reading(folder: Path, write: Callable[[], Iterator[str]]) -> Callable[[], int]:
    with (folder / "report").open("w") as file:
        file.writelines(f"{line}\n" for line in write())
    return lambda: len(read_report(ReportFormat(write.__name__), folder / "report", list, folder).cases)


def judging(folder: Path, cells: int) -> Callable[[], int]:
    """Four runs in each cell. Every test is in another cell in each of them, and one in 100 is concealed."""
    evidence = Evidence(folder)
    change = evidence.put(ChangeFacts(True, True, (FileChange("tests/a.py", "", ""),)).dump(str))
    tests, records = list(enumerate(names())), []
    for cell in range(cells):
        runs = []
        for shift, combination in enumerate(COMPARED):
            failing = Result.FAILED if combination is Combination.OLD_TESTS else Result.PASSED
            own = tests[(cell + shift) % cells :: cells]
            cases = [Case(*name, Result.PASSED if number % 100 else failing) for number, name in own]
            runs.append(SuiteRun(combination, True, evidence.put(dump_cases(cases))))
        records.append(SuiteRecord(VERSION, tuple(runs), change=change))
    return lambda: judge(records, evidence.text, {}).counts.run


def measure(prepare: Callable[..., Callable[[], int]], argument: object) -> str:
    with tempfile.TemporaryDirectory() as folder:
        work = prepare(Path(folder), argument)
        began = time.process_time()
        if (count := work()) != COUNT:
            raise SystemExit(f"{count} cases instead of {COUNT}")
        seconds = time.process_time() - began
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return f"{seconds:.2f} s | {peak:.0f} MB"


def whole_gate(changed: list[str]) -> str:
    """`runner apply`, from its start to its reports. The test command copies a finished report."""
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), 1)
        report = bench.root / "report.xml"
        report.write_text("\n".join(junit()))
        tests = {"name": "tests", "tests": True, "steps": [f'cp {report} "$FORMATION_TEST_REPORT"']}
        verifiers = [each | {"agent": "checks"} for each in (tests, {"name": "git", "steps": ["git status"]})]
        bench.write("formation.yaml", {"extends": "builtin:pull-request", "verifiers": verifiers})
        for number, names in enumerate((["shop.py", "test_shop.py"], changed)):
            for name in names:
                bench.write(name, f"n = {number}\n")
            bench.commit()
        cost = bench.once([RUNNER, "apply", "formation.yaml", "--input", "base=HEAD~1"])
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return f"{usage.ru_utime + usage.ru_stime:.2f} s | {cost.megabytes:.0f} MB"


def main() -> None:
    rows = {f"Read `{write.__name__}`": (measure, reading, write) for write in (junit, tap, go, jest, cargo)}
    rows["Judge four runs"] = (measure, judging, 1)
    rows["Judge four runs in 256 cells"] = (measure, judging, 256)
    rows["A whole gate, for a change to code"] = (whole_gate, ["shop.py"])
    rows["A whole gate, for a change to code and tests"] = (whole_gate, ["shop.py", "test_shop.py"])
    print("| 100,000 cases | CPU time | Memory |\n|---|---|---|")
    for title, call in rows.items():
        with ProcessPoolExecutor(1) as process:  # a new one each time, for its own peak of memory
            print(f"| {title} | {process.submit(*call).result()} |", flush=True)


if __name__ == "__main__":
    main()
