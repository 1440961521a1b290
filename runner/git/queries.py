"""Questions about a repository that several parts of the runner ask."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from runner.git.command import GitError, ask_git, git


class AmbiguousRef(GitError):
    pass


def is_top(directory: Path) -> bool:
    """Whether a working tree starts here. A stray empty `.git` folder does not make one."""
    return os.path.isfile(directory / ".git") or os.path.isfile(directory / ".git" / "HEAD")


def top_of(directory: Path) -> Path:
    """The top of its working tree, or else itself."""
    return next(filter(is_top, (directory, *directory.parents)), directory)


def common_folder(top: Path, environ: Mapping[str, str]) -> Path:
    """Where the configuration and hooks are. Worktrees and submodules keep them outside their tree."""
    folder = git(top, environ, "rev-parse", "--git-common-dir").removesuffix("\n")
    return (top / folder).resolve()


def project_top(workspace: Path, environ: Mapping[str, str]) -> Path:
    """The repository's top, unless the workspace merely lies inside a repository that tracks none of it."""
    top = top_of(workspace)
    if top == workspace or ask_git(workspace, environ, "ls-files"):
        return top
    return workspace


def main_working_tree(directory: Path, environ: Mapping[str, str]) -> Path:
    """The same for all folders and linked worktrees of a repository. Outside of one, the folder itself."""
    top = project_top(directory, environ)
    if not (top / ".git").is_file():
        return top
    folders = ask_git(top, environ, "rev-parse", "--git-dir", "--git-common-dir").split("\n")
    own, common = (top / folders[0]).resolve(), (top / folders[-1]).resolve()
    if own == common:
        return top  # a submodule
    return common.parent if common.name == ".git" else common


def users_excludes(top: Path, environ: Mapping[str, str]) -> Path:
    named = git(top, environ, "config", "--path", "core.excludesFile", absent=1).removesuffix("\n")
    settings = environ.get("XDG_CONFIG_HOME") or os.path.join(environ.get("HOME", "/"), ".config")
    return top / named if named else Path(settings, "git", "ignore")


def head_commit(top: Path, environ: Mapping[str, str]) -> str | None:
    return git(top, environ, "rev-parse", "--quiet", "--verify", "HEAD", absent=1).strip() or None


def checked_out_branch(directory: Path, environ: Mapping[str, str]) -> str | None:
    return ask_git(directory, environ, "symbolic-ref", "--quiet", "HEAD").removeprefix("refs/heads/") or None


def contains(revision: str, commit: str, directory: Path, environ: Mapping[str, str]) -> bool:
    """Whether the commit with this full id is in the revision's history."""
    return ask_git(directory, environ, "merge-base", "--end-of-options", revision, commit) == commit


def tracked_files(directory: Path, environ: Mapping[str, str]) -> list[str]:
    return git(directory, environ, "ls-files", "-z").split("\0")[:-1]


def unambiguous(revision: str, directory: Path, environ: Mapping[str, str]) -> str:
    """`revision`, written so that git has no choice about what it names.

    Git prefers a tag to a branch of the same name, and to a commit with that short id. So whoever
    may push a tag could choose the base. Here the branch wins, and any other tie raises AmbiguousRef.
    """
    name = re.split(r"[~^:]|@\{", revision, maxsplit=1)[0]
    is_full_id = re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", name)  # git prefers the object to any ref
    if is_full_id or name in ("", "@", "HEAD") or name.startswith("refs/"):
        return revision
    branches = [f"refs/heads/{name}", f"refs/remotes/{name}", f"refs/remotes/{name}/HEAD"]
    candidates = [f"refs/{name}", f"refs/tags/{name}", *branches]
    listed = git(directory, environ, "for-each-ref", "--format=%(refname) %(objectname)", *candidates)
    existing = dict(line.split(" ") for line in listed.split("\n")[:-1])
    meanings = {ref: existing[ref] for ref in candidates if ref in existing}
    if any(branch in meanings for branch in branches):
        meanings = {branch: meanings[branch] for branch in branches if branch in meanings}
    if meanings and re.fullmatch(r"[0-9a-fA-F]{4,}", name):
        objects = git(directory, environ, "rev-parse", f"--disambiguate={name}").split()
        meanings |= {object_id: object_id for object_id in objects}
    if len(set(meanings.values())) > 1:
        raise AmbiguousRef(f"'{name}' is ambiguous. Name one of these instead: {', '.join(meanings)}")
    return next(iter(meanings), name) + revision.removeprefix(name)


def resolve_commit(revision: str, directory: Path, environ: Mapping[str, str]) -> str | None:
    """The id of the commit that a user's `revision` names, if there is one. Raises AmbiguousRef."""
    exact = unambiguous(revision, directory, environ) + "^{commit}"
    answer = git(directory, environ, "rev-parse", "--quiet", "--verify", "--end-of-options", exact, absent=1)
    # For a range such as `a..b`, git prints its ends although it fails.
    return answer.strip() if re.fullmatch(r"[0-9a-f]+\n", answer) else None


def keeping_submodules(top: Path, environ: Mapping[str, str]) -> dict[str, str]:
    """Variables with which `git submodule update` skips each submodule that is not at its recorded commit."""
    if not (top / ".gitmodules").exists():
        return {}
    script = 'test "$(git rev-parse HEAD)" = "$sha1" || printf "%s\\0" "$name"'
    moved = git(top, environ, "submodule", "--quiet", "foreach", "--recursive", script).split("\0")[:-1]
    first, variables = int(environ.get("GIT_CONFIG_COUNT") or 0), {}
    for number, name in enumerate(moved, first):
        variables[f"GIT_CONFIG_KEY_{number}"] = f"submodule.{name}.update"
        variables[f"GIT_CONFIG_VALUE_{number}"] = "none"
        variables["GIT_CONFIG_COUNT"] = str(number + 1)
    return variables
