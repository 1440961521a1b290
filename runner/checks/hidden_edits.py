"""Edits to tracked files that `git status` has been told to overlook."""

import os
import stat
import tempfile
from collections.abc import Iterator
from pathlib import Path

from runner.git.repository import IndexEntry, Repository

_FALSE = ("false", "no", "off", "0", "")


def hidden_edits(repository: Repository, entries: list[IndexEntry], scratch: Path) -> list[tuple[str, str]]:
    """Each path, and what hides its edit. Files are read only if a flag or a setting could hide one."""
    settings = _settings(repository)
    found = [
        *_hidden_by_the_index(repository, entries, settings, scratch),
        *_hidden_by_a_filter(repository, entries, settings),
        *_hidden_modes(repository, entries, settings),
    ]
    return [(repository.prefix + path, how) for path, how in found]


def _settings(repository: Repository) -> dict[str, str]:
    settings = {}
    for record in repository.records("config", "--list", "-z"):
        name, has_value, value = record.partition("\n")
        settings[name] = value if has_value else "true"
    return settings


def _is_on(settings: dict[str, str], name: str, default: bool) -> bool:
    return settings[name].lower() not in _FALSE if name in settings else default


def _hidden_by_the_index(
    repository: Repository, entries: list[IndexEntry], settings: dict[str, str], scratch: Path
) -> Iterator[tuple[str, str]]:
    flagged = {entry.path: entry.tag for entry in entries if entry.flagged}
    trusts_times = (
        not _is_on(settings, "core.trustctime", True)
        or settings.get("core.checkstat", "").lower() == "minimal"
    )
    if not flagged and not trusts_times:
        return
    sparse = _is_on(settings, "core.sparsecheckout", False)
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        # A fresh index has no flags and no file times, so git compares the content of every file.
        fresh = repository.with_variables({"GIT_INDEX_FILE": os.path.join(folder, "index")})
        plain = (
            "-c",
            "core.ignoreStat=false",
            "-c",
            "core.sparseCheckout=false",
            "-c",
            "core.splitIndex=false",
        )
        fresh.git(*plain, "read-tree", "HEAD")
        fresh.git(*plain, "update-index", "-q", "--refresh")
        records = fresh.records(*plain, "diff-files", "-z", "--name-status", "--ignore-submodules=dirty")
    for status, path in zip(records[::2], records[1::2], strict=True):
        if sparse and status == "D" and flagged.get(path) == "S":
            continue  # what a sparse checkout leaves out is no edit
        if path in flagged:
            yield path, "differs from HEAD, but is marked assume-unchanged or skip-worktree"
        else:
            yield path, "differs from HEAD, but core.trustctime or core.checkStat hides that"


def _hidden_by_a_filter(
    repository: Repository, entries: list[IndexEntry], settings: dict[str, str]
) -> Iterator[tuple[str, str]]:
    """A clean filter can drop lines before git compares a file. Git LFS drops none, so it is trusted."""
    filters = {
        name.removeprefix("filter.").rpartition(".")[0]
        for name, command in settings.items()
        if name.startswith("filter.")
        and name.endswith((".clean", ".process"))
        and not command.startswith("git-lfs ")
    }
    if not filters:
        return
    present = {entry.path: entry for entry in entries if entry.mode.startswith("100")}
    paths = os.fsencode("".join(f"{path}\0" for path in present))
    answers = repository.git("check-attr", "-z", "--stdin", "filter", stdin=paths).split("\0")[:-1]
    for path, name in zip(answers[::3], answers[2::3], strict=True):
        file = repository.top / path
        if name not in filters or not file.is_file():
            continue
        content, blob = os.fsdecode(file.read_bytes()), present[path].object_id
        if content == repository.git("cat-file", "blob", blob):
            continue
        if content != repository.git("cat-file", "--filters", f"--path={path}", blob):
            yield path, f"differs from a fresh checkout of HEAD, but the filter '{name}' hides that"


def _hidden_modes(
    repository: Repository, entries: list[IndexEntry], settings: dict[str, str]
) -> Iterator[tuple[str, str]]:
    if _is_on(settings, "core.filemode", True):
        return
    made_executable, has_plain_files = [], False
    for entry in entries:
        file = repository.top / entry.path
        if entry.mode == "100644" and file.is_file():
            if file.stat().st_mode & stat.S_IXUSR:
                made_executable.append(entry.path)
            else:
                has_plain_files = True
    # The setting is meant for file systems on which every file looks executable.
    if has_plain_files:
        for path in made_executable:
            yield path, "is executable here and not in HEAD, but core.fileMode hides that"
