"""A working tree that git is asked about, with its index and its submodules."""

import os
import re
import shutil
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple, Self

from msgspec import Struct, field
from msgspec.structs import replace

from runner.git.command import NO_HOOKS, Stopped, git, git_lines
from runner.git.queries import top_of

SUBMODULE_MODE = "160000"
# Only a few of the entries that `ls-files -v --stage` lists matter, and a large index has very many.
_FLAGGED = re.compile(r"\x00([Sa-z]) [^\t]+\t([^\x00]+)")
_SUBMODULE = re.compile(rf"\x00. {SUBMODULE_MODE} [^\t]+\t([^\x00]+)")


class IndexEntry(NamedTuple):
    tag: str
    """What `git ls-files -v` prints: S for skip-worktree, and lower case for assume-unchanged."""
    mode: str
    object_id: str
    path: str

    @property
    def flagged(self) -> bool:
        return self.tag == "S" or self.tag.islower()


class Repository(Struct, frozen=True):
    top: Path
    environ: Mapping[str, str]
    stop: threading.Event = field(default_factory=threading.Event)  # once it is set, calls raise Stopped
    prefix: str = ""  # a nested repository's path from the top of the outermost one, with a final slash
    variables: Mapping[str, str] = {}  # git's own, such as GIT_INDEX_FILE

    @classmethod
    def around(cls, directory: Path, environ: Mapping[str, str], stop: threading.Event | None = None) -> Self:
        # GIT_LITERAL_PATHSPECS and its relatives would change what the runner's own patterns match.
        environ = {name: value for name, value in environ.items() if not name.endswith("_PATHSPECS")}
        return cls(top_of(directory), environ, stop or threading.Event())

    def nested(self, name: str) -> Self:
        return replace(self, top=self.top / name, prefix=f"{self.prefix}{name}/", variables={})

    def with_variables(self, variables: Mapping[str, str]) -> Self:
        return replace(self, variables={**self.variables, **variables})

    def git(self, *arguments: str, absent: int | None = None, stdin: bytes = b"") -> str:
        if self.stop.is_set():
            raise Stopped
        return git(self.top, self.environ, *arguments, absent=absent, stdin=stdin, variables=self._variables)

    def records(self, *arguments: str) -> list[str]:
        """The answer of a command that was given `-z`."""
        return self.git(*arguments).split("\0")[:-1]

    def stream(self, *arguments: str, stdin: bytes = b"") -> Iterator[bytes]:
        """The output line by line, for a command that may be slow or print much."""
        return git_lines(
            self.top, self.environ, *arguments, stop=self.stop, stdin=stdin, variables=self._variables
        )

    def index_entries(self) -> list[IndexEntry]:
        entries = []
        for record in self.records("ls-files", "-z", "-v", "--stage"):
            facts, _, path = record.partition("\t")
            tag, mode, object_id, _ = facts.split(" ")
            entries.append(IndexEntry(tag, mode, object_id, path))
        return entries

    def private_copy(self, folder: Path) -> tuple[Self, list[str]]:
        """This repository with its index and its new objects in `folder`, and the paths of its submodules.

        In that index, no flag makes git overlook an edit.
        """
        answer = self.git("rev-parse", "--git-path", "index", "--git-path", "objects")
        index, objects = (self.top / line for line in answer.split("\n")[:2])
        if index.exists():
            shutil.copy2(index, folder / "index")  # git compares the files' times with its time
        (folder / "objects/info").mkdir(parents=True)
        (folder / "objects/info/alternates").write_bytes(os.fsencode(f"{objects}\n"))
        private = self.with_variables(
            {"GIT_INDEX_FILE": str(folder / "index"), "GIT_OBJECT_DIRECTORY": str(folder / "objects")}
        )

        listed = "\0" + private.git("ls-files", "-z", "-v", "--stage")
        flagged = _FLAGGED.findall(listed)
        assumed = [name for tag, name in flagged if tag.islower()]
        # A skipped file that is not on disk belongs to a sparse checkout, and has not been removed.
        skipped = [name for tag, name in flagged if tag in "Ss" and os.path.lexists(self.top / name)]
        for flag, names in (("--no-assume-unchanged", assumed), ("--no-skip-worktree", skipped)):
            if names:
                command = ("-c", "core.splitIndex=false", "update-index", flag, "-z", "--stdin")
                private.git(*NO_HOOKS, *command, stdin=os.fsencode("\0".join(names)))
        return private, _SUBMODULE.findall(listed)

    @property
    def _variables(self) -> dict[str, str]:
        # `core.worktree` could otherwise point git at other files than those that the steps see.
        return {"GIT_WORK_TREE": str(self.top), **self.variables}
