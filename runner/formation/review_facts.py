"""The facts at the top of a gate's report: the commit, its size, and what was run on it."""

from collections.abc import Iterator

from runner.formation.roles import ADVERSARY
from runner.model.codec import Json
from runner.model.globs import is_git_metadata
from runner.model.report import Fact, code
from runner.model.text import counted, listing, one_line

_FILES_SHOWN = 6
_PROBE_CHECKS = ("conflict-markers", "private-keys", "access-tokens", "breakpoints", "focused-tests")


def facts_of(gate: Json, steps: list[Json]) -> Iterator[Fact]:
    if branch := gate.get("branch"):
        yield Fact("Branch", code(branch))
    yield from _change(gate)
    if tests := gate.get("tests"):
        yield from _tests(tests)
    # In a task the built-in probes run in `work`, on the finished change.
    probes = [step for step in steps if step["node"] == ADVERSARY or step.get("check") in _PROBE_CHECKS]
    if clean := [step["name"] for step in probes if step["status"] == "done"]:
        yield Fact("Probes", f"clean: {listing((one_line(name, 60) for name in clean), 8)}")
    if len(rounds := gate.get("rounds") or ()) > 1:
        yield Fact("Rounds", ", then ".join(each["verdict"] or "no verdict" for each in rounds))
    if parts := gate.get("parts"):
        yield Fact("Parts", f"merged from {counted(len(parts), 'part')}")
    if hold := gate.get("hold"):
        yield from _approval(hold)


def _change(gate: Json) -> Iterator[Fact]:
    change = gate.get("change") or {}
    if worktree := gate.get("worktree"):  # the commits in it are private, and end with it
        base, commit = code(worktree["base"][:10]), worktree["commit"]
        yield Fact("Commit", f"{code(commit[:10])}, on top of {base}") if commit else Fact("Base", base)
    elif commit := change.get("commit") or gate["subject"]["commit"]:
        text = code(commit[:10])
        if change.get("branch"):
            text += f" on {code(change['branch'])}"
        if change.get("base") and change.get("fork"):
            text += f", against {code(change['base'])} at {code(change['fork'][:10])}"
        yield Fact("Commit", text)
    if files := change.get("files"):
        added, removed = (sum(file[key] or 0 for file in files) for key in ("added", "removed"))
        largest_first = sorted(files, key=lambda file: -(file["added"] or 0) - (file["removed"] or 0))
        names = listing(map(_file, largest_first), _FILES_SHOWN)
        yield Fact("Change", f"{counted(len(files), 'file')}, +{added:,} -{removed:,}: {names}")
    elif paths := written_paths(gate):
        yield Fact("Change", f"{counted(len(paths), 'file')}: {listing(map(code, paths), _FILES_SHOWN)}")


def written_paths(gate: Json) -> list[str]:
    """Those that the run's own roles added, changed or removed."""
    audits = gate["snapshot"]["changes"]
    paths = {path for audit in audits for how in ("added", "changed", "removed") for path in audit[how]}
    return sorted(path for path in paths if not (gate.get("worktree") and is_git_metadata(path)))


def _file(file: Json) -> str:
    if not (file["added"] or file["removed"]):
        return code(file["path"])
    return f"{code(file['path'])} +{file['added']:,} -{file['removed']:,}"


def _tests(tests: Json) -> Iterator[Fact]:
    counts = tests["counts"]
    if not counts["run"]:
        yield Fact("Tests", "none ran")
        return
    results = [f"{counts[key]:,} {key}" for key in ("passed", "failed", "skipped") if counts[key]]
    text = f"{counts['run']:,} run"
    if results:
        text += f" ({', '.join(results)})"
    yield Fact(
        "Tests",
        f"{text}, {counts['added']:,} added, {counts['removed']:,} removed, {counts['proven']:,} proven",
    )
    if tests["proven"]:
        yield Fact("Proven", f"failing without the change: {listing(map(code, tests['proven']), 5)}")


def _approval(hold: Json) -> Iterator[Fact]:
    if hold.get("by"):
        note = f": {one_line(hold['note'], 500)}" if hold.get("note") else ""
        yield Fact("Approved" if hold["approved"] else "Rejected", f"by {code(hold['by'])}{note}")
    elif not hold["approved"]:
        yield Fact("Digest", f"{code(hold['digest'])} (for `apply --approve`)")
