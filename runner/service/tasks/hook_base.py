"""The files as they would be without a session's work: those of its start, with what others have committed.

A commit counts as another's only on evidence: it was there at the start, or it was fetched and not made here.
"""

import os
import re
from collections.abc import Iterable

from runner.git.command import ask_git
from runner.git.queries import checked_out_branch, contains
from runner.git.repository import Repository
from runner.service.tasks.hook_session import Start
from runner.trees.snapshots import merge_trees, snapshot, tree_of

# As the reflog words it. The words of a pull may include an address with a colon.
_MADE_HERE = re.compile(
    r"(commit|cherry-pick|revert|am)\b"
    r"|.*\((pick|reword|edit|squash|fixup|continue|merge)\):|.*: Merge made"
)
_FETCHED = re.compile(r"(pull|fetch)\b")


def session_base(start: Start, head: str, repository: Repository) -> str:
    """A commit to judge the working tree against. Raises GitError."""
    if head == start.head:
        return start.files
    known = {start.head, *start.tips.values()}
    parents = _new_commits(repository, head, known)
    made_here, fetched = _origins(repository)
    own = made_here.intersection(parents) | _new_commits(repository, head, known | fetched).keys()
    own -= _copies_of_fetched(repository, head, own, made_here, fetched)

    built_on_own: dict[str, list[str]] = {}  # the session's commits, and those that follow them
    for commit, its_parents in parents.items():
        if commit in own or any(each in built_on_own for each in its_parents):
            built_on_own[commit] = its_parents
    below = [each for its in built_on_own.values() for each in its if each not in built_on_own]

    joined = [_starting_commit(start, head, known, repository)]
    tree = tree_of(repository, start.files)
    if joined[0] != start.head:  # uncommitted work goes along to another branch
        tree = merge_trees(repository, start.head, joined[0], start.files, prefer="ours")
    for commit in dict.fromkeys(below if built_on_own else [head]):
        fork = repository.git("merge-base", commit, *joined, absent=1).strip()
        if fork and fork != commit:
            tree = merge_trees(repository, fork, tree, commit, prefer="theirs")
            joined.append(commit)
    for commit, its_parents in built_on_own.items():
        if commit not in own and len(its_parents) == 1:
            # Its side of a conflict may hold the session's own lines, which must stay in the change.
            tree = merge_trees(repository, its_parents[0], tree, commit, prefer="ours")

    if tree == tree_of(repository, joined[-1]) and _contains(repository, head, joined[-1]):
        return joined[-1]
    return snapshot(repository, tree, joined)


def _new_commits(repository: Repository, head: str, without: Iterable[str]) -> dict[str, list[str]]:
    """Each with its parents, which come before it."""
    asked = "".join([f"{head}\n", *(f"^{each}\n" for each in without)])
    options = ("--parents", "--topo-order", "--reverse", "--ignore-missing", "--stdin")
    listed = repository.git("rev-list", *options, stdin=asked.encode())
    return {commit: parents for commit, *parents in map(str.split, listed.splitlines())}


def _origins(repository: Repository) -> tuple[set[str], set[str]]:
    """The commits that were made in this repository, and the tips that came from another."""
    made_here, fetched = set[str](), set[str]()
    log = repository.git("log", "--walk-reflogs", "--all", "--no-show-signature", "--format=%H %P%x09%gs")
    for line in filter(None, log.split("\n")):
        ids, _, action = line.partition("\t")
        commit, *parents = ids.split()
        if _MADE_HERE.match(action):
            made_here.add(commit)
            fetched.update(parents[1:] if _FETCHED.match(action) else ())
        elif _FETCHED.match(action) and "(finish)" not in action:
            fetched.add(commit)
    path = repository.top / repository.git("rev-parse", "--git-path", "FETCH_HEAD").removesuffix("\n")
    # Without a reflog, the session's own commit would look like another's once it was pushed and fetched.
    if log and path.is_file():
        fetched.update(re.findall(r"^[0-9a-f]+(?=\t)", os.fsdecode(path.read_bytes()), re.MULTILINE))
    return made_here, fetched


def _copies_of_fetched(
    repository: Repository, head: str, own: set[str], made_here: set[str], fetched: set[str]
) -> set[str]:
    """Those with the very patch and author's date of another's commit, as after a cherry-pick or a rebase."""
    if not (own and fetched):
        return set()

    def signatures(commits: Iterable[str], *options: str) -> dict[str, str]:
        asked = "".join(f"{each}\n" for each in commits).encode()
        command = ("rev-list", "--no-merges", "--format=%ae %at %s", "--ignore-missing", *options, "--stdin")
        return dict(re.findall(r"^commit (\w+)\n(.*)$", repository.git(*command, stdin=asked), re.MULTILINE))

    def patch_id(commit: str) -> str:
        patch = repository.git("diff-tree", "-p", "--root", commit)
        return repository.git("patch-id", "--stable", stdin=os.fsencode(patch)).partition(" ")[0]

    theirs = {key: each for each, key in signatures([*fetched, f"^{head}"]).items() if each not in made_here}
    ours = signatures(own, "--no-walk")
    return {each for each, key in ours.items() if key in theirs and patch_id(each) == patch_id(theirs[key])}


def _starting_commit(start: Start, head: str, known: set[str], repository: Repository) -> str:
    """Where the branch that is checked out now stood at the start. To leave a branch is not to undo it."""
    top, environ = repository.top, repository.environ
    branch = checked_out_branch(top, environ)
    if branch == start.branch:
        return start.head
    if branch:
        ref = f"refs/heads/{branch}"
        created_at = ask_git(top, environ, "rev-list", "--walk-reflogs", ref, "--").rpartition("\n")[2]
        if (earlier := start.tips.get(ref, created_at)) in known:
            return earlier
    if start.branch and not _contains(repository, f"refs/heads/{start.branch}", start.head):
        return start.head  # the session has rewritten the branch that it began on
    return ask_git(top, environ, "merge-base", start.head, head) or start.head


def _contains(repository: Repository, revision: str, commit: str) -> bool:
    return contains(revision, commit, repository.top, repository.environ)
