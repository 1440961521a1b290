"""A court, as the engine sees it."""

import asyncio
from collections.abc import Mapping
from pathlib import Path

from runner.agents.spec import HOW_TO_NAME, AgentSpec
from runner.audit.drift import Drift
from runner.court import offices
from runner.court.checks import derived_reply
from runner.court.compile import build_plan
from runner.court.deliberation import Deliberation
from runner.court.events import ChangeRecorded, Charter, Dispatched, Order, PhaseEntered, Rescript
from runner.court.office_turn import OfficeTurn
from runner.court.offices import OfficeConfig
from runner.court.redo_nodes import nodes_to_redo
from runner.court.review_target import TargetReader
from runner.court.routes import conclusion, first_turn, is_chosen
from runner.court.settings import CourtSettings
from runner.court.state import CourtState
from runner.court.transitions import Phase, require_legal
from runner.document.load import Document
from runner.document.settings import read_settings
from runner.document.steps import StepReader
from runner.engine.agent_config import AgentConfig, budget_of, watch_of
from runner.engine.context import RunContext
from runner.engine.ignored_guard import Activity
from runner.engine.procedure import Procedure, Redo, Resume
from runner.engine.recorder import Halt
from runner.engine.runtime import Runtime
from runner.git.command import GitError
from runner.model.errors import InvalidDocument, Refused
from runner.model.events import Event, RunEnded
from runner.model.plan import Node
from runner.model.state import State
from runner.model.status import Outcome, Status
from runner.model.text import listing

_PHASES = {
    "triage": Phase.TRIAGE,
    **dict.fromkeys(("draft", "merge"), Phase.DRAFTING),
    "review": Phase.REVIEW,
    "approval": Phase.APPROVAL,
    "dispatch": Phase.DISPATCH,
    **dict.fromkeys(("assign", "bureau", "ministry"), Phase.WORKING),
    **dict.fromkeys(("censor", "memorial"), Phase.AUDIT),
    "reconcile": Phase.MEMORIAL,
}


class Court(Procedure):
    def __init__(self, document: Document, agent: str | None = None) -> None:
        self.document = document
        self.settings = settings = read_settings(CourtSettings, document.data)
        agent_config, reader = AgentConfig(document, agent), StepReader(document)
        self.configs = offices.read_offices(settings, agent_config, reader)
        if problems := [*agent_config.problems, *reader.problems, *offices.errors(document, settings)]:
            raise InvalidDocument(problems)
        self.plan, self.steps = build_plan(settings, self.configs), reader.steps
        self.budget, self.watch = budget_of(document), watch_of(document)
        self.time_limit = settings.total_timeout
        called = offices.callable_offices(settings, self.plan, self.configs)
        self.warnings = list(offices.warnings(document, settings, called))
        self._agents = {office: self.configs[office].agent for office in called}

    @property
    def agents(self) -> dict[str, AgentSpec]:
        return {office: agent for office, agent in self._agents.items() if not agent.is_checks}

    def prepare(self, environ: Mapping[str, str], home: Path) -> Runtime:
        without_agent = [office for office, agent in self._agents.items() if agent.is_checks]
        if lacking := [office for office in without_agent if offices.needs_an_agent(self.settings, office)]:
            raise Refused(
                f"this court needs an agent for {listing(lacking, 6)}: only written `orders` with "
                f"`steps` can be carried out without one. {HOW_TO_NAME}"
            )
        return super().prepare(environ, home)

    def first_events(self) -> list[Event]:
        settings = self.settings
        charter = Charter(
            edict=settings.edict,
            context=settings.context,
            ministries=settings.ministries,
            written=tuple(Order(each.ministry, each.task, each.acceptance) for each in settings.orders),
            bureaus_per_ministry=settings.bureaus_per_ministry,
            fail_on_impeachment=settings.fail_on_impeachment,
            verdict=settings.verdict or settings.fail_on_verdict,
            fail_on_verdict=settings.fail_on_verdict,
        )
        return [charter]

    def skip_outcome(self, node: Node, run: RunContext) -> Outcome | None:
        court = CourtState(run.state)
        if court.violations:
            return Outcome.BLOCKED
        without_bureaus = node.role == "assign" and self.configs[str(node.office)].agent.is_checks
        return Outcome.SKIPPED if without_bureaus or not is_chosen(court, node) else None

    async def perform(self, node: Node, run: RunContext) -> Outcome:
        court = CourtState(run.state)
        _enter_phase(run, node)
        if self.settings.change and run.state.last(ChangeRecorded) is None:
            await _record_change(run, self.settings.change)
        if node.role == "approval" and run.state.last(Rescript) is None:
            run.recorder.halt(Halt("the orders are waiting for a person's ruling", Status.AWAITING_APPROVAL))
            return Outcome.STOPPED
        if node.role == "dispatch":
            run.recorder.record(Dispatched(node.id, Deliberation(court).accepted))
        if node.office is None:
            return Outcome.DONE
        delivered = await self._run_office(node, self.configs[node.office], run)
        return Outcome.DONE if delivered and not court.failed_audits(node.id) else Outcome.FAILED

    def conclude(self, state: State) -> RunEnded:
        court = CourtState(state)
        status, reason = conclusion(court)
        require_legal(court.phase, Phase.CLOSED)
        require_legal(state.status, status)
        return RunEnded(status, reason)

    def to_redo(self, run: RunContext, request: Resume, drift: Drift | None) -> Redo:
        return nodes_to_redo(CourtState(run.state), request, drift or Drift())

    async def _run_office(self, node: Node, config: OfficeConfig, run: RunContext) -> bool:
        if node.role == "steps":
            scope = run.auditor.watch.scope(config.writes)
            with run.processes.scratch() as scratch:
                async with run.auditor.watching(node.id, scope, Activity.BUILDS, undo=scope.read_only):
                    return await run.steps.run_all(node.id, config.steps, run.steps.place(scratch))
        court = CourtState(run.state)
        if config.agent.is_checks:
            return run.recorder.record(derived_reply(court, node)).valid is not None
        if veto := Deliberation(court).earlier_veto(node):
            return run.recorder.record(veto).valid is not None
        return await OfficeTurn(run, node, self.settings, self.configs).run()


async def _record_change(run: RunContext, target: str) -> None:
    try:
        reader = TargetReader(run.workspace, run.environ, run.processes.temporary, run.processes.home.path)
        change = await asyncio.to_thread(reader.read, target)
    except (GitError, OSError) as error:
        run.recorder.warn(f"The offices were not given the diff of '{target}': {error}")
        change = None
    if run.state.last(ChangeRecorded):
        return  # a parallel draft was quicker
    if change:
        run.recorder.record(ChangeRecorded(change.description, run.recorder.store(change.text)))
    else:
        run.recorder.record(ChangeRecorded())


def _enter_phase(run: RunContext, node: Node) -> None:
    role = first_turn(run.state, node).role if node.role == "steps" else node.role
    before, phase = CourtState(run.state).phase, _PHASES[role]
    if phase is not before:
        require_legal(before, phase)
        run.recorder.record(PhaseEntered(phase))
