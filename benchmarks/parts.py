"""`runner merge` with as many parts as a matrix can have."""

from collections.abc import Iterator

import runner
from benchmarks.measuring import RUNNER, Bench, Row

PARTS, TESTS = 256, 100_000


def merge(bench: Bench) -> Iterator[Row]:
    shards = PARTS - 1  # the last part is the second verifier
    for shard in range(shards):
        cases = (
            f'<testcase classname="tests.test_{number // 100}" name="test_{number}"/>'
            for number in range(shard, TESTS, shards)
        )
        (bench.root / f"{shard}.xml").write_text(f"<testsuite>{''.join(cases)}</testsuite>")
    tests = {
        "name": "tests",
        "tests": True,
        "matrix": {"SHARD": list(range(shards))},
        "steps": [f'cp "{bench.root}/$SHARD.xml" "$FORMATION_TEST_REPORT"'],
    }
    verifiers = [tests, {"name": "lint", "steps": ["echo lint"]}]
    bench.write("formation.yaml", {"extends": "builtin:pull-request", "verifiers": verifiers})
    for number in (1, 2):  # a change to code and tests, so that each part compares several runs
        bench.write("shop.py", f"price = {number}\n")
        bench.write("test_shop.py", f"expected = {number}\n")
        bench.commit()

    env = bench.env | {"FORMATION_HOME": str(bench.root / "parts")}
    for name in [*(f"tests[SHARD={shard}]" for shard in range(shards)), "lint"]:
        runner.apply("formation.yaml", only=[name], inputs={"base": "HEAD~1"}, cwd=bench.workspace, env=env)
    (ours,) = bench.in_turns([RUNNER, "merge", str(bench.root / "parts" / "runs")])
    if (merged := runner.status("last", env=bench.env).data["tests"]["counts"]["run"]) != TESTS:
        raise SystemExit(f"the merged run has {merged} tests")
    yield Row(f"Merging {PARTS} parts with {TESTS:,} tests", "", "", ours.seconds, 10, unit=" s")
