"""What is recorded about a change's files and its tests' source, so that judging needs no workspace."""

import hashlib
import json
from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

from runner.model.codec import Mask, decode, encode
from runner.model.text import encode_lossy, printable
from runner.suites.suspects import Suspect

_MAX_LINES = 200
_MAX_CHARACTERS = 8000


def excerpt(text: str) -> str:
    """`text`, or its start with a digest of the rest, so that an approval still covers all of it."""
    lines = text[:_MAX_CHARACTERS].split("\n")
    if len(text) <= _MAX_CHARACTERS and len(lines) <= _MAX_LINES:
        return printable(text)
    digest = hashlib.sha256(encode_lossy(text)).hexdigest()
    # Whole lines only: half of a secret would not be masked.
    return printable("\n".join([*lines[:-1][:_MAX_LINES], f"… and more (SHA-256 {digest[:32]})"]))


class FileChange(Struct, frozen=True):
    """The lines that only the old version has, and those that only the new one has."""

    path: str
    old: str
    new: str
    defines_tests: bool = False
    # The same for the lines outside the file's tests: imports, helpers and data.
    old_support: str = ""
    new_support: str = ""
    support_changed: bool = False  # in more than imports and new classes of tests


class ChangeFacts(Struct, frozen=True):
    code_changed: bool = False  # any file that is not a test file
    source_changed: bool = False  # the same, without documents and manifests
    test_files: tuple[FileChange, ...] = ()
    policy_files: tuple[FileChange, ...] = ()
    workflow_files: tuple[FileChange, ...] = ()  # those that run the gate in CI
    unlisted_files: tuple[FileChange, ...] = ()  # they count as code, but seem to belong to the tests
    suspects: tuple[Suspect, ...] = ()
    test_suspects: tuple[Suspect, ...] = ()
    # Functions, types and constants that only one side's code defines.
    added_names: tuple[str, ...] = ()
    removed_names: tuple[str, ...] = ()
    only_documentation: bool = False  # among the files that are not test files
    renames: dict[str, str] = {}  # from the old name to the new; the old tests ran with the new
    removed_modules: tuple[str, ...] = ()  # the names of the source files that are gone, without suffixes
    dependencies: tuple[str, ...] = ()  # changed manifests and lock files
    warnings: tuple[str, ...] = ()

    def dump(self, mask: Mask) -> Iterator[str]:
        yield json.dumps(encode(self, mask))

    @staticmethod
    def load(text: str) -> "ChangeFacts":
        return decode(ChangeFacts, json.loads(text))


class Source(NamedTuple):
    """Where a test is. Only `file` is set if its definition was not found."""

    file: str = ""
    line: int = 0
    last_line: int = 0
    name: str = ""
    text: str = ""


class Sources(Struct, frozen=True):
    """By test id, on each side of the change. Tests that passed in every run are not here."""

    old: dict[str, Source]
    new: dict[str, Source]

    def dump(self, mask: Mask) -> Iterator[str]:
        """The ids are masked already. Cases that share a definition share one entry."""
        numbers: dict[Source, int] = {}
        sides = [
            {test: numbers.setdefault(source, len(numbers)) for test, source in side.items()}
            for side in (self.old, self.new)
        ]
        yield json.dumps([encode(list(numbers), mask), *sides])

    @staticmethod
    def load(text: str) -> "Sources":
        rows, *sides = json.loads(text)
        sources = [Source(*row) for row in rows]
        return Sources(*({test: sources[number] for test, number in side.items()} for side in sides))
