"""Adding to each diagnostic what identifies it after lines have moved: its source line, and its edit."""

from collections.abc import Collection, Iterator
from difflib import SequenceMatcher
from pathlib import Path

from msgspec.structs import replace

from runner.diagnostics.reader import ToolRun

_LARGEST_FILE = 8 << 20
_MOST_PAIRS = 250_000  # of removed and added files that are compared to find renames

_Files = dict[str, list[str]]
_Edits = dict[tuple[str, int], str]


def with_sources(old: ToolRun, new: ToolRun, old_tree: Path, new_tree: Path) -> tuple[ToolRun, ToolRun]:
    """A file that was renamed gets its new name in both."""
    old_files, new_files = _read_files(old, old_tree), _read_files(new, new_tree)
    removed = [name for name in old_files if not (new_tree / name).is_file()]
    added = [name for name in new_files if not (old_tree / name).is_file()]
    renames = dict(_renames(old_files, new_files, removed, added))
    old_edits: _Edits = {}
    new_edits: _Edits = {}
    for name, before in old_files.items():
        new_name = renames.get(name, name)
        after = new_files.get(new_name, before)
        for number, (old_lines, new_lines) in enumerate(_edited_lines(before, after)):
            old_edits |= {(name, line): str(number) for line in old_lines}
            new_edits |= {(new_name, line): str(number) for line in new_lines}
    return _completed(old, old_files, old_edits, renames), _completed(new, new_files, new_edits, {})


def _read_files(run: ToolRun, tree: Path) -> _Files:
    files = {}
    for name in sorted({each.file for each in run.diagnostics}):
        path = tree / name
        if path.is_file() and path.stat().st_size <= _LARGEST_FILE:
            lines = path.read_text("utf-8-sig", "replace").split("\n")
            files[name] = [" ".join(line.split()) for line in lines]
    return files


def _renames(
    old: _Files, new: _Files, removed: Collection[str], added: Collection[str]
) -> Iterator[tuple[str, str]]:
    """As for git, half of the lines must be the same."""
    if len(removed) * len(added) > _MOST_PAIRS:
        return
    free = {name: set(new[name]) - {""} for name in added}
    for name in removed:
        lines = set(old[name]) - {""}
        shares = {each: len(lines & own) / max(len(lines), len(own), 1) for each, own in free.items()}
        best = max(shares, key=shares.__getitem__, default="")
        if best and shares[best] >= 0.5:
            del free[best]
            yield name, best


def _edited_lines(old: list[str], new: list[str]) -> Iterator[tuple[range, range]]:
    """Each with the line below it: a diagnostic about a whole file or block stands on its first line."""
    if old != new:
        for kind, old_start, old_end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
            if kind != "equal":
                yield range(old_start + 1, old_end + 2), range(new_start + 1, new_end + 2)


def _completed(run: ToolRun, files: _Files, edits: _Edits, renames: dict[str, str]) -> ToolRun:
    diagnostics = [
        replace(
            each,
            file=renames.get(each.file, each.file),
            source="".join(files.get(each.file, [])[each.line - 1 : each.line])[:300],
            edit=edits.get((each.file, each.line), ""),
        )
        for each in run.diagnostics
    ]
    return replace(run, diagnostics=tuple(diagnostics))
