"""How a workspace differs from where a run left it, and who is answerable for that."""

from dataclasses import dataclass
from pathlib import Path

from runner.audit.changes import Change, Snapshot, alike, compare
from runner.audit.ledger import Ledger
from runner.audit.scanner import Scanner
from runner.model import events as ev
from runner.model.state import Attempt, State

_BEAT_MARGIN = 0.3  # a little over the time between two of a live runner's heartbeats


@dataclass(frozen=True)
class Drift:
    own: tuple[Change, ...] = ()  # made, as far as times tell, by nodes that were never audited
    other: tuple[Change, ...] = ()
    changed: tuple[str, ...] = ()  # both, less forbidden writes that have been taken back
    unmended: tuple[str, ...] = ()  # forbidden writes that still stand


def find_drift(ledger: Ledger, state: State, scanner: Scanner, now: Snapshot, last_beat: float) -> Drift:
    def forbidden(attempts: list[Attempt], changes: list[Change]) -> list[Change]:
        scopes = [
            scanner.watch.scope(opened.writes) for each in attempts if (opened := each.last(ev.AuditOpened))
        ]
        return [change for change in changes if scopes and not any(s.allows(change.path) for s in scopes)]

    changes = compare(ledger.checkpoint(state), now)
    unaudited = [attempt for attempt in state.current.values() if _never_audited(attempt)]
    owed = {change.path: change.before for change in forbidden(unaudited, changes)}
    for audit in {
        audit: None for each in state.current.values() for audit in each.all(ev.Audited) if audit.outside
    }:
        suspects = [state.current[node] for node in audit.nodes if node in state.current]
        owed |= {change.path: change.before for change in forbidden(suspects, ledger.changes(audit.delta))}

    def by_run(change: Change) -> bool:
        path = scanner.elsewhere.get(change.path, scanner.workspace / change.path)
        return bool(unaudited) and _touched_at(path) <= last_beat + _BEAT_MARGIN

    own = {change for change in changes if by_run(change)}
    return Drift(
        own=tuple(change for change in changes if change in own),
        other=tuple(change for change in changes if change not in own),
        changed=tuple(change.path for change in changes if change.path not in owed),
        unmended=tuple(sorted(path for path, before in owed.items() if not alike(now.get(path), before))),
    )


def _never_audited(attempt: Attempt) -> bool:
    return attempt.last(ev.AuditOpened) is not None and attempt.closing_audit is None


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
    net: dict[str, Change] = {}
    for by_run, changes in (*ledger.history(state), (True, list(drift.own))):
        for change in changes if by_run else ():
            earlier = net.get(change.path)
            unbroken = earlier and alike(earlier.after, change.before)
            net[change.path] = change._replace(before=earlier.before) if earlier and unbroken else change
    return [change for _, change in sorted(net.items()) if not alike(change.before, change.after)]
