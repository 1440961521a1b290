"""A court, as the engine sees it."""

from runner.agents.spec import HOW_TO_NAME, AgentSpec
from runner.audit.drift import Drift
from runner.court.checks import derived_reply
from runner.court.compile import build_plan, errors, read_posts
from runner.court.docket import Docket
from runner.court.facts import Charter, Dispatched, Order, PhaseEntered, Rescript
from runner.court.hearing import Hearing
from runner.court.moves import Phase, require_legal
from runner.court.resuming import nodes_to_redo
from runner.document.load import Document
from runner.document.steps import StepReader
from runner.engine.casting import Casting, budget_of, watch_of
from runner.engine.procedure import Procedure, Redo, Resume
from runner.engine.run import Halt, Run
from runner.engine.steps import run_steps
from runner.model.errors import InvalidDocument, Refused
from runner.model.events import Event, RunEnded
from runner.model.plan import Node
from runner.model.roster import ministry_of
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
        self.posts = read_posts(document, casting, reader)
        if problems := [*casting.problems, *reader.problems, *errors(document)]:
            raise InvalidDocument(problems)
        self.plan, self.steps = build_plan(data, self.posts), reader.steps
        self.budget, self.watch, self.time_limit = (
            budget_of(document),
            watch_of(document),
            data["totalTimeout"],
        )

    @property
    def cast(self) -> dict[str, AgentSpec]:
        return {
            office: self.posts[office].agent
            for office in self._offices()
            if not self.posts[office].agent.is_checks
        }

    def check_ready(self) -> None:
        orders = self.document.data.get("orders", [])
        unplayable = [
            office
            for office in self._offices()
            if self.posts[office].agent.is_checks
            and not (
                orders
                and "/" not in office
                and all(o["steps"] for o in orders if ministry_of(office) in (None, o["ministry"]))
            )
        ]
        if unplayable:
            raise Refused(
                f"this court needs an agent for {listing(unplayable, 6)}: only written `orders` with "
                f"`steps` can be carried out without one. {HOW_TO_NAME}"
            )

    def opening(self) -> list[Event]:
        data = self.document.data
        written = tuple(
            Order(each["ministry"], each["task"], each["acceptance"]) for each in data.get("orders", [])
        )
        return [
            Charter(
                edict=data["edict"],
                context=data.get("context"),
                ministries=tuple(data["ministries"]),
                written=written,
                bureaus_per_ministry=data["bureausPerMinistry"],
                fail_on_impeachment=data["failOnImpeachment"],
            )
        ]

    def passed_over(self, node: Node, state: State) -> Outcome | None:
        docket = Docket(state)
        if docket.violations:
            return Outcome.BLOCKED
        without_bureaus = node.role == "assign" and self.posts[str(node.office)].agent.is_checks
        return Outcome.SKIPPED if without_bureaus or not docket.is_chosen(node) else None

    async def perform(self, node: Node, run: Run) -> Outcome:
        docket = Docket(run.state)
        phase = Phase.WORKING if ministry_of(node.office) else _PHASES.get(node.role, docket.phase)
        if phase and phase is not docket.phase:
            require_legal(docket.phase, phase)
            run.record(PhaseEntered(phase))
        if node.role == "approval" and run.state.last(Rescript) is None:
            run.halt(Halt("the orders are waiting for a person's ruling", Status.AWAITING_APPROVAL))
            return Outcome.STOPPED
        if node.role == "dispatch":
            run.record(Dispatched(node.id, docket.accepted))
        return (
            Outcome.DONE if node.office is None or await self._act(node, node.office, run) else Outcome.FAILED
        )

    def conclude(self, run: Run) -> RunEnded:
        docket = Docket(run.state)
        status, reason = docket.conclusion()
        require_legal(docket.phase, Phase.CLOSED)
        require_legal(run.state.status, status)
        return RunEnded(status, reason)

    def to_redo(self, run: Run, request: Resume, drift: Drift | None) -> Redo:
        return nodes_to_redo(Docket(run.state), request)

    async def _act(self, node: Node, office: str, run: Run) -> bool:
        post = self.posts[office]
        if node.role == "steps":
            scope = run.auditor.watch.scope(post.writes)
            with run.scratch() as scratch:
                async with run.auditor.watching(node.id, scope, undo=scope.read_only):
                    return await run_steps(run, node.id, post.steps, scratch)
        if post.agent.is_checks:
            return run.record(derived_reply(Docket(run.state), node)).valid is not None
        return await Hearing(run, node, self.posts).hold()

    def _offices(self) -> list[str]:
        """Those that could be called on."""
        data = self.document.data
        ministries = {order["ministry"] for order in data.get("orders", [])} or set(data["ministries"])

        def could_be_called(office: str) -> bool:
            ministry = ministry_of(office)
            return ministry is None or (
                ministry in ministries and (office == ministry or not self.posts[ministry].agent.is_checks)
            )

        return list(
            filter(could_be_called, dict.fromkeys(node.office for node in self.plan.nodes if node.office))
        )
