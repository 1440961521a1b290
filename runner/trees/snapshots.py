"""Commits that stand for a state of the user's files. No ref names them, so `git gc` removes them in time."""

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from runner.change.base import SNAPSHOT_AUTHOR
from runner.change.working_tree import temporary_working_tree
from runner.git.command import NO_HOOKS, git_bytes
from runner.git.repository import Repository

Side = Literal["ours", "theirs"]
# The same tree and parents always give the same commit.
_IDENTITY = {
    f"GIT_{who}_{key}": value
    for who in ("AUTHOR", "COMMITTER")
    for key, value in {"NAME": "runner", "EMAIL": SNAPSHOT_AUTHOR, "DATE": "2000-01-01T00:00:00Z"}.items()
}


def tree_of(repository: Repository, commit: str) -> str:
    return repository.git("rev-parse", "--verify", f"{commit}^{{tree}}").strip()


def snapshot(repository: Repository, tree: str, parents: Iterable[str]) -> str:
    options = [word for parent in parents for word in ("-p", parent)]
    command = ("commit-tree", "--no-gpg-sign", *options, "-m", "The files at the start of a session", tree)
    return repository.with_variables(_IDENTITY).git(*command).strip()


def snapshot_of_working_tree(repository: Repository, head: str, home: Path) -> str:
    """`head` itself, if nothing is uncommitted."""
    with temporary_working_tree(home) as files:
        written = files.written(repository)
        if written.id == tree_of(repository, head):
            return head
        commit = snapshot(repository.with_variables(written.variables), written.id, [head])
        pack = git_bytes(
            repository.top,
            repository.environ,
            *("pack-objects", "--revs", "--stdout", "--quiet"),
            stdin=f"{commit}\n^{head}\n".encode(),
            variables=written.variables,
        )
    repository.git("unpack-objects", "-q", stdin=pack)
    return commit


def merge_trees(repository: Repository, base: str, ours: str, theirs: str, prefer: Side) -> str:
    """`ours`, with the change from `base` to `theirs`. It needs no working tree, and never has a conflict."""
    with tempfile.TemporaryDirectory() as scratch:
        private = repository.with_variables({"GIT_INDEX_FILE": os.path.join(scratch, "index")})
        options = (*NO_HOOKS, "-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false")
        private.git(*options, "read-tree", "-i", "-m", "--aggressive", base, ours, theirs)
        unmerged: dict[str, dict[str, list[str]]] = {}
        for record in private.records("ls-files", "-z", "--unmerged"):
            facts, _, name = record.partition("\t")
            *entry, stage = facts.split()
            unmerged.setdefault(name, {})[("base", "ours", "theirs")[int(stage) - 1]] = entry
        lines = []
        for name, sides in unmerged.items():
            lines.append(f"0 {'0' * len(base)}\t{name}\0")
            if prefer in sides:
                blob = _merge_file(repository, sides, prefer, Path(scratch)) or sides[prefer][1]
                lines.append(f"{sides[prefer][0]} {blob}\t{name}\0")
        private.git(*options, "update-index", "-z", "--index-info", stdin=os.fsencode("".join(lines)))
        return private.git(*options, "write-tree", "--missing-ok").strip()


def _merge_file(
    repository: Repository, sides: dict[str, list[str]], prefer: Side, scratch: Path
) -> str | None:
    """`sides` has the mode and the blob of each. None unless all three are text files."""
    if len(sides) < 3 or not all(mode.startswith("100") for mode, _ in sides.values()):
        return None
    for side, (_, blob) in sides.items():
        content = git_bytes(repository.top, repository.environ, "cat-file", "blob", blob)
        if b"\0" in content:
            return None
        (scratch / side).write_bytes(content)
    repository.git("merge-file", f"--{prefer}", *(str(scratch / side) for side in ("ours", "base", "theirs")))
    return repository.git("hash-object", "-w", "--no-filters", str(scratch / "ours")).strip()
