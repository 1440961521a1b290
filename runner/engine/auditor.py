"""Holding nodes to their write scopes.

The workspace is scanned each time that a node leaves. What changed since the last scan is laid to
every node that was at work in between, and judged against the union of their scopes.
"""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

from runner.audit.changes import Change, Snapshot, compare, tree_digest
from runner.audit.drift import CurrentTree, Drift, find_drift
from runner.audit.ledger import Ledger, has_baseline
from runner.audit.patch import unified_diff
from runner.audit.restore import Restorer
from runner.audit.scanner import Incomplete, Scanner, Watch
from runner.engine.recorder import Recorder
from runner.model import events as ev
from runner.model.errors import Refused
from runner.model.globs import Scope, is_git_metadata
from runner.model.text import counted, listing
from runner.model.waiting import run_to_completion
from runner.store.home import Home


@dataclass
class _Look:
    nodes: list[str]
    snapshot: Snapshot | None = None
    changes: list[Change] = field(default_factory=list)
    outside: list[Change] = field(default_factory=list)
    rewritten: list[str] = field(default_factory=list)
    error: str | None = None


def _put_back(earlier: _Look, later: _Look) -> list[str]:
    """The files that were seen changed, and are as they were again."""
    return list(
        {each.path for each in earlier.changes if each.before} - {each.path for each in later.changes}
    )


class Auditor:
    def __init__(
        self,
        recorder: Recorder,
        watch: Watch,
        workspace: Path,
        environ: Mapping[str, str],
        home: Home,
        allowance: int,
    ) -> None:
        """`allowance` is how many bytes of files may be copied for a later restore."""
        self._recorder, self.watch, self._allowance = recorder, watch, allowance
        self._ledger = Ledger(home.path, home.private(recorder.run_id))
        if has_baseline(recorder.state):
            self._originals = self._ledger.originals(self._ledger.store, allowance)
            self._scanner = self._ledger.scanner(workspace, environ, self._originals)
        else:
            self._originals = self._ledger.originals(self._ledger.store_of(workspace), allowance)
            self._scanner = Scanner(workspace, watch, environ, home.path, self._originals)
        self._snapshot: Snapshot = {}
        self._suspects: dict[str, Scope] = {}  # at work at some time since the last scan
        self._working: set[str] = set()
        self._undone: set[str] = set()  # nodes whose forbidden writes are put back
        self._turn = asyncio.Lock()
        self._idle = asyncio.Event()
        self._open = asyncio.Event()
        self._open.set()

    @property
    def commit(self) -> str | None:
        return self._scanner.commit

    async def begin(self) -> None:
        """Record the baseline, unless the run has one."""
        recorder = self._recorder
        if has_baseline(recorder.state):
            return
        try:
            self._snapshot = await self._scan()
        except Incomplete as error:
            recorder.record(ev.TreeRecorded(0, None, str(error)))
            return
        self._ledger.begin(self._scanner, self._snapshot)
        recorder.record(ev.TreeRecorded(len(self._snapshot), self.commit))
        if self._scanner.lacks_git:
            recorder.warn(
                "git is not installed, so the audit does not watch git's own files, "
                "nor tracked files that an ignore rule matches"
            )
        if left_out := self._originals.left_out:
            recorder.warn(
                f"{counted(len(left_out), 'file')} did not fit in `restoreMaxBytes`, and cannot be "
                f"restored or undone: {listing(left_out, 5)}"
            )
        self._originals.allowance = self._allowance  # as much again for what the run writes

    async def catch_up(self) -> Drift:
        """Before a resume: see the workspace as it is now. Refuses while a forbidden write stands."""
        if not has_baseline(self._recorder.state):
            return Drift()
        try:
            self._snapshot = await self._scan()
        except Incomplete as error:
            raise Refused(f"the workspace cannot be audited: {error}") from error
        self._originals.allowance = self._allowance
        current = CurrentTree(self._scanner, self._snapshot, self._originals)
        drift = find_drift(self._ledger, self._recorder.state, current, self._recorder.folder.last_beat())
        if drift.unreverted:
            raise Refused(
                "a role that failed or was interrupted was not allowed to write these, and they differ from "
                f"before it: {listing(drift.unreverted)}. Put them back as they were, or start a new run. "
                f"To take back all that the run changed: runner undo {self._recorder.run_id}"
            )
        return drift

    def file_drift(self, drift: Drift) -> tuple[str | None, str | None]:
        return self._ledger.put(drift.own), self._ledger.put(drift.other)

    @asynccontextmanager
    async def watching(self, node: str, scope: Scope, undo: bool = False) -> AsyncIterator[None]:
        """Audit all that happens inside, also when it is cancelled."""
        while not self._open.is_set():
            await self._open.wait()
        self._recorder.record(ev.AuditOpened(node, scope.writes))
        self._suspects[node] = scope
        self._working.add(node)
        self._idle.clear()
        self._undone = self._undone | {node} if undo else self._undone - {node}
        try:
            yield
        finally:
            self._working.remove(node)
            if not self._working:
                self._idle.set()
            await run_to_completion(self._settle(node))

    def watches(self, name: str) -> bool:
        """Whether the last scan saw this file. Git's own files do not count."""
        return name in self._snapshot and not is_git_metadata(name)

    def digest(self) -> str:
        return tree_digest(self._snapshot)

    async def diff(self) -> str:
        """From the baseline to the last scan."""
        changes = compare(self._ledger.baseline(), self._snapshot)
        return await asyncio.to_thread("".join, unified_diff(changes, self._originals))

    async def _settle(self, node: str) -> None:
        async with self._turn:
            if node not in self._suspects:
                return  # a scan that began after it had left has covered it
            left = self._suspects.keys() - self._working
            look = await self._look()
            if (look.outside or look.error) and self._suspects.keys() - left:
                # This may be the passing state of a node that is still at work. Judge once all are done.
                self._open.clear()
                await self._idle.wait()
                left, glimpse, look = set(self._suspects), look, await self._look()
                look.rewritten += glimpse.rewritten + _put_back(glimpse, look)
            self._commit(look, left)
            if look.outside and self._undone.issuperset(look.nodes):
                await self._restore(look)
            for each in left:
                del self._suspects[each]
            self._open.set()

    async def _look(self) -> _Look:
        suspects = dict(self._suspects)
        try:
            snapshot = await self._scan()
        except Incomplete as error:
            return _Look(list(suspects), error=str(error))
        changes = compare(self._snapshot, snapshot)
        outside = [
            each for each in changes if not any(scope.allows(each.path) for scope in suspects.values())
        ]
        return _Look(list(suspects), snapshot, changes, outside, self._scanner.versions.rewritten)

    def _commit(self, look: _Look, left: set[str]) -> None:
        self._recorder.record(
            ev.Audited(
                tuple(look.nodes),
                closed=tuple(sorted(left)),
                added=tuple(each.path for each in look.changes if not each.before),
                removed=tuple(each.path for each in look.changes if not each.after),
                changed=tuple(each.path for each in look.changes if each.before and each.after),
                rewritten=tuple(sorted(set(look.rewritten))),
                outside=tuple(each.path for each in look.outside),
                delta=self._ledger.put(look.changes),
                error=look.error,
            )
        )
        if look.snapshot is not None:
            self._snapshot = look.snapshot

    async def _restore(self, look: _Look) -> None:
        recorder = self._recorder
        restorer = Restorer(self._scanner, self._originals, self._ledger.new_backup_dir(), clear_way=True)
        result = restorer.revert(change for change in look.outside if change.before)
        after = await self._look()
        self._snapshot = self._snapshot if after.snapshot is None else after.snapshot
        recorder.record(
            ev.Restored(
                tuple(look.nodes),
                restored=tuple(result.done),
                failed=tuple(result.failed),
                created=tuple(change.path for change in look.outside if not change.before),
                saved=str(result.saved) if result.saved else None,
                delta=self._ledger.put(after.changes),
            )
        )

    async def _scan(self) -> Snapshot:
        try:
            return await asyncio.to_thread(self._scanner.scan)
        finally:
            self._originals.flush()
