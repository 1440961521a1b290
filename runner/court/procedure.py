"""A court, as the engine sees it."""

from runner.agents.spec import HOW_TO_NAME, AgentSpec
from runner.audit.drift import Drift
from runner.court import staffing
from runner.court.checks import derived_reply
from runner.court.compile import build_plan
from runner.court.course import conclusion, first_turn, is_chosen
from runner.court.deliberation import Deliberation
from runner.court.docket import Docket
from runner.court.facts import Charter, Dispatched, PhaseEntered, Rescript, orders_in
from runner.court.hearing import Hearing
from runner.court.moves import Phase, require_legal
from runner.court.resuming import nodes_to_redo
from runner.court.staffing import Post
from runner.document.load import Document
from runner.document.steps import StepReader
from runner.engine.casting import Casting, budget_of, watch_of
from runner.engine.procedure import Procedure, Redo, Resume
from runner.engine.run import Halt, Run
from runner.engine.steps import run_steps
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
        self.document, data = document, document.data
        casting, reader = Casting(document, agent), StepReader(document)
        self.posts = staffing.read_posts(document, casting, reader)
        if problems := [*casting.problems, *reader.problems, *staffing.errors(document)]:
            raise InvalidDocument(problems)
        self.plan, self.steps = build_plan(data, self.posts), reader.steps
        self.budget, self.watch = budget_of(document), watch_of(document)
        self.time_limit = data["totalTimeout"]
        offices = staffing.callable_offices(data, self.plan, self.posts)
        self.warnings = list(staffing.warnings(document, offices))
        self._agents = {office: self.posts[office].agent for office in offices}

    @property
    def cast(self) -> dict[str, AgentSpec]:
        return {office: agent for office, agent in self._agents.items() if not agent.is_checks}

    def check_ready(self) -> None:
        vacant = [office for office, agent in self._agents.items() if agent.is_checks]
        if needy := [office for office in vacant if staffing.needs_an_agent(self.document.data, office)]:
            raise Refused(
                f"this court needs an agent for {listing(needy, 6)}: only written `orders` with "
                f"`steps` can be carried out without one. {HOW_TO_NAME}"
            )

    def opening(self) -> list[Event]:
        data = self.document.data
        charter = Charter(
            edict=data["edict"],
            context=data.get("context"),
            ministries=tuple(data["ministries"]),
            written=orders_in(data),
            bureaus_per_ministry=data["bureausPerMinistry"],
            fail_on_impeachment=data["failOnImpeachment"],
        )
        return [charter]

    def passed_over(self, node: Node, state: State) -> Outcome | None:
        docket = Docket(state)
        if docket.violations:
            return Outcome.BLOCKED
        without_bureaus = node.role == "assign" and self.posts[str(node.office)].agent.is_checks
        return Outcome.SKIPPED if without_bureaus or not is_chosen(docket, node) else None

    async def perform(self, node: Node, run: Run) -> Outcome:
        docket = Docket(run.state)
        _enter_phase(run, node)
        if node.role == "approval" and run.state.last(Rescript) is None:
            run.halt(Halt("the orders are waiting for a person's ruling", Status.AWAITING_APPROVAL))
            return Outcome.STOPPED
        if node.role == "dispatch":
            run.record(Dispatched(node.id, Deliberation(docket).accepted))
        if node.office is None:
            return Outcome.DONE
        delivered = await self._act(node, self.posts[node.office], run)
        return Outcome.DONE if delivered and not docket.breaches(node.id) else Outcome.FAILED

    def conclude(self, run: Run) -> RunEnded:
        docket = Docket(run.state)
        status, reason = conclusion(docket)
        require_legal(docket.phase, Phase.CLOSED)
        require_legal(run.state.status, status)
        return RunEnded(status, reason)

    def to_redo(self, run: Run, request: Resume, drift: Drift | None) -> Redo:
        return nodes_to_redo(Docket(run.state), request, drift or Drift())

    async def _act(self, node: Node, post: Post, run: Run) -> bool:
        if node.role == "steps":
            scope = run.auditor.watch.scope(post.writes)
            with run.scratch() as scratch:
                async with run.auditor.watching(node.id, scope, undo=scope.read_only):
                    return await run_steps(run, node.id, post.steps, scratch)
        docket = Docket(run.state)
        known = (
            derived_reply(docket, node) if post.agent.is_checks else Deliberation(docket).earlier_veto(node)
        )
        if known:
            return run.record(known).valid is not None
        return await Hearing(run, node, self.posts).hold()


def _enter_phase(run: Run, node: Node) -> None:
    role = first_turn(run.state, node).role if node.role == "steps" else node.role
    before, phase = Docket(run.state).phase, _PHASES[role]
    if phase is not before:
        require_legal(before, phase)
        run.record(PhaseEntered(phase))
