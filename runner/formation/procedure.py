"""A formation, as the engine sees it."""

from runner.agents.spec import AgentSpec
from runner.audit.drift import Drift
from runner.audit.ledger import has_baseline
from runner.audit.scanner import Watch
from runner.document.load import Document
from runner.document.steps import StepReader
from runner.engine.agent_config import AgentConfig, budget_of, watch_of
from runner.engine.procedure import Procedure, Redo, Resume
from runner.engine.run import Run
from runner.formation import base, judging, lint
from runner.formation.compile import build_plan, read_roles, with_sub_adversaries
from runner.formation.events import Policy, Probe, Sealed
from runner.formation.gate import gate_facts
from runner.formation.gate_facts import GateFacts
from runner.formation.resuming import roles_to_redo
from runner.formation.role_runner import RoleRunner
from runner.formation.roles import ADVERSARY, GATE, STAGES, VERIFIER
from runner.model.errors import InvalidDocument
from runner.model.events import Event, RunEnded
from runner.model.plan import Node
from runner.model.state import State
from runner.model.status import Outcome, Status


class Formation(Procedure):
    watch: Watch

    def __init__(self, document: Document, agent: str | None = None) -> None:
        self.document = document
        agent_config, reader = AgentConfig(document, agent), StepReader(document)
        self._declared = read_roles(document, agent_config, reader)
        if problems := [*agent_config.problems, *reader.problems, *lint.errors(document, self._declared)]:
            raise InvalidDocument(problems)
        self.roles = with_sub_adversaries(self._declared, document.data[ADVERSARY]["subagents"])
        self.plan, self.steps = build_plan(self.roles, document.data["maxParallel"]), reader.steps
        self.warnings = list(lint.warnings(document, self._declared))
        self.budget = budget_of(document)
        # A role that could write another's declared receipt could vote in its name.
        self.watch = watch_of(
            document, [document.workspace / each.receipt for each in self._declared if each.receipt]
        )

    @property
    def agents(self) -> dict[str, AgentSpec]:
        return {role.node: role.agent for role in self._declared if not (role.by_checks or role.receipt)}

    def opening(self) -> list[Event]:
        data = self.document.data
        subagents = data[ADVERSARY]["subagents"] or {"maxChildren": 0, "adjudicate": False}
        policy = Policy(
            task=data.get("task", self.document.title),
            min_attacks=data[ADVERSARY]["minAttacks"],
            probes=tuple(Probe(step.index, step.attack) for step in self.steps if step.attack),
            max_children=subagents["maxChildren"],
            adjudicate=subagents["adjudicate"],
            threshold=data["passThreshold"],
            require_quotes=data["requireEvidenceQuote"],
            main_session=data.get("mainSession"),
            declared_sessions=data["sessionPolicy"] == "declared",
            sandbox=data["sandbox"] is not False,
            protect=tuple(data["protect"]),
            watch=self.watch,
        )
        return [policy]

    def skip_outcome(self, node: Node, state: State) -> Outcome | None:
        if not has_baseline(state):
            return Outcome.BLOCKED
        # Who is dispatched follows from receipts alone; no quote is looked up.
        return None if GateFacts(state, lambda blob, quote: False).is_required(node) else Outcome.SKIPPED

    async def perform(self, node: Node, run: Run) -> Outcome:
        facts = gate_facts(run.state, run.folder.evidence)
        if node.id == STAGES[0] and "base" in self.document.data:
            base.note(
                run, with_diff=any(self.roles[each].role in (ADVERSARY, VERIFIER) for each in self.agents)
            )
        if node.id != GATE:
            return await RoleRunner(run, facts, self.roles[node.id]).perform()
        run.record(Sealed(GATE, run.auditor.digest(), run.auditor.commit))
        return Outcome.FAILED if judging.judge(facts) else Outcome.DONE

    def conclude(self, run: Run) -> RunEnded:
        return RunEnded(Status.DONE if run.state.outcome(GATE) is Outcome.DONE else Status.FAILED)

    def to_redo(self, run: Run, request: Resume, drift: Drift | None) -> Redo:
        return roles_to_redo(run, gate_facts(run.state, run.folder.evidence), request, drift or Drift())
