"""Checks that the files on disk are those of HEAD, so that a verdict is about HEAD."""

import os
from collections.abc import Iterator
from pathlib import Path

from runner.change.working_tree import exclude_options, untracked_files
from runner.checks.hidden_edits import hidden_edits
from runner.checks.protocol import CLEAN, HIT, CheckContext, CheckResult
from runner.git.queries import is_top, top_of
from runner.git.repository import SUBMODULE_MODE, IndexEntry, Repository
from runner.model.globs import Globs
from runner.model.text import listing

# What people leave out of git with ignore rules of their own, and what no test reads.
_PERSONAL_FILES = (
    *(".idea", "*.iml", ".vscode", ".vs", ".zed", ".fleet", ".history", "*.code-workspace", "*.sublime-*"),
    *("*.sw[a-p]", "*~", "\\#*#", ".#*", ".dir-locals.el", "Session.vim", "tags", "TAGS", "*.orig", "*.bak"),
    *(".claude", "CLAUDE.local.md", ".codex", ".gemini", ".cursor", ".aider*", ".jj", ".worktrees"),
    *(".envrc", ".direnv", ".python-version", ".tool-versions", "mise.local.toml", "._*", "*.log"),
    *("htmlcov", "dist", "**/.husky/_"),
)
# A tool made the folder that holds one of these: a virtual environment, or a cache.
_GENERATED_FOLDER_MARKERS = ("pyvenv.cfg", "CACHEDIR.TAG")
# Only the project's own ignore rules count. A new .gitignore is listed even if it ignores itself.
_PROJECT_RULES = ("--exclude-per-directory=.gitignore", "--exclude=!.gitignore")
_MAX_FILES_SHOWN = 50
_WORKING_TREE = CheckResult(CLEAN, "The working tree is judged as it stands.\n")

_Problem = tuple[str, str]
"""A path, and how it differs from HEAD."""


def tree_is_clean(context: CheckContext) -> CheckResult:
    if context.working_tree:
        return _WORKING_TREE
    found: list[_Problem] = []
    for repository, entries in _with_submodules(context, context.repository):
        found += _edits(repository)
        found += _new_files(repository, context)
        found += _filled_submodule_folders(repository, entries)
    if not found:
        return CheckResult(CLEAN, "The files are those of HEAD.\n")
    fix = "commit or stash these files, or list them in the project's .gitignore."
    return _failure(found, "The tree is not clean, so a verdict would not be about HEAD", fix)


def no_hidden_edit(context: CheckContext) -> CheckResult:
    if context.working_tree:
        return _WORKING_TREE
    found: list[_Problem] = []
    for repository, entries in _with_submodules(context, context.repository):
        found += hidden_edits(repository, entries, context.scratch)
    if not found:
        return CheckResult(CLEAN, "No flag or setting of git hides an edit.\n")
    fix = "commit these files, or restore them."
    return _failure(found, "Files differ from HEAD, although git status does not show it", fix)


def tracked_files_unchanged(context: CheckContext) -> CheckResult:
    if context.working_tree:
        return _WORKING_TREE
    repositories = _with_submodules(context, context.repository)
    found = [each for repository, _ in repositories for each in _edits(repository)]
    if not found:
        return CheckResult(CLEAN, "No tracked file has changed.\n")
    fix = "commit what the steps of isolate write, or install from the lock file."
    return _failure(found, "Installing changed tracked files", fix)


def _with_submodules(
    context: CheckContext, repository: Repository
) -> Iterator[tuple[Repository, list[IndexEntry]]]:
    """This repository and every submodule that is checked out, at any depth, each with its index."""
    entries = context.read_once(("index", repository.top), repository.index_entries)
    yield repository, entries
    for path in (entry.path for entry in entries if entry.mode == SUBMODULE_MODE):
        folder = repository.top / path
        if is_top(folder) and not folder.is_symlink():
            yield from _with_submodules(context, repository.nested(path))


def _failure(found: list[_Problem], problem: str, fix: str) -> CheckResult:
    lines = [f"{path}: {how}" for path, how in found[:_MAX_FILES_SHOWN]]
    if len(found) > _MAX_FILES_SHOWN:
        lines.append(f"and {len(found) - _MAX_FILES_SHOWN} more")
    output = "\n".join([*lines, f"{problem}.", f"Fix: {fix}", ""])
    return CheckResult(HIT, output, f"{problem}: {listing((path for path, _ in found), 5)}")


def _edits(repository: Repository) -> Iterator[_Problem]:
    # `dirty` overrides every setting that ignores a submodule, and still reports one at another commit.
    options = ("--porcelain", "-z", "--no-renames", "--untracked-files=no", "--ignore-submodules=dirty")
    for record in repository.records("status", *options):
        yield repository.prefix + record[3:], "deleted" if "D" in record[:2] else "changed"


def _new_files(repository: Repository, context: CheckContext) -> Iterator[_Problem]:
    new = untracked_files(repository, [context.home], *_PROJECT_RULES)
    if not new:
        return
    shown_by_git = set(untracked_files(repository, [context.home], "--exclude-standard"))
    not_personal = set(
        untracked_files(repository, [context.home], *_PROJECT_RULES, *exclude_options(_PERSONAL_FILES))
    )
    markers = [path for path in new if os.path.basename(path) in (*_GENERATED_FOLDER_MARKERS, ".gitignore")]
    generated = tuple(
        {f"{os.path.dirname(path)}/" for path in markers if _is_generated(repository.top / path)}
    )
    ignored = Globs(context.ignore)
    # What git ignores in a private worktree, the runner has copied there as an installed file.
    is_private = context.environ.get("FORMATION_WORKTREE") == str(top_of(context.workspace))
    for path in new:
        file = repository.top / path
        if not file.is_relative_to(context.workspace) or _is_policy(file, context):
            continue
        if ignored and file.relative_to(context.workspace).as_posix() in ignored:
            continue
        if path in shown_by_git:
            yield repository.prefix + path, "untracked"
        elif path in not_personal and not path.startswith(generated) and not is_private:
            yield repository.prefix + path, "untracked, and ignored only by a rule that is not committed"


def _is_generated(file: Path) -> bool:
    return any(file.with_name(marker).exists() for marker in _GENERATED_FOLDER_MARKERS)


def _is_policy(file: Path, context: CheckContext) -> bool:
    """A policy can be tried before it is committed, since the gate records its digest."""
    if file in context.policy_files:
        return True
    return (
        file.suffix in (".yaml", ".yml", ".json")
        and file.is_file()
        and b"builtin:pull-request" in file.read_bytes()
    )


def _filled_submodule_folders(repository: Repository, entries: list[IndexEntry]) -> Iterator[_Problem]:
    """Git never looks into the folder of a submodule that is not checked out."""
    for entry in entries:
        if entry.mode == SUBMODULE_MODE:
            folder = repository.top / entry.path
            if folder.is_dir() and not is_top(folder) and any(folder.iterdir()):
                yield repository.prefix + entry.path, "holds files, but the submodule is not checked out"
