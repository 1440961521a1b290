"""How a workspace differs from where a run left it, and who is answerable for that."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from runner.audit.changes import Change, Snapshot, alike, compare, digest_of
from runner.audit.ledger import Ledger
from runner.audit.originals import Originals
from runner.audit.scanner import Scanner
from runner.model import events as ev
from runner.model.state import Attempt, State

_BEAT_MARGIN = 0.3  # a little over the time between two of a live runner's heartbeats


@dataclass(frozen=True)
class Drift:
    own: tuple[Change, ...] = ()  # made, as far as times tell, by nodes that were never audited
    other: tuple[Change, ...] = ()
    changed: tuple[str, ...] = ()  # both, less forbidden writes that have been taken back
    unreverted: tuple[str, ...] = ()  # forbidden writes that still stand
    taken_back: frozenset[str] = frozenset()  # paths that the run changed, and that are as before it again


@dataclass(frozen=True)
class CurrentTree:
    """A workspace as it is now, with the copies of what it was."""

    scanner: Scanner
    snapshot: Snapshot
    originals: Originals

    def holds(self, name: str, version: str | None) -> bool:
        """A large file's version has its times in it, which putting it back cannot restore."""
        now = self.snapshot.get(name)
        if now == version or version is None or not alike(now, version):
            return now == version
        return self.originals.matches(digest_of(version), self.scanner.path_of(name))


def unaudited(state: State) -> list[Attempt]:
    """Those whose writes are in no record, because the runner died or the audit was incomplete."""
    return [each for each in state.current.values() if each.all(ev.AuditOpened) and not each.closing_audit]


def find_drift(ledger: Ledger, state: State, current: CurrentTree, last_beat: float) -> Drift:
    checkpoint, watch = ledger.checkpoint(state), current.scanner.watch
    changes, cut_off = compare(checkpoint, current.snapshot), unaudited(state)
    owed: dict[str, str | None] = {}
    for suspects, made in (*_forbidden_writes(ledger, state), (cut_off, changes)):
        scopes = [watch.scope(opened.writes) for each in suspects if (opened := each.last(ev.AuditOpened))]
        for change in made if scopes else ():
            if not any(scope.allows(change.path) for scope in scopes):
                owed.setdefault(change.path, change.before)  # as it was before the first of them

    own = set(_made_before(last_beat + _BEAT_MARGIN, changes, checkpoint, current.scanner) if cut_off else ())
    recorded = net_changes(ledger, state, Drift())
    return Drift(
        own=tuple(change for change in changes if change in own),
        other=tuple(change for change in changes if change not in own),
        changed=tuple(change.path for change in changes if change.path not in owed),
        unreverted=tuple(sorted(path for path, before in owed.items() if not current.holds(path, before))),
        taken_back=frozenset(each.path for each in recorded if current.holds(each.path, each.before)),
    )


def _forbidden_writes(ledger: Ledger, state: State) -> Iterator[tuple[list[Attempt], list[Change]]]:
    """In order, each audit that found a forbidden write by an attempt that no resume has replaced."""
    for audit in state.all(ev.Audited):
        if audit.outside:
            suspects = [each for each in state.current.values() if audit in each.all(ev.Audited)]
            yield suspects, ledger.changes(audit.delta)


def _made_before(
    time: float, changes: list[Change], checkpoint: Snapshot, scanner: Scanner
) -> Iterator[Change]:
    """Those that times prove to be. A commit leaves no time on HEAD, so it is never among them."""
    old_folders = {folder for name in checkpoint for folder in _folders_of(name)}
    for change in changes:
        # Moving a folder in changes its own time, and not that of the files in it.
        names = (change.path, *(each for each in _folders_of(change.path) if each not in old_folders))
        is_commit = f"/{change.path}".endswith("/.git/HEAD")
        if not is_commit and all(_touched_at(scanner.path_of(name)) <= time for name in names):
            yield change


def _folders_of(name: str) -> Iterator[str]:
    while name := name.rpartition("/")[0]:
        yield name


def _touched_at(path: Path) -> float:
    """Of a file that is gone: when the nearest folder above it last changed."""
    for candidate in (path, *path.parents):
        try:
            return candidate.lstat().st_ctime
        except OSError:
            continue
    return 0.0


def net_changes(ledger: Ledger, state: State, drift: Drift) -> list[Change]:
    """What the run itself changed. Where someone else edited a file in between, only what came after."""
    # A removal has no time of its own. In doubt it is the run's, since bringing a file back loses nothing.
    removed = [change for change in drift.other if change.after is None and unaudited(state)]
    net: dict[str, Change] = {}
    for by_run, changes in (*ledger.history(state), (True, [*drift.own, *removed])):
        for change in changes if by_run else ():
            earlier = net.get(change.path)
            unbroken = earlier and earlier.after == change.before
            net[change.path] = change._replace(before=earlier.before) if earlier and unbroken else change
    return [change for _, change in sorted(net.items()) if change.before != change.after]
