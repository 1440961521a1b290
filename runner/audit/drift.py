"""How a workspace differs from where a run left it, and who made each difference."""

import contextlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec import Struct

from runner.audit.changes import Difference, Snapshot, compare, digest_of, folders_above, same_but_for_times
from runner.audit.file_times import touched_at
from runner.audit.folder_history import FolderHistory, modes_of
from runner.audit.ledger import Ledger
from runner.audit.originals import Originals
from runner.audit.scanner import Scanner
from runner.git.command import GitError, git
from runner.model import events as ev
from runner.model.state import Attempt, State

_BEAT_MARGIN = 0.3  # a little over the time between two of a live runner's heartbeats


class Drift(Struct, frozen=True):
    own: tuple[Difference, ...] = ()  # made, as far as times tell, by nodes that were never audited
    other: tuple[Difference, ...] = ()
    changed: tuple[str, ...] = ()  # both, less forbidden writes that have been taken back
    unreverted: tuple[str, ...] = ()  # forbidden writes that are still there
    taken_back: frozenset[str] = frozenset()  # paths that the run changed, and that are as before it again
    # Removals among `other` that such a node may have made. A removal leaves no time of its own.
    maybe_own: tuple[Difference, ...] = ()


class CurrentTree(Struct, frozen=True):
    """A workspace as it is now, with the copies of what it was."""

    scanner: Scanner
    snapshot: Snapshot
    originals: Originals

    def holds(self, name: str, version: str | None) -> bool:
        now = self.snapshot.get(name)
        if now == version:
            return True
        if version is None or not same_but_for_times(now, version):
            return False
        # A large file's version has its times in it, which putting it back cannot restore.
        return self.originals.matches(digest_of(version), self.scanner.path_of(name))


def unaudited(state: State) -> list[Attempt]:
    """The attempts whose writes are in no record, because the runner died or the audit was incomplete."""
    return [each for each in state.current.values() if each.all(ev.AuditOpened) and not each.closing_audit]


def find_drift(ledger: Ledger, state: State, current: CurrentTree, last_beat: float) -> Drift:
    checkpoint = ledger.checkpoint(state)
    changes = compare(checkpoint, current.snapshot)
    forbidden = _versions_before_forbidden_writes(ledger, state, changes)
    own: set[Difference] = set()
    maybe_own = []
    if unaudited(state):
        own = set(_made_before(last_beat + _BEAT_MARGIN, changes, checkpoint, current.scanner))
        by_git = {name for move in head_moves(changes) for name in files_between(move, current.scanner)}
        removals = (change for change in changes if change.after is None and change not in own)
        maybe_own = [change for change in removals if change.path not in by_git]
    recorded = net_changes(ledger, state, Drift())
    return Drift(
        own=tuple(change for change in changes if change in own),
        other=tuple(change for change in changes if change not in own),
        changed=tuple(change.path for change in changes if change.path not in forbidden),
        unreverted=tuple(sorted(name for name in forbidden if not current.holds(name, forbidden[name]))),
        taken_back=frozenset(each.path for each in recorded if current.holds(each.path, each.before)),
        maybe_own=tuple(maybe_own),
    )


def update_folders(folders: FolderHistory, state: State, scanner: Scanner, last_beat: float) -> None:
    """Add what happened to folders since the run's last scan. Only a node that was never audited did any."""
    was_cut_off = bool(unaudited(state))

    def made_by_run(name: str) -> bool:
        return was_cut_off and touched_at(scanner.path_of(name)) <= last_beat + _BEAT_MARGIN

    folders.update(modes_of(scanner.folders), made_by_run)


def net_changes(ledger: Ledger, state: State, drift: Drift) -> list[Difference]:
    """What the run itself changed. Where someone else edited a file in between, only what came after."""
    recorded = [change for each in ledger.history(state) if each.by_run for change in each.changes]
    net: dict[str, Difference] = {}
    # A doubtful removal counts as the run's, since bringing a file back loses nothing.
    for change in (*recorded, *drift.own, *drift.maybe_own):
        earlier = net.get(change.path)
        if earlier and earlier.after == change.before:
            change = change._replace(before=earlier.before)
        net[change.path] = change
    return [change for _, change in sorted(net.items()) if change.before != change.after]


class HeadMove(Struct, frozen=True):
    prefix: str  # of the names in its repository
    old: str
    new: str


def head_moves(changes: Iterable[Difference]) -> Iterator[HeadMove]:
    for name, before, after in changes:
        if _is_head(name) and before and after and digest_of(before) and digest_of(after):
            yield HeadMove(name.removesuffix(".git/HEAD"), digest_of(before), digest_of(after))


def files_between(move: HeadMove, scanner: Scanner) -> Iterator[str]:
    """The files that differ between the two commits, which git rewrites when it switches between them."""
    top = scanner.workspace / move.prefix
    with contextlib.suppress(GitError):
        listed = git(top, scanner.environ, "diff-tree", "-r", "-z", "--name-only", move.old, move.new, "--")
        yield from (scanner.name_of(Path(top, name)) for name in listed.split("\0")[:-1])


def _versions_before_forbidden_writes(
    ledger: Ledger, state: State, unrecorded: list[Difference]
) -> dict[str, str | None]:
    """Each path that was written without the right to, by an attempt that no resume has replaced."""
    suspicious = []
    for audit in state.all(ev.Audited):
        if audit.outside:
            writers = [each for each in state.current.values() if audit in each.all(ev.Audited)]
            suspicious.append((writers, ledger.changes(audit.delta)))
    suspicious.append((unaudited(state), unrecorded))
    versions: dict[str, str | None] = {}
    watch = ledger.watch
    for writers, changes in suspicious:
        scopes = [watch.scope(opened.writes) for each in writers if (opened := each.last(ev.AuditOpened))]
        for change in changes:
            if scopes and not any(scope.allows(change.path) for scope in scopes):
                versions.setdefault(change.path, change.before)
    return versions


def _made_before(
    time: float, changes: list[Difference], checkpoint: Snapshot, scanner: Scanner
) -> Iterator[Difference]:
    """The changes that file times prove to be older. A commit leaves no time on HEAD, so it is never one."""
    old_folders = {folder for name in checkpoint for folder in folders_above(name)}
    for change in changes:
        # Moving a folder in changes its own time, and not that of the files in it.
        names = (change.path, *(each for each in folders_above(change.path) if each not in old_folders))
        if not _is_head(change.path) and all(touched_at(scanner.path_of(name)) <= time for name in names):
            yield change


def _is_head(name: str) -> bool:
    return f"/{name}".endswith("/.git/HEAD")
