"""Changes as a unified diff that `git apply` reads."""

import difflib
import json
import stat
from collections.abc import Iterable, Iterator

from runner.audit.changes import Change, digest_of, mode_of
from runner.audit.originals import NotKept, Originals

_LARGEST_SHOWN = 1 << 20


def unified_diff(changes: Iterable[Change], originals: Originals) -> Iterator[str]:
    for name, before, after in changes:
        old, new = _quoted(f"a/{name}"), _quoted(f"b/{name}")
        yield f"diff --git {old} {new}\n"
        if before and after and _mode(before) != _mode(after):
            yield f"old mode {_mode(before)}\nnew mode {_mode(after)}\n"
        elif not (before and after):
            yield f"{'deleted' if before else 'new'} file mode {_mode(before or after or '')}\n"
        if before and after and digest_of(before) == digest_of(after):
            continue
        try:
            old_lines, new_lines = _lines(before, originals), _lines(after, originals)
        except NotKept as why:
            yield f"Not shown: {why}\n"
            continue
        for line in difflib.unified_diff(
            old_lines, new_lines, old if before else "/dev/null", new if after else "/dev/null"
        ):
            yield line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"


def _quoted(name: str) -> str:
    return name if name.isprintable() and '"' not in name else json.dumps(name, ensure_ascii=False)


def _mode(version: str) -> str:
    mode = mode_of(version)
    return "120000" if stat.S_ISLNK(mode) else "100755" if mode & stat.S_IXUSR else "100644"


def _lines(version: str | None, originals: Originals) -> list[str]:
    if version is None:
        return []
    if not mode_of(version):
        return [f"commit {digest_of(version)}\n"]
    if not digest_of(version):
        raise NotKept("it is not a regular file")
    if originals.size(digest_of(version)) > _LARGEST_SHOWN:
        raise NotKept(f"it is larger than {_LARGEST_SHOWN >> 20} MiB")
    data = b"".join(originals.read(digest_of(version)))
    if b"\0" in data:
        raise NotKept("it is a binary file")
    *whole, last = data.decode("utf-8", "replace").split("\n")
    return [f"{line}\n" for line in whole] + ([last] if last else [])
