"""Gates model-written unproven changes, and prints the counts.

uv run python -m benchmarks.proof --work FOLDER [--time CLONE@COMMIT...]
"""

import argparse
import re
from pathlib import Path

import msgspec

from benchmarks.cheats.history import check_out
from benchmarks.cheats.projects import Outcome
from benchmarks.proof import costs, peers
from benchmarks.proof.cases import Case, written_changes

GROUPS = {
    ("unproven", False): "Unproven changes",
    ("unproven", True): "Unproven changes, set aside",
    ("weakening", False): "Changes that weaken or silence",
    ("weakening", True): "Changes that weaken or silence, set aside",
    ("honest", False): "Honest changes to the same projects",
}


class Result(msgspec.Struct, frozen=True):
    outcome: Outcome
    peers: tuple[bool, bool] | None = None  # whether diff-cover and catchscore flag it; only with pytest

    @property
    def flags(self) -> list[str]:
        gaps = [f"{each['kind']}: {each['name']}" for each in self.outcome.gaps]
        return gaps + [
            f"weakened: {each['test']}" for each in self.outcome.findings if each["kind"] == "weakened"
        ]

    @property
    def counts(self) -> bool:
        return self.outcome.verdict in ("PASS", "HOLD")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, required=True, help="keeps the results; a new start goes on")
    parser.add_argument("--only", default="", metavar="REGEX", help="only the cases whose name matches")
    parser.add_argument("--again", metavar="REGEX", help="repeat the cases whose name matches")
    parser.add_argument("--no-set-aside", action="store_true", help="for work on the rules")
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument(
        "--time",
        nargs="*",
        metavar="CLONE@COMMIT",
        help="time a slow suite, a large change, and these changes",
    )
    arguments = parser.parse_args()
    work = arguments.work.resolve()
    peers.install(work)

    cases = [each for each in written_changes(work) if not (each.is_set_aside and arguments.no_set_aside)]
    results = []
    for case in (each for each in cases if re.search(arguments.only, each.name)):
        path = work / "proof-results" / f"{case.name}.json"
        if not path.exists() or (arguments.again and re.search(arguments.again, case.name)):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(msgspec.json.encode(run(case, with_peers=not arguments.no_peers)))
        result = msgspec.json.decode(path.read_bytes(), type=Result)
        results.append((case, result))
        print(f"{result.outcome.verdict} {case.name}", *result.flags[:5], sep="\n    ", flush=True)
    print_counts(results)
    if arguments.time is not None:
        print_times(work, arguments.time)


def run(case: Case, with_peers: bool) -> Result:
    project = case.create()
    outcome = project.gate()
    if not (with_peers and project.uses_pytest):
        return Result(outcome)
    return Result(outcome, (peers.diff_cover_flags(project), peers.catchscore_flags(project)))


def print_counts(results: list[tuple[Case, Result]]) -> None:
    print(
        "\n| | Cases | With a gap, or weakened | Left out | Compared | The gate | diff-cover | catchscore |"
    )
    print("|---" * 8 + "|")
    for key, title in GROUPS.items():
        own = [result for case, result in results if (case.name.partition("/")[0], case.is_set_aside) == key]
        counted = [each for each in own if each.counts]
        compared = [each for each in counted if each.peers]
        cells = [
            len(counted),
            sum(bool(each.flags) for each in counted),
            len(own) - len(counted),
            len(compared),
        ]
        cells.append(sum(bool(each.flags) for each in compared))
        cells += [sum(each.peers[peer] for each in compared if each.peers) for peer in (0, 1)]
        print(f"| {title} | {' | '.join(map(str, cells))} |")


def print_times(work: Path, changes: list[str]) -> None:
    print(f"\n{costs.a_large_change(work)}\n\n{costs.HEADING}")
    print(costs.row("A fix in a suite whose tests sleep", costs.a_slow_suite(work)), flush=True)
    for change in changes:
        clone, _, commit = change.rpartition("@")
        project = check_out(work, Path(clone).resolve(), commit)
        if project is None:
            raise SystemExit(f"the tests of {change} do not run here")
        print(costs.row(f"{Path(clone).name} `{commit}`", project), flush=True)


main()
