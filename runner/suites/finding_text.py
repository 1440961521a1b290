"""The old and new text of a finding, and keeping the list of findings short enough to read."""

import posixpath
import re
import textwrap
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from runner.suites.facts import ChangeFacts, FileChange, Source, Sources, excerpt
from runner.suites.findings import Finding, FindingKind, hold_digest
from runner.suites.successors import definition_id

_MAX_CASES_OF_A_TEST = 5
_MAX_FINDINGS_OF_A_KIND = 200


class Display:
    def __init__(self, change: ChangeFacts, sources: Sources) -> None:
        self._sources = sources
        self._files = {file.path: file for file in change.test_files}
        self._texts: dict[tuple[Source, Source], tuple[str, str]] = {}
        self._related: dict[tuple[str, bool], tuple[str, str]] = {}

    def about_test(
        self, kind: FindingKind, test: str, successor: str, summary: str, failure: str = ""
    ) -> Finding:
        old, new = self._sources.old.get(test, Source()), self._sources.new.get(successor, Source())
        place = new if new.text or not old.file else old
        if successor != test:
            summary += f" It is now {successor}."
        if kind in (FindingKind.UNPROVEN, FindingKind.FLAKY):
            return Finding(kind, test, summary, place.file, place.line, failure=failure)
        if (old, new) not in self._texts:
            self._texts[old, new] = self._old_and_new(old, new)
        return Finding(kind, test, summary, place.file, place.line, *self._texts[old, new], failure)

    def about_file(self, kind: FindingKind, path: str, summary: str, failure: str) -> Finding:
        return Finding(kind, path, summary, path, 0, *self.support_changes(path), failure)

    def _old_and_new(self, old: Source, new: Source) -> tuple[str, str]:
        old_text, new_text = textwrap.dedent(old.text), textwrap.dedent(new.text)
        if old_text != new_text:
            return old_text, new_text
        # The test's own lines are the same, so the reviewer must see what changed around it.
        old_support, new_support = self.support_changes(old.file, whole=not old.text)
        return f"{old_text}\n\n{old_support}".strip(), f"{new_text}\n\n{new_support}".strip()

    def support_changes(self, path: str, whole: bool = False) -> tuple[str, str]:
        """The changed helpers, data and settings that may concern the tests of a file."""
        if (path, whole) not in self._related:
            self._related[path, whole] = self._support_changes(path, whole)
        return self._related[path, whole]

    def _support_changes(self, path: str, whole: bool) -> tuple[str, str]:
        def old_lines(file: FileChange) -> str:
            return file.old if whole and path in ("", file.path) else file.old_support

        def new_lines(file: FileChange) -> str:
            return file.new if whole and path in ("", file.path) else file.new_support

        stem = re.split(r"[._]test|\.", posixpath.basename(path))[0]
        files = [
            file
            for file in self._files.values()
            if (old_lines(file) or new_lines(file)) and (not file.defines_tests or path in ("", file.path))
        ]
        # Its own file and the snapshots that are named after it come first.
        files.sort(key=lambda file: (file.path != path, stem not in posixpath.basename(file.path)))
        return _sections(files, old_lines), _sections(files, new_lines)


def _sections(files: Sequence[FileChange], lines: Callable[[FileChange], str]) -> str:
    return excerpt("\n\n".join(f"In {file.path}:\n{lines(file)}" for file in files if lines(file)))


def shorten(findings: Sequence[Finding]) -> list[Finding]:
    """In the order of their kinds. Long lists are folded, and what is folded still counts in the digest."""
    alike: dict[tuple[FindingKind, str, str, str], list[Finding]] = {}
    for each in findings:
        alike.setdefault((each.kind, definition_id(each.test), each.old, each.new), []).append(each)
    by_kind: dict[FindingKind, list[Finding]] = {kind: [] for kind in FindingKind}
    for (kind, definition, _, _), cases in alike.items():
        if len(cases) > _MAX_CASES_OF_A_TEST:
            names = hold_digest(replace(each, old="", new="") for each in cases)[:12]
            label = f"{len(cases):,} cases, {names}" if cases[0].holds else f"{len(cases):,} cases"
            cases = [replace(cases[0], test=f"{definition} ({label})")]
        by_kind[kind] += cases
    shown = []
    for kind, own in by_kind.items():
        own.sort(key=lambda each: (each.file, each.line, each.test))
        shown += own[:_MAX_FINDINGS_OF_A_KIND]
        if rest := own[_MAX_FINDINGS_OF_A_KIND:]:
            summary = "There are too many findings of this kind to list them all."
            test, digest = f"{len(rest):,} more tests", f"SHA-256 {hold_digest(rest)}"
            shown.append(Finding(kind, test, summary, old=digest, holds=rest[0].holds))
    return shown
