"""A diff in git's format, file by file."""

import os
import re

from msgspec import Struct

_START = re.compile(r"^(?=diff --git )", re.MULTILINE)
_HUNK = re.compile(r"^@@ ", re.MULTILINE)


class FilePatch(Struct, frozen=True):
    path: str
    old_path: str | None  # of a renamed file
    status: str  # added, removed, renamed or changed
    added: int  # lines
    removed: int
    text: str

    @property
    def header(self) -> str:
        """The lines before the first hunk."""
        return _HUNK.split(self.text, maxsplit=1)[0]


def split_patch(text: str) -> list[FilePatch]:
    """Names must have the prefixes `a/` and `b/`. Text before the first file is left out."""
    return [_read_file(section) for section in _START.split(text)[1:]]


def _read_file(text: str) -> FilePatch:
    header = _HUNK.split(text, maxsplit=1)[0]
    hunks = text[len(header) :]
    renamed = dict(re.findall(r"^rename (from|to) (.*)$", header, re.MULTILINE))
    old_path = None
    if renamed:
        path, old_path, status = unquote(renamed["to"]), unquote(renamed["from"]), "renamed"
    else:
        # Both names are the same, and may hold spaces, so the second one begins in the middle.
        names = header.partition("\n")[0].removeprefix("diff --git ")
        path = unquote(names[len(names) // 2 + 1 :]).removeprefix("b/")
        status = "changed"
        if "\nnew file mode " in header:
            status = "added"
        elif "\ndeleted file mode " in header:
            status = "removed"
    return FilePatch(path, old_path, status, hunks.count("\n+"), hunks.count("\n-"), text)


def unquote(name: str) -> str:
    """Git writes an unusual name in quotes, with the escapes of C."""
    if not name.startswith('"'):
        return name
    return os.fsdecode(os.fsencode(name[1:-1]).decode("unicode_escape").encode("latin-1"))
