"""A formation's rounds: what began each, what the agent said, and what the gate found."""

from msgspec import Struct
from msgspec.structs import replace

from runner.formation.report.gate_result import gate_result
from runner.formation.report.gate_review import review
from runner.formation.rounds import earlier_rounds
from runner.formation.rules.decision import decide
from runner.formation.rules.gate_facts import GateFacts
from runner.model import events as ev
from runner.model.report import Report
from runner.panel.context import LoadedRun


class Round(Struct, frozen=True):
    verdict: str | None
    report: Report
    notes: list[str]  # from a person
    reply: str | None  # of `modify`


def rounds_of(run: LoadedRun) -> list[Round]:
    """The present one comes last."""
    found, start = [], 0
    for facts in earlier_rounds(GateFacts.of(run.state, run.folder.evidence)):
        verdict, failures = decide(facts)
        report = review(replace(gate_result(facts.state, facts.evidence), verdict=verdict, failures=failures))
        found.append(_round(verdict, report, facts.state.events[start:]))
        start = len(facts.state.events)
    return [*found, _round(run.result.data["verdict"], run.report, run.state.events[start:])]


def _round(verdict: str | None, report: Report, events: list[ev.Event]) -> Round:
    notes, reply = [], None
    for event in events:
        match event:
            case ev.Resumed(note=str(note)):
                notes.append(note)
            case ev.TurnStarted(node="modify"):
                reply = ""
            case ev.Replied(node="modify", valid={"findings": list(said)}) if reply is not None:
                reply = "\n".join(map(str, said))
    return Round(verdict, report, notes, reply)
