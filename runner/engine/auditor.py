"""Checking that nodes write only within their scopes.

The workspace is scanned each time that a node finishes. What changed since the last scan is attributed to
every node that was running in between, and judged against the union of their scopes.
"""

import asyncio
import os
import threading
import time
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from msgspec import Struct

from runner.audit.changes import Difference, Snapshot, tree_digest
from runner.audit.drift import Drift
from runner.audit.ledger import Ledger, has_baseline, store_name
from runner.audit.originals import Originals
from runner.audit.restore import Restoration
from runner.audit.scanner import Incomplete, Watch
from runner.audit.tracker import Scan, Tracker
from runner.audit.written_secrets import FindSecrets
from runner.engine.ignored_guard import Activity, IgnoredGuard
from runner.engine.recorder import Recorder
from runner.git.command import GitError
from runner.model import events as ev
from runner.model.cancellation import run_to_completion
from runner.model.errors import Refused
from runner.model.globs import Scope, is_git_metadata
from runner.model.state import State
from runner.model.text import counted, decode_escaped, listing
from runner.store.home import Home
from runner.terminal.process_tree import MARKER
from runner.trees.worktree import project_of


class _Audit(Struct):
    nodes: list[str]
    scan: Scan | None = None  # None if it could not be completed
    changes: list[Difference] = []
    outside: list[Difference] = []
    rewritten: set[str] = set()
    error: str | None = None


class Auditor:
    def __init__(
        self,
        recorder: Recorder,
        watch: Watch,
        workspace: Path,
        environ: Mapping[str, str],
        home: Home,
        allowance: int,
        secret_variables: Iterable[str],
        temporary: Path,
    ) -> None:
        """`allowance` is how many bytes of files may be copied for a later restore.

        `secret_variables` are the names of the variables that hold secrets.
        """
        self._recorder, self.watch, self._home, self._environ = recorder, watch, home, environ
        self._roots = [Path(os.path.realpath(workspace / root)) for root in watch.roots]
        self._secret_variables = secret_variables
        new_store = None
        if not has_baseline(recorder.state):
            new_store = store_name(project_of(workspace, home), environ)
        ledger = Ledger(home.path, home.private(recorder.run_id))
        self._tracker = Tracker(ledger, workspace, watch, environ, allowance, new_store)
        self._guard: IgnoredGuard | None = None  # a private worktree has only copies of the user's files
        if not workspace.is_relative_to(home.worktrees):
            self._guard = IgnoredGuard(self._tracker.scanner, home.path, temporary, recorder.run_id)
        self._last_accepted_at = time.time()
        self._unaudited: dict[str, Scope] = {}  # nodes that were running at some time since the last scan
        self._running: set[str] = set()
        self._restorable: set[str] = set()  # nodes whose forbidden writes are put back
        self._scan_lock = asyncio.Lock()
        self._guard_lock = asyncio.Lock()
        self._has_head_moved = False  # since the last time that no node was running
        self._scan_seconds = 0.0  # that the last one took
        self._digested: tuple[Snapshot, str] | None = None
        self._none_running = asyncio.Event()
        self._may_start = asyncio.Event()
        self._may_start.set()

    @property
    def commit(self) -> str | None:
        return self._tracker.scanner.commit

    async def begin(self) -> None:
        """Record the baseline, unless the run has one."""
        recorder, tracker = self._recorder, self._tracker
        if has_baseline(recorder.state):
            return
        try:
            await asyncio.to_thread(tracker.begin)
        except Incomplete as error:
            recorder.record(ev.TreeRecorded(0, None, str(error)))
            return
        tracker.secrets.note_variables(self._secret_variables)
        recorder.record(ev.TreeRecorded(len(tracker.snapshot), self.commit))
        if tracker.scanner.lacks_git:
            recorder.warn(
                "git is not installed, so the audit does not watch git's own files, "
                "nor tracked files that an ignore rule matches"
            )
        if left_out := tracker.originals.left_out:
            recorder.warn(
                f"{counted(len(left_out), 'file')} did not fit in `restoreMaxBytes`, and cannot be "
                f"restored or undone: {listing(left_out, 5)}"
            )

    async def catch_up(self) -> Drift:
        """Before a resume: see the workspace as it is now. Refuses while a forbidden write is still there."""
        recorder = self._recorder
        if not has_baseline(recorder.state):
            return Drift()
        # A secret may have a new value by now, while the old one is still in a file that a role wrote.
        recorder.masker.add(self._tracker.secrets.values())
        try:
            drift = await asyncio.to_thread(
                self._tracker.catch_up, recorder.state, recorder.folder.last_beat()
            )
        except Incomplete as error:
            raise Refused(f"the workspace cannot be audited: {error}") from error
        if drift.unreverted:
            raise Refused(
                "a role that failed or was interrupted was not allowed to write these, and they differ from "
                f"before it: {listing(drift.unreverted)}. Put them back as they were, or start a new run. "
                f"To take back all that the run changed: runner undo {recorder.run_id}"
            )
        return drift

    def file_drift(self, drift: Drift) -> tuple[str | None, str | None]:
        """Store what `catch_up` found. Returns the ledger's names for the run's changes and for others."""
        if not has_baseline(self._recorder.state):
            return None, None
        self._tracker.secrets.note_variables(self._secret_variables)
        return self._tracker.accept_drift(drift, self._find_secrets)

    @asynccontextmanager
    async def watching(
        self, node: str, scope: Scope, activity: Activity, undo: bool = False
    ) -> AsyncIterator[None]:
        """Audit all that happens inside, also when it is cancelled. `undo` puts forbidden writes back."""
        while not self._may_start.is_set():
            await self._may_start.wait()
        self._recorder.record(ev.AuditOpened(node, scope.writes))
        self._unaudited[node] = scope
        self._running.add(node)
        self._none_running.clear()
        if undo:
            self._restorable.add(node)
        else:
            self._restorable.discard(node)
        try:
            await run_to_completion(
                self._guard_ignored_files(node, activity if scope.read_only else Activity.WRITES)
            )
            yield
        finally:
            self._running.remove(node)
            if not self._running:
                self._none_running.set()
            await run_to_completion(self._audit_after(node))

    def record_no_writes(self, node: str, scope: Scope) -> None:
        """For a node that cannot write, in place of a scan. Anyone else's edit shows in the next one."""
        self._recorder.record(ev.AuditOpened(node, scope.writes))
        self._recorder.record(ev.Audited((node,), closed=(node,)))

    def watches(self, name: str) -> bool:
        """Whether the last scan saw this file, which is not one of git's own."""
        return name in self._tracker.snapshot and not is_git_metadata(name)

    def created_files(self) -> set[str]:
        """Those that the run made and the last scan saw."""
        return set(filter(self.watches, self._tracker.ledger.created_files(self._recorder.state)))

    def snapshots_since(self, earlier: State) -> tuple[Snapshot, Snapshot, Originals]:
        """The workspace at an earlier point of the run and at the last scan, with the files' content."""
        return self._tracker.ledger.checkpoint(earlier), self._tracker.snapshot, self._tracker.originals

    def digest(self) -> str:
        snapshot = self._tracker.snapshot
        if self._digested is None or self._digested[0] != snapshot:
            self._digested = snapshot, tree_digest(snapshot)
        return self._digested[1]

    async def diff(self) -> str:
        """From the baseline to the last scan, with secrets masked."""
        stop = threading.Event()
        try:
            patch = await asyncio.to_thread(self._tracker.diff, self._recorder.masker or None, stop)
        finally:
            stop.set()  # cancelling the wait does not end the thread
        return decode_escaped(patch)

    @property
    def _find_secrets(self) -> FindSecrets | None:
        masker = self._recorder.masker
        return masker.spans if masker else None

    async def _guard_ignored_files(self, node: str, activity: Activity) -> None:
        if self._guard and activity:
            async with self._guard_lock:
                try:
                    await asyncio.to_thread(self._guard.begin, node, activity)
                except GitError as error:
                    self._recorder.warn(f"The files that git ignores could not be saved: {error}")

    async def _restore_ignored_files(self) -> None:
        if self._guard and not self._running:
            async with self._guard_lock:
                rescued = self._home.rescued / self._recorder.run_id
                for warning in await asyncio.to_thread(self._guard.end, rescued, self._has_head_moved):
                    self._recorder.warn(warning)
            self._has_head_moved = False

    async def _audit_after(self, node: str) -> None:
        if self._running:
            # If the others finish within the time of a scan, one scan serves them all.
            with suppress(TimeoutError):
                await asyncio.wait_for(self._none_running.wait(), self._scan_seconds)
        async with self._scan_lock:
            if node not in self._unaudited:
                return  # a scan that began after it had finished has covered it
            finished = self._unaudited.keys() - self._running
            audit = await self._audit()
            if (audit.outside or audit.error) and self._unaudited.keys() - finished:
                # This may be a temporary state of a node that is still running. Judge once all are done.
                self._may_start.clear()
                await self._none_running.wait()
                finished, earlier = set(self._unaudited), audit
                audit = await self._audit()
                audit.rewritten |= earlier.rewritten | _changed_back(earlier, audit)
            since = self._last_accepted_at
            await self._record(audit, finished)
            self._has_head_moved |= _moves_head(audit)
            if audit.outside and self._restorable.issuperset(audit.nodes):
                await self._restore(audit, since)
            await self._restore_ignored_files()
            for each in finished:
                del self._unaudited[each]
            self._may_start.set()

    async def _audit(self) -> _Audit:
        nodes, scopes = list(self._unaudited), list(self._unaudited.values())
        try:
            scan = await asyncio.to_thread(self._tracker.scan)
        except Incomplete as error:
            return _Audit(nodes, error=str(error))
        self._scan_seconds = time.time() - scan.began_at
        outside = [each for each in scan.changes if not any(scope.allows(each.path) for scope in scopes)]
        return _Audit(nodes, scan, scan.changes, outside, set(scan.rewritten))

    async def _accept(self, audit: _Audit) -> str | None:
        if audit.scan is None:
            return None
        self._last_accepted_at = audit.scan.began_at
        return await asyncio.to_thread(self._tracker.accept, audit.scan, self._find_secrets)

    async def _record(self, audit: _Audit, finished: set[str]) -> None:
        self._recorder.record(
            ev.Audited(
                tuple(audit.nodes),
                closed=tuple(sorted(finished)),
                added=tuple(each.path for each in audit.changes if not each.before),
                removed=tuple(each.path for each in audit.changes if not each.after),
                changed=tuple(each.path for each in audit.changes if each.before and each.after),
                rewritten=tuple(sorted(audit.rewritten)),
                outside=tuple(each.path for each in audit.outside),
                delta=await self._accept(audit),
                error=audit.error,
            )
        )

    async def _restore(self, audit: _Audit, since: float) -> None:
        damaged = [change for change in audit.outside if change.before]
        if why := self._why_not_to_restore(audit, since):
            self._recorder.warn(f"the changed files were not put back: {why}")
            result = Restoration(failed=dict.fromkeys((change.path for change in damaged), why))
        else:
            result = self._tracker.restore(damaged)
        self._recorder.record(
            ev.Restored(
                tuple(audit.nodes),
                restored=tuple(result.done),
                failed=tuple(result.failed),
                created=tuple(change.path for change in audit.outside if not change.before),
                saved=str(result.saved) if result.saved else None,
                delta=await self._accept(await self._audit()),
            )
        )

    def _why_not_to_restore(self, audit: _Audit, since: float) -> str | None:
        if _moves_head(audit):
            return (
                "HEAD has moved, as it does with a commit or a switch, and they may belong to the new commit"
            )
        # A pipeline that started this run as one of its steps is only waiting for it.
        parents = self._environ.get(MARKER, "")
        if others := [run for run in self._home.pipelines_in(self._roots, since) if run not in parents]:
            return f"the pipeline {listing(others)} was running in the workspace, and may have written them"
        return None


def _moves_head(audit: _Audit) -> bool:
    return any(each.path.endswith(".git/HEAD") and each.before and each.after for each in audit.changes)


def _changed_back(earlier: _Audit, later: _Audit) -> set[str]:
    """The files that were seen changed, and are as they were again."""
    return {each.path for each in earlier.changes if each.before} - {each.path for each in later.changes}
