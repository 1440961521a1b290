"""What a rule of the gate is. Each is a pure function of recorded facts, and a missing fact breaks it."""

from collections.abc import Callable, Iterator, Mapping
from enum import Enum, auto

from msgspec import Struct

from runner.formation.rules.gate_facts import GateFacts, RoleAttempt


class Failure(Struct, frozen=True):
    rule: str
    node: str
    problem: str  # a sentence, or the rest of one that starts with `subject`
    fix: str  # sentences; with a command, the last one is unfinished and leads up to it
    command: str = ""
    paths: tuple[str, ...] = ()
    subject: str = ""  # who broke the rule
    log: str | None = None  # of the step or the service that failed
    output: str = ""  # the end of a service's log

    @property
    def what(self) -> str:
        return f"{self.subject} {self.problem}" if self.subject else self.problem

    @property
    def advice(self) -> str:
        """The command comes last, so that it can be copied."""
        advice = f"{self.fix}: {self.command}" if self.command else self.fix
        return f"Its output is in {self.log}. {advice}" if self.log else advice


class Phase(Enum):
    """How far a role must have come for a check to apply. This keeps one fault from being reported twice."""

    AUDIT = auto()  # always
    CITATIONS = auto()  # before its steps, and again after them
    STEPS = auto()  # when its citations are in order
    REPLY = auto()  # when its steps have succeeded
    RECEIPT = auto()  # when its reply is a receipt


Failures = Iterator[Failure]
RoleCheck = Callable[[RoleAttempt, GateFacts], Failures]
RunCheck = Callable[[GateFacts], Failures]


class Rule(Struct, frozen=True):
    name: str
    order: int  # among the checks of one phase, and in reports
    description: str
    role_checks: Mapping[Phase, RoleCheck] = {}
    baseline_check: RunCheck | None = None  # before any role is judged
    gate_check: RunCheck | None = None  # when no role has broken a rule
    lasting: bool = False  # it also counts against an attempt that was stopped or superseded
    needs_all_parts: bool = False  # one part alone cannot show that its gate check holds
    revision: int = 1
