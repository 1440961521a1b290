"""The part of a change that proof judges: the product's source, in the languages that it can read."""

import hashlib
import re
from collections.abc import Collection
from functools import cached_property

from runner.languages import is_source, language_of
from runner.languages.file_kinds import is_product
from runner.languages.syntax import source_bytes
from runner.proof.changed_units import ChangedUnit, changed_units
from runner.proof.record import SkippedFile
from runner.proof.source import SourceFile
from runner.proof.stubs import is_stub
from runner.suites.change import SplitChange

_GENERATED = re.compile(r"Code generated .* DO NOT EDIT|@generated\b")
_MAX_CHARACTERS = 1_000_000


class ChangedCode:
    """`families` are those of the languages in which the verifier has tests. Empty if they are not known."""

    def __init__(self, change: SplitChange, families: Collection[str]) -> None:
        self.versions: list[tuple[SourceFile | None, SourceFile | None]] = []  # old and new
        self.skipped: list[SkippedFile] = []
        for path in sorted([*change.code, *change.mixed]):
            if is_source(path) and is_product(path):
                self._read(change, path, families)

    def _read(self, change: SplitChange, path: str, families: Collection[str]) -> None:
        new = _parse(path, change.new_text(path), families) if change.paths[path].in_new else None
        if isinstance(new, SkippedFile):
            self.skipped.append(new)
        else:
            old = SourceFile.parse(path, change.old_text(path)) if change.paths[path].in_old else None
            self.versions.append((old, new))

    @cached_property
    def units(self) -> list[ChangedUnit]:
        """Without functions that are meant to be empty, such as those of an interface."""
        found = changed_units(self.versions)
        return [
            each
            for each in found
            if each.unit.statements or (each.old and each.old.statements) or is_stub(each)
        ]

    @property
    def files(self) -> list[SourceFile]:
        return [new for _, new in self.versions if new]


def _parse(path: str, text: str, families: Collection[str]) -> SourceFile | SkippedFile:
    syntax = language_of(path).code
    if syntax is None:
        return SkippedFile(path, "proof does not know the language")
    if families and syntax.family not in families:
        return SkippedFile(path, f"no test is written in {syntax.family}")
    digest = f"SHA-256 {hashlib.sha256(source_bytes(text)).hexdigest()}"
    if _GENERATED.search(text[:1000]) or len(text) > _MAX_CHARACTERS:
        return SkippedFile(path, "the source is generated or very large", digest)
    return SourceFile.parse(path, text) or SkippedFile(path, "the source cannot be parsed", digest)
