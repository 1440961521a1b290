"""ruamel's YAML events, with white space read as YAML 1.2 defines it.

None of ruamel's three parsers takes all the harmless white space that editors leave. The round-trip
one also fails on some comments, and the C one reads YAML 1.1. So this is its plain Python parser,
with the methods replaced that scan white space.
"""

import re
from collections.abc import Iterator
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.scanner import Scanner

_BLANKS = re.compile(r"[ \t]*")
_BLANK_LINE = re.compile(r"[ \t]*(?:#|[\r\n\0])")
# From the end of a word in a plain scalar: the rest of its line, empty lines, and the next indentation.
_FOLD = re.compile(r"(?P<lines>(?:[ \t]*\n)+)(?P<indent> *)[ \t]*")
_EMPTY_LINES = re.compile(r"(?: *\n)* *")
_BLOCK_HEADER = re.compile(r"(?=[-+]?(?P<indent>[1-9])?)(?:[-+][1-9]?|[1-9][-+]?)?(?=\t)")


def yaml_events(text: str) -> Iterator[Any]:
    yaml = YAML(typ="safe", pure=True)
    yaml.Scanner = _Scanner
    yield from yaml.parse(text)


class _Scanner(Scanner):
    def _ahead(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        return pattern.match(self.reader.buffer, self.reader.pointer)

    def _skip(self, pattern: re.Pattern[str]) -> str:
        found = self._ahead(pattern)
        text = found.group() if found else ""
        self.reader.forward(len(text))
        return text

    def scan_to_next_token(self) -> None:
        super().scan_to_next_token()
        while self.reader.peek() == "\t":
            if not self._ahead(_BLANK_LINE):
                if self.reader.column <= self.indent:
                    return  # it indents, which is an error
                self.allow_simple_key = False  # the column of a key or a dash must not depend on a tab
            self._skip(_BLANKS)
            super().scan_to_next_token()

    def scan_plain_spaces(self, indent: int, start_mark: Any) -> list[str]:
        """What stands between two words of a plain scalar. An empty list ends the scalar."""
        fold = self._ahead(_FOLD)
        if fold is None:
            blanks = self._skip(_BLANKS)
            return [blanks] if blanks else []
        self.reader.forward(fold.end("indent") - fold.start())
        self.allow_simple_key = True
        too_little_indented = not self.flow_level and self.reader.column < indent
        if too_little_indented or self.check_document_start() or self.check_document_end():
            return []
        self._skip(_BLANKS)
        return ["\n" * (fold["lines"].count("\n") - 1) or " "]

    def scan_block_scalar_indicators(self, start_mark: Any) -> Any:
        header = self._ahead(_BLOCK_HEADER)
        if header is None:
            return super().scan_block_scalar_indicators(start_mark)
        signs = self._skip(_BLOCK_HEADER)
        keeps_final_lines = {"+": True, "-": False}.get(signs.strip("123456789"))
        return keeps_final_lines, int(header["indent"]) if header["indent"] else None

    def scan_block_scalar_ignored_line(self, start_mark: Any) -> Any:
        self._skip(_BLANKS)
        return super().scan_block_scalar_ignored_line(start_mark)

    def scan_block_scalar_indentation(self) -> tuple[list[str], int, Any]:
        """The first line with text gives the indentation, whatever spaces the empty lines before it hold."""
        skipped = self._skip(_EMPTY_LINES)
        return ["\n"] * skipped.count("\n"), self.reader.column, self.reader.get_mark()
