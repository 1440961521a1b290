"""Turning paths that lead into the project into paths that lead into its copy."""

import os
import re
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from urllib.parse import quote

from runner.store.files import remove

_LARGEST_SCRIPT = 1 << 20


class Relocation:
    """`moves` maps folders to their copies. The folders in `fixed` stay, although they may lie inside one."""

    def __init__(self, moves: Mapping[Path, Path], fixed: Iterable[Path]) -> None:
        self.moves = {str(each): str(each) for each in fixed}
        self.moves |= {str(source): str(target) for source, target in moves.items()}
        urls = {f"file://{quote(os.fsencode(old))}": Path(new).as_uri() for old, new in self.moves.items()}
        self._spellings = self.moves | urls
        longest_first = "|".join(map(re.escape, sorted(self._spellings, key=len, reverse=True)))
        # A path may follow an option directly, as in `-I/project/include`.
        start = r"(?:(?<![\w./-])|(?<=-[IL]))"
        self._pattern = re.compile(rf"{start}(?:{longest_first})(?=[/\\:;,\s'\"]|$)")

    def text(self, text: str) -> str:
        return self._pattern.sub(lambda found: self._spellings[found[0]], text)

    def path(self, path: str) -> str:
        """One path, which may reach the project through a link."""
        if not os.path.isabs(path):
            return path
        for spelling in (path, os.path.realpath(path)):
            for old in sorted(self.moves, key=len, reverse=True):
                if spelling == old or spelling.startswith(old + os.sep):
                    return self.moves[old] + spelling[len(old) :]
        return path

    def link_text(self, written: str, origin: str, folder: str) -> str:
        """What a link that says `written` in the folder `origin` must say in the copy's `folder`."""
        moved = self.path(os.path.normpath(os.path.join(origin, written)))
        return written if os.path.normpath(os.path.join(folder, written)) == moved else moved

    def copy_script(self, source: str, target: str) -> bool:
        """Copy a text file with its paths changed. False, and no copy, if it has none to change."""
        if os.path.getsize(source) > _LARGEST_SCRIPT:
            return False
        old = os.fsdecode(Path(source).read_bytes())
        if "\0" in old:
            return False
        if source.endswith((".pth", ".egg-link")):
            new = "\n".join(map(self._line_of_path_file, old.split("\n")))
        else:
            new = self.text(old)
        if new == old:
            return False
        remove(target)
        Path(target).write_bytes(os.fsencode(_with_usable_shebang(old, new)))
        shutil.copymode(source, target)
        return True

    def _line_of_path_file(self, line: str) -> str:
        return self.path(line) if os.path.isabs(line) else self.text(line)


def spellings_of(top: Path, environ: Mapping[str, str]) -> list[Path]:
    """The folder's real path, and the one through a link by which the user's shell knows it."""
    current = Path(environ.get("PWD") or top)
    return [top, *(each for each in (current, *current.parents) if each.resolve() == top)]


def _with_usable_shebang(old: str, new: str) -> str:
    """The kernel splits `#!` at a space and limits its length, so such an interpreter is started by sh."""
    first, _, rest = new.partition("\n")
    old_first = old.partition("\n")[0]
    if not first.startswith("#!") or first == old_first or "python" not in os.path.basename(first):
        return new
    if " " not in first and len(first) < 128:
        return new
    options = old_first[2:].strip().partition(" ")[2]
    interpreter = first[2:].strip().removesuffix(options).strip()
    escaped = re.sub(r'(["$`\\])', r"\\\1", interpreter)
    return f"#!/bin/sh\n'''exec' \"{escaped}\" {options} \"$0\" \"$@\"\n' '''\n{rest}"
