"""A run's state: a fold over its events, and nothing else."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, TypeVar

from runner.model import events as ev
from runner.model.budget import RUN, Budget, Usage
from runner.model.status import Outcome, Status

E = TypeVar("E", bound=ev.Event)


class History:
    """Events in order, found by type."""

    def __init__(self) -> None:
        self.events: list[ev.Event] = []
        self._by_type: dict[type, list[Any]] = defaultdict(list)

    def all(self, kind: type[E]) -> list[E]:
        return self._by_type.get(kind, [])

    def last(self, kind: type[E]) -> E | None:
        found = self.all(kind)
        return found[-1] if found else None

    def add(self, event: ev.Event) -> None:
        self.events.append(event)
        self._by_type[type(event)].append(event)


class Attempt(History):
    """One attempt at one node. A resume or a new round supersedes it with another."""

    def __init__(self, node: str) -> None:
        super().__init__()
        self.node = node
        self.outcome: Outcome | None = None
        self.superseded = False
        self.cut_off_at: float | None = None  # when the runner died during it

    @property
    def ran(self) -> bool:
        return bool(self.all(ev.NodeStarted))

    @property
    def seconds(self) -> float:
        return (self.cut_off_at or self.events[-1].at) - self.events[0].at

    @property
    def closing_audit(self) -> ev.Audited | None:
        """The complete scan that followed the attempt's last piece of work, if there was one."""
        for event in reversed(self.events):
            if isinstance(event, ev.AuditOpened):
                break
            if isinstance(event, ev.Audited) and self.node in event.closed and not event.error:
                return event
        return None

    @property
    def usage(self) -> Usage | None:
        reports = self.all(ev.UsageReported)
        return sum((report.usage for report in reports), Usage()) if reports else None


class State(History):
    def __init__(self, started: ev.RunStarted, later: Iterable[ev.Event] = ()) -> None:
        super().__init__()
        self.started = started
        self.nodes = {node.id: node for node in started.plan.nodes}
        self.commands = {command.index: command for node in started.plan.nodes for command in node.commands}
        self.status = Status.RUNNING
        self.ended: ev.RunEnded | None = None
        self.attempts: list[Attempt] = []
        self.current: dict[str, Attempt] = {}
        self._replaced: dict[str, Attempt] = {}
        self.budget: Budget = started.budget
        self.spent: dict[str, int] = {}  # by account; the whole run's is under RUN
        self.seal = ""  # the journal's running digest, which covers every event so far
        # The seal that the result files name. It cannot cover `Published`, which holds their digests.
        self.result_seal = ""
        self.seconds = 0.0  # of work: the time between an end and the next resume does not count
        self.last_active = started.at  # the moment up to which `seconds` counts
        self._is_active = True
        for event in (started, *later):
            self.add(event)

    def add(self, event: ev.Event) -> None:
        super().add(event)
        for attempt in self._concerned(event):
            attempt.add(event)
        self._count_time(event)
        match event:
            case ev.NodeEnded():
                self.current[event.node].outcome = event.outcome
            case ev.UsageReported():
                for account in {RUN, event.account or RUN}:
                    self.spent[account] = self.spent.get(account, 0) + event.usage.total
            case ev.BudgetSet():
                self.budget = event.budget
            case ev.Resumed():
                self.status, self.ended = Status.RUNNING, None
                self._supersede(event.superseded)
            case ev.Withdrawn():
                self._supersede(event.nodes)
            case ev.Superseded():
                self._replaced = {node: self.current[node] for node in event.nodes}
                self._supersede(event.nodes)
            case ev.Reinstated():
                self._supersede(event.nodes)
                for node in event.nodes:
                    self.current[node] = self._replaced[node]
                    self.current[node].superseded = False
            case ev.RunEnded():
                self.status, self.ended = event.status, event

    def interrupt(self, last_alive: float) -> None:
        """The journal has no end, and no process is writing it."""
        self.status = Status.INTERRUPTED
        self._cut_off(last_alive)

    def note_seal(self, seal: str) -> None:
        """`seal` is that of the last event."""
        self.seal = seal
        if not isinstance(self.events[-1], ev.Published):
            self.result_seal = seal

    def before(self, position: int) -> "State":
        """The state as it was before the event at this position."""
        return State(self.started, self.events[1:position])

    def outcome(self, node: str) -> Outcome | None:
        attempt = self.current.get(node)
        return attempt.outcome if attempt else None

    def latest(self, node: str, kind: type[E]) -> E | None:
        attempt = self.current.get(node)
        return attempt.last(kind) if attempt else None

    def in_declared_order(self) -> list[Attempt]:
        """Every attempt that started, superseded ones before those that replaced them."""
        position = {node: number for number, node in enumerate(self.nodes)}
        return sorted((each for each in self.attempts if each.ran), key=lambda each: position[each.node])

    @property
    def workspace(self) -> str:
        """Where it was when the run was last started or resumed."""
        return (self.last(ev.Resumed) or self.started).workspace or self.started.workspace

    def _count_time(self, event: ev.Event) -> None:
        match event:
            case ev.Interrupted():
                self._cut_off(event.last_alive)
            case ev.Resumed():
                self.last_active, self._is_active = event.at, True
            case ev.RunEnded():
                self._count_until(event.at)
                self._is_active = False
            case ev.BudgetSet():
                pass  # another process may have set it, long after the runner died
            case _:
                self._count_until(event.at)

    def _count_until(self, moment: float) -> None:
        if self._is_active and moment > self.last_active:
            self.seconds += moment - self.last_active
            self.last_active = moment

    def _cut_off(self, last_alive: float) -> None:
        self._count_until(last_alive)
        self._is_active = False
        for attempt in self.current.values():
            if attempt.outcome is None:
                attempt.cut_off_at = self.last_active

    def _supersede(self, nodes: Iterable[str]) -> None:
        for node in nodes:
            self.current.pop(node).superseded = True

    def _concerned(self, event: ev.Event) -> list[Attempt]:
        if isinstance(event, ev.NodeEvent):
            if event.node not in self.current:
                self.current[event.node] = Attempt(event.node)
                self.attempts.append(self.current[event.node])
            return [self.current[event.node]]
        if isinstance(event, ev.Audited | ev.Restored):
            return [self.current[node] for node in event.nodes]
        return []
