"""Telling a harmless change to a repository's configuration from one that counts.

The user's own git and editor write settings while a run is going, also from other worktrees.
"""

import contextlib
import hashlib
import os
import re
from collections.abc import Mapping
from pathlib import Path

from runner.audit.changes import digest_of, mode_of
from runner.git.command import GitError, git

Setting = tuple[str, str]

# Each key with the values that are harmless for it. None of these names a program, a file or an address.
_HARMLESS = {
    r"branch\..+\.(remote|pushremote)": r"[\w.-]+",  # a remote's name; git would also take an address
    r"branch\..+\.(merge|rebase|description)": r".*",
    r"branch\..+\.(vscode|github-pr|gh|gk)-[\w-]+": r".*",  # notes of VS Code, GitHub's tools and GitLens
    r"remote\..+\.(gh|glab)-resolved": r".*",
    r"gui\.(geometry|wmstate)": r".*",
    r"lfs\.(repositoryformatversion|.+\.access|.+\.locksverify)": r".*",
    r"submodule\..+\.active": r"true",
}


def parse_settings(content: bytes, environ: Mapping[str, str]) -> list[Setting]:
    """In order, since a later one overrides an earlier one. Included files are not read."""
    no_repository = {"GIT_DIR": os.devnull}
    arguments = ("config", "--file", "-", "--list", "--null")
    listed = git(Path(os.sep), environ, *arguments, stdin=content, variables=no_repository)
    settings = []
    for entry in listed.split("\0")[:-1]:
        key, has_value, value = entry.partition("\n")
        settings.append((key, value if has_value else "true"))
    return settings


def is_harmless(key: str, value: str) -> bool:
    return any(
        re.fullmatch(keys, key) and re.fullmatch(values, value, re.DOTALL)
        for keys, values in _HARMLESS.items()
    )


def _is_from_gitmodules(key: str, value: str, gitmodules: Mapping[str, str]) -> bool:
    """Whether `git submodule init` would write this setting."""
    declared = gitmodules.get(key)
    if declared is None:
        return False
    if key.endswith(".url") and declared.startswith(("./", "../")):  # relative to the repository's remote
        return value.endswith(declared.lstrip("./").rstrip("/"))
    return value == declared and not value.startswith("!")


class ConfigVersions:
    """The versions of one configuration file. Those that differ only in harmless settings count as one."""

    def __init__(self, environ: Mapping[str, str], gitmodules: Mapping[str, str]) -> None:
        self._environ, self._gitmodules = environ, gitmodules
        self._contents: dict[str, bytes] = {}
        self._counts_as: dict[str, str] = {}

    def remember(self, version: str, content: bytes) -> None:
        self._contents[version] = content
        self._counts_as[version] = version

    def resolve(self, version: str, path: Path) -> str:
        """The earlier version that the file at `path` counts as, or else its own."""
        if version not in self._counts_as:
            with contextlib.suppress(OSError):
                content = path.read_bytes() if path.is_file() else b""
                if hashlib.sha256(content).hexdigest() == digest_of(version):
                    self._add(version, content)
        return self._counts_as.get(version, version)

    def _add(self, version: str, content: bytes) -> None:
        for earlier, earlier_content in self._contents.items():
            with contextlib.suppress(GitError):  # a file that git cannot read equals no other
                same_settings = self._significant(content) == self._significant(earlier_content)
                if same_settings and mode_of(version) == mode_of(earlier):
                    self._counts_as[version] = earlier
                    return
        self.remember(version, content)

    def _significant(self, content: bytes) -> list[Setting]:
        return [
            (key, value)
            for key, value in parse_settings(content, self._environ)
            if not (is_harmless(key, value) or _is_from_gitmodules(key, value, self._gitmodules))
        ]
