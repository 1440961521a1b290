"""A working tree, as the checks ask git about it."""

import os
import re
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

from runner.checks.protocol import CheckContext, CheckError
from runner.git.command import GitError, git, git_argv, without_repository_variables
from runner.git.queries import is_top, plain_git_folder, top_of

SUBMODULE_MODE = "160000"


class IndexEntry(NamedTuple):
    tag: str
    """What `git ls-files -v` prints: S for skip-worktree, and lower case for assume-unchanged."""
    mode: str
    object_id: str
    path: str

    @property
    def flagged(self) -> bool:
        return self.tag == "S" or self.tag.islower()


@dataclass(frozen=True)
class Repository:
    top: Path
    environ: Mapping[str, str]
    cancelled: threading.Event
    prefix: str = ""
    """For a submodule, its path from the top of the outermost repository, with a final slash."""
    index: Path | None = None
    """A private index to use in place of the user's."""

    @classmethod
    def of(cls, context: CheckContext) -> Self:
        # GIT_LITERAL_PATHSPECS and its relatives would change what the checks' own patterns match.
        environ = {name: value for name, value in context.environ.items() if not name.endswith("_PATHSPECS")}
        return cls(top_of(context.workspace), environ, context.cancelled)

    def with_index(self, index: Path) -> Self:
        return replace(self, index=index)

    def git(self, *arguments: str, absent: int | None = None, stdin: bytes = b"") -> str:
        self._stop_if_cancelled()
        return git(self.top, self.environ, *arguments, absent=absent, stdin=stdin, variables=self._variables)

    def records(self, *arguments: str) -> list[str]:
        """The answer of a command that was given `-z`."""
        return self.git(*arguments).split("\0")[:-1]

    def stream(self, *arguments: str, stdin: bytes = b"") -> Iterator[bytes]:
        """The output line by line, for a command that may be slow or print much. A stop ends git at once."""
        environ = without_repository_variables(self.environ) | self._variables
        with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as errors:
            given.write(stdin)
            given.seek(0)
            with subprocess.Popen(
                git_argv(*arguments),
                cwd=self.top,
                env=environ,
                stdin=given,
                stdout=subprocess.PIPE,
                stderr=errors,
            ) as process:
                assert process.stdout is not None
                threading.Thread(target=self._kill_if_cancelled, args=[process], daemon=True).start()
                yield from process.stdout
            self._stop_if_cancelled()
            if process.returncode:
                errors.seek(0)
                raise GitError(f"git failed in {self.top}: {' '.join(os.fsdecode(errors.read()).split())}")

    def index_file(self) -> Path:
        if folder := plain_git_folder(self.top):
            return self.index or folder / "index"
        return self.top / self.git("rev-parse", "--git-path", "index").removesuffix("\n")

    def index_entries(self) -> list[IndexEntry]:
        entries = []
        for record in self.records("ls-files", "-z", "-v", "--stage"):
            facts, _, path = record.partition("\t")
            tag, mode, object_id, _ = facts.split(" ")
            entries.append(IndexEntry(tag, mode, object_id, path))
        return entries

    def flagged_paths(self) -> list[str]:
        """Those of the flagged entries. In a large index this is much quicker than `index_entries`."""
        return re.findall(r"\x00[Sa-z] ([^\x00]+)", "\0" + self.git("ls-files", "-z", "-v"))

    def with_submodules(self, shared: dict[str, Any]) -> Iterator[tuple[Self, list[IndexEntry]]]:
        """This repository and every submodule that is checked out, at any depth, each with its index.

        `shared` is that of the check's context.
        """
        if (key := f"index of {self.top}") not in shared:
            shared[key] = self.index_entries()
        yield self, shared[key]
        for path in (entry.path for entry in shared[key] if entry.mode == SUBMODULE_MODE):
            folder = self.top / path
            if is_top(folder) and not folder.is_symlink():
                yield from replace(self, top=folder, prefix=f"{self.prefix}{path}/").with_submodules(shared)

    @property
    def _variables(self) -> dict[str, str]:
        # `core.worktree` could otherwise point git at other files than those that the steps see.
        variables = {"GIT_WORK_TREE": str(self.top)}
        if self.index:
            variables["GIT_INDEX_FILE"] = str(self.index)
        return variables

    def _stop_if_cancelled(self) -> None:
        if self.cancelled.is_set():
            raise CheckError("the run was stopped")

    def _kill_if_cancelled(self, process: "subprocess.Popen[bytes]") -> None:
        while process.returncode is None:
            if self.cancelled.wait(0.1):
                process.kill()
                return
