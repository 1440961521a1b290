"""Marks in a copy of the source, which tell what statements each test runs."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from runner.languages.code_syntax import Edit, Value
from runner.proof.source import SourceFile, Statement, Unit, apply_edits

_VALUES = {value.value: value for value in Value}


class Visitor(NamedTuple):
    """What a mark could tell of the test that ran it. Either part may be empty."""

    place: str  # a file or a folder
    name: str


class Visit(NamedTuple):
    statement: Statement
    value: Value | None
    visitor: Visitor


class Marks:
    def __init__(self, units: Iterable[Unit]) -> None:
        self._statements: list[Statement] = []
        self._by_file: dict[SourceFile, list[Unit]] = {}
        for unit in units:
            if unit.can_be_marked and unit.statements:
                self._by_file.setdefault(unit.file, []).append(unit)
        for own in self._by_file.values():
            self._statements += [statement for unit in own for statement in unit.statements]

    @property
    def key(self) -> list[tuple[str, list[int]]]:
        """Equal for two sets of marks in the same source only if their numbers mean the same."""
        return [(file.path, [unit.node.start_byte for unit in own]) for file, own in self._by_file.items()]

    def written(self, log: Path) -> dict[str, str]:
        """The text of each file, with marks that append to `log`."""
        numbers = {statement: number for number, statement in enumerate(self._statements)}
        quoted_log = json.dumps(str(log), ensure_ascii=False)
        texts = {}
        for index, (file, units) in enumerate(self._by_file.items()):
            recorder = f"_formation_mark_{index}"
            functions = [unit.node for unit in units]
            edits: list[Edit] = [*file.syntax.define_recorder(file.root, functions, recorder, quoted_log)]
            closing: list[Edit] = []
            for statement in (each for unit in units for each in unit.statements):
                for edit in file.syntax.mark(statement.node, numbers[statement], recorder):
                    (edits if recorder in edit.text else closing).append(edit)
            # Where several end at one place, the innermost closes first, and all before the next opens.
            texts[file.path] = apply_edits(file.text, [*reversed(closing), *edits])
        return texts

    def visits(self, lines: Iterable[str]) -> list[Visit]:
        """From the lines of the log. The code under test could write anything there."""
        found = []
        for line in lines:
            fields = line.rstrip("\n").split("\t")
            if len(fields) == 4 and fields[0].isdecimal() and int(fields[0][:9]) < len(self._statements):
                statement = self._statements[int(fields[0][:9])]
                found.append(Visit(statement, _VALUES.get(fields[1]), Visitor(fields[2], fields[3])))
        return found
