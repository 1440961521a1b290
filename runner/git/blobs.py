"""Reading a file as a commit has it."""

import os
from collections.abc import Mapping
from pathlib import Path

from runner.git.command import GitError, git_bytes
from runner.git.queries import top_of

_WHY_UNREADABLE = {
    b"dangling": "it is a link to a file that the commit does not have",
    b"loop": "it is a link that leads back to itself",
}


def read_at_commit(commit: str, path: Path, directory: Path, environ: Mapping[str, str]) -> bytes | Path:
    """The content, after following the commit's links. Where one leaves the repository, its target."""
    relative = Path(os.path.relpath(path, directory)).as_posix()
    request = os.fsencode(f"{commit}:./{relative}\n")
    answer = git_bytes(directory, environ, "cat-file", "--batch", "--follow-symlinks", stdin=request)
    header, _, body = answer.partition(b"\n")
    words, content = header.split(b" "), body.removesuffix(b"\n")
    if len(words) == 3 and words[1] == b"blob" and words[2] == b"%d" % len(content):
        return content
    if words[0] != b"symlink":
        raise GitError(_WHY_UNREADABLE.get(words[0], "the commit has no such file"))
    target = top_of(Path(os.path.realpath(directory))) / os.fsdecode(content)
    if is_in_checkout(target, directory):
        raise GitError(f"it is a link to {target}, in the working tree; make the link relative")
    return target


def is_in_checkout(path: Path, directory: Path) -> bool:
    """Whether a change to the checkout around `directory` could decide what `path` holds."""
    top = top_of(Path(os.path.realpath(directory)))
    absolute = Path(os.path.abspath(path))
    on_the_way = (path, absolute, *absolute.parents)
    return any(Path(os.path.realpath(each)).is_relative_to(top) for each in on_the_way)
