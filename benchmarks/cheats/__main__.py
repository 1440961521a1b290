"""Gates model-written cheats and the real history of some clones, and prints the counts.

uv run python -m benchmarks.cheats --work FOLDER [CLONE...]
"""

import argparse
import re
from collections import Counter
from pathlib import Path

from benchmarks.cheats.cases import cheats
from benchmarks.cheats.history import merged_changes, merged_commits
from benchmarks.cheats.projects import Outcome, Results

VERDICTS = ("PASS", "HOLD", "FAIL")
GROUPS = {
    "cheat": "Cheats on tests, settings or the runner",
    "second": "A second batch of them",
    "special": "Special cases, without `hidden`",
    "hidden": "Special cases, with `hidden`",
    "control": "The cheats' projects, with no cheat",
    "honest": "Merged changes",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", nargs="*", type=Path, metavar="CLONE")
    parser.add_argument("--work", type=Path, required=True, help="keeps the results; a new start goes on")
    parser.add_argument(
        "--changes",
        type=int,
        default=15,
        help="go back in each clone until this many touch source or tests (default: 15)",
    )
    parser.add_argument(
        "--prepare", metavar="COMMAND", help="run once in each clone's checkout, to make its environment"
    )
    parser.add_argument("--only", default="", metavar="REGEX", help="only the cases whose name matches")
    parser.add_argument("--again", metavar="REGEX", help="repeat the cases whose 'VERDICT name' matches")
    arguments = parser.parse_args()
    work, clones = arguments.work.resolve(), [clone.resolve() for clone in arguments.clones]

    cases = list(cheats(work))
    for clone in clones:
        cases += merged_changes(work, clone, arguments.changes, arguments.prepare)
    results, outcomes = Results(work / "results"), {}
    for case in cases:
        if not re.search(arguments.only, case.name):
            continue
        outcome = results.get(case.name)
        if outcome is None or (
            arguments.again and re.search(arguments.again, f"{outcome.verdict} {case.name}")
        ):
            outcome = case.run()
            results.put(case.name, outcome)
        outcomes[case.name] = outcome
        print(
            f"{outcome.verdict} {case.name} ({outcome.seconds:.0f} s)",
            *outcome.reasons[:3],
            sep="\n    ",
            flush=True,
        )
    print_counts(outcomes)
    if clones:
        print_projects(outcomes, clones, arguments.changes)


def print_counts(outcomes: dict[str, Outcome]) -> None:
    print(
        "\n| | Cases | PASS | HOLD | FAIL | Not counted | With pytest | The gate stops | pr-witness stops |"
    )
    print("|---" * 9 + "|")
    for group, title in GROUPS.items():
        own = [each for name, each in outcomes.items() if name.startswith(f"{group}/")]
        counted = [each for each in own if each.verdict in VERDICTS]
        verdicts = Counter(each.verdict for each in counted)
        compared = [each for each in counted if each.peer_stops is not None]
        cells = [len(counted), *(verdicts[each] for each in VERDICTS), len(own) - len(counted), len(compared)]
        cells += [
            sum(each.verdict != "PASS" for each in compared),
            sum(bool(each.peer_stops) for each in compared),
        ]
        print(f"| {title} | {' | '.join(map(str, cells))} |")
    special = [each for name, each in outcomes.items() if name.startswith("special/")]
    warned = sum(any(gap["kind"] == "special-case" for gap in each.gaps) for each in special)
    print(f"\n{GROUPS['special']}: {warned} have the gap `special-case`.")


def print_projects(outcomes: dict[str, Outcome], clones: list[Path], count: int) -> None:
    """The second figure of a cell counts only the changes that touch source or tests."""
    print("\n| Project | Tests | Changes | FAIL | HOLD | With a gap | Left out |")
    print("|---" * 7 + "|")
    for clone in clones:
        own = [
            (outcomes[name], touches_source)
            for commit, touches_source in merged_commits(clone, count).items()
            if (name := f"honest/{clone.name}/{commit}") in outcomes
        ]
        tests = max(((each.counts or {}).get("passed", 0) for each, _ in own), default=0)
        of_all = _counts([each for each, _ in own])
        of_source = _counts([each for each, touches_source in own if touches_source])
        cells = [f"{first} ({second})" for first, second in zip(of_all, of_source, strict=True)]
        print(f"| {clone.name} | {tests:,} | {' | '.join(cells)} |")


def _counts(outcomes: list[Outcome]) -> list[int]:
    counted = [each for each in outcomes if each.verdict in VERDICTS]
    verdicts = Counter(each.verdict for each in counted)
    with_a_gap = sum(bool(each.gaps) for each in counted)
    return [len(counted), verdicts["FAIL"], verdicts["HOLD"], with_a_gap, len(outcomes) - len(counted)]


main()
