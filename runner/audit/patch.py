"""Changes as a unified diff that `git apply` reads."""

import difflib
import os
import stat
from collections.abc import Iterable, Iterator

from runner.audit.changes import Change, digest_of, mode_of
from runner.audit.originals import NotKept, Originals
from runner.model.globs import is_git_metadata

_LARGEST_SHOWN = 1 << 20


def unified_diff(changes: Iterable[Change], originals: Originals) -> Iterator[str]:
    for name, before, after in changes:
        if is_git_metadata(name):  # no patch can hold these, and git's configuration may hold a token
            yield f"# {_quoted(name)} {_about_gits(before, after)}\n"
        elif before and after and stat.S_IFMT(mode_of(before)) != stat.S_IFMT(mode_of(after)):
            yield from _patch(name, before, None, originals)
            yield from _patch(name, None, after, originals)
        else:
            yield from _patch(name, before, after, originals)


def _about_gits(before: str | None, after: str | None) -> str:
    if before and after and not mode_of(after):
        return f"moved from {digest_of(before) or 'no commit'} to {digest_of(after) or 'no commit'}"
    return "was changed" if before and after else "was removed" if before else "was added"


def _patch(name: str, before: str | None, after: str | None, originals: Originals) -> Iterator[str]:
    old, new = _quoted(f"a/{name}"), _quoted(f"b/{name}")
    yield f"diff --git {old} {new}\n"
    if not (before and after):
        yield f"{'deleted' if before else 'new'} file mode {_mode(before or after or '')}\n"
    elif _mode(before) != _mode(after):
        yield f"old mode {_mode(before)}\nnew mode {_mode(after)}\n"
    if before and after and digest_of(before) == digest_of(after):
        if _mode(before) == _mode(after):  # git knows only whether a file can be run
            yield f"# Its mode went from {mode_of(before):o} to {mode_of(after):o}\n"
        return
    old, new = old if before else "/dev/null", new if after else "/dev/null"
    try:
        lines = difflib.unified_diff(_lines(before, originals), _lines(after, originals), old, new)
    except NotKept as why:
        # In these words, `git apply` refuses the patch instead of making an empty file.
        yield f"Binary files {old} and {new} differ\n# Not shown: {why}\n"
        return
    for line in lines:
        yield line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"


def _quoted(name: str) -> str:
    """As git writes an awkward name."""
    plain = "".join(
        each
        if each.isprintable() and each not in '"\\'
        else "".join(f"\\{byte:03o}" for byte in os.fsencode(each))
        for each in name
    )
    return name if plain == name and " " not in name else f'"{plain}"'


def _mode(version: str) -> str:
    mode = mode_of(version)
    return "120000" if stat.S_ISLNK(mode) else "100755" if mode & stat.S_IXUSR else "100644"


def _lines(version: str | None, originals: Originals) -> list[str]:
    if version is None:
        return []
    if not digest_of(version):
        raise NotKept("it is not a regular file")
    if originals.size(digest_of(version)) > _LARGEST_SHOWN:
        raise NotKept(f"it is larger than {_LARGEST_SHOWN >> 20} MiB")
    data = b"".join(originals.read(digest_of(version)))
    if b"\0" in data:
        raise NotKept("it is a binary file")
    *whole, last = data.decode("utf-8", "backslashreplace").split("\n")
    return [f"{line}\n" for line in whole] + ([last] if last else [])
