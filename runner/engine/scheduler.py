"""Takes the nodes of a plan in order, overlapping only those marked `parallel`."""

import asyncio
import bisect
from collections import Counter, defaultdict

from runner.engine.context import RunContext
from runner.engine.procedure import Procedure
from runner.model.cancellation import run_to_completion
from runner.model.events import NodeEnded, NodeStarted
from runner.model.plan import Node
from runner.model.status import Outcome
from runner.terminal.suspension import suspending_together


class Scheduler:
    """A node that the journal has an outcome for is not run again, so a new run and a resume work alike."""

    def __init__(self, procedure: Procedure, run: RunContext) -> None:
        self._procedure, self._plan = procedure, procedure.plan
        self._run, self._recorder = run, run.recorder
        self._position = {node.id: number for number, node in enumerate(self._plan.nodes)}
        self._awaited = {node.id: len(node.after) for node in self._plan.nodes}
        self._successors: dict[str, list[str]] = defaultdict(list)
        for before, after in self._plan.edges:
            self._successors[before].append(after)
        self._ready = [self._position[node] for node, count in self._awaited.items() if not count]
        self._running: dict[asyncio.Task[None], Node] = {}
        self._holders: dict[str, set[str]] = defaultdict(set)
        self._unended = Counter(slot for node in self._plan.nodes for slot in node.slots)
        run.recorder.on_halt = self._cancel

    async def run(self) -> None:
        try:
            with suspending_together(self._run.processes.supervisor.processes):
                while self._ready or self._running:
                    if not self._advance():
                        await self._collect()
        finally:
            if self._running:  # only after a fault
                self._cancel(clean_up_too=True)
                await run_to_completion(asyncio.wait(self._running))

    def _advance(self) -> bool:
        """Settle or start the first ready node that allows it."""
        for position in self._ready:
            node = self._plan.nodes[position]
            if self._settle(node):
                self._ready.remove(position)
                self._release(node)
                return True
            if self._has_room(node):
                self._ready.remove(position)
                for slot in node.slots:
                    self._holders[slot.pool].add(slot.holder)
                self._running[asyncio.create_task(self._perform(node))] = node
                return True
        return False

    def _settle(self, node: Node) -> bool:
        """Whether the node needs no running."""
        recorder = self._recorder
        if recorder.state.outcome(node.id) or (recorder.halted and not node.always):
            return True
        outcome = Outcome.BLOCKED if self._is_blocked(node) else self._procedure.skip_outcome(node, self._run)
        if outcome:
            recorder.record(NodeEnded(node.id, outcome))
        return outcome is not None

    def _is_blocked(self, node: Node) -> bool:
        state = self._recorder.state
        return not node.always and any(
            state.outcome(before) is Outcome.BLOCKED
            or (state.outcome(before) is Outcome.FAILED and state.nodes[before].critical)
            for before in node.after
        )

    def _has_room(self, node: Node) -> bool:
        if self._running and not all(each.parallel for each in (node, *self._running.values())):
            return False
        return all(
            slot.holder in self._holders[slot.pool]
            or len(self._holders[slot.pool]) < self._plan.pools[slot.pool]
            for slot in node.slots
        )

    async def _perform(self, node: Node) -> None:
        self._recorder.record(NodeStarted(node.id))
        try:
            outcome = await self._procedure.perform(node, self._run)
        except asyncio.CancelledError:
            outcome = Outcome.STOPPED
        self._recorder.record(NodeEnded(node.id, outcome))

    async def _collect(self) -> None:
        done, _ = await asyncio.wait(self._running, return_when=asyncio.FIRST_COMPLETED)
        for task in done:
            self._release(self._running.pop(task))
            if not task.cancelled():
                task.result()

    def _release(self, node: Node) -> None:
        for slot in node.slots:
            self._unended[slot] -= 1
            if not self._unended[slot]:
                self._holders[slot.pool].discard(slot.holder)
        for after in self._successors[node.id]:
            self._awaited[after] -= 1
            if not self._awaited[after]:
                bisect.insort(self._ready, self._position[after])

    def _cancel(self, clean_up_too: bool) -> None:
        for task, node in self._running.items():
            if (clean_up_too or not node.always) and not task.cancelling():
                task.cancel()
