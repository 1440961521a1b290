"""A formation, as the engine sees it."""

from runner.agents.spec import AgentSpec
from runner.audit.drift import Drift
from runner.audit.ledger import has_baseline
from runner.audit.scanner import Watch
from runner.document.load import Document
from runner.document.settings import read_settings
from runner.document.steps import StepReader
from runner.engine.agent_config import AgentConfig, budget_of, watch_of
from runner.engine.context import RunContext
from runner.engine.procedure import Procedure, Redo, Resume
from runner.formation import base, judging, lint
from runner.formation.compile import build_plan, read_roles, with_sub_adversaries
from runner.formation.events import Policy, Probe, Sealed
from runner.formation.gate import gate_facts
from runner.formation.gate_facts import GateFacts
from runner.formation.resuming import roles_to_redo
from runner.formation.role_runner import RoleRunner
from runner.formation.roles import ADVERSARY, GATE, STAGES, VERIFIER
from runner.formation.rules import current_revisions
from runner.formation.settings import FormationSettings, SubAdversarySettings
from runner.model.errors import InvalidDocument
from runner.model.events import Event, Origin, RunEnded
from runner.model.plan import Node
from runner.model.state import State
from runner.model.status import Outcome, Status


class Formation(Procedure):
    watch: Watch

    def __init__(self, document: Document, origin: Origin) -> None:
        self.document = document
        self.settings = settings = read_settings(FormationSettings, document.data)
        agent_config, reader = AgentConfig(document, origin.agent), StepReader(document)
        self._declared = read_roles(document, settings, agent_config, reader)
        problems = [
            *agent_config.problems,
            *reader.problems,
            *lint.errors(document, settings, self._declared),
        ]
        if problems:
            raise InvalidDocument(problems)
        self.roles = with_sub_adversaries(self._declared, settings.adversarial.subagents)
        self.plan = build_plan(self.roles, settings.max_parallel)
        self.steps = reader.steps
        self.warnings = list(lint.warnings(document, self._declared))
        self.budget = budget_of(document)
        # A role that could write another's declared receipt could vote in its name.
        receipts = [document.workspace / each.receipt for each in self._declared if each.receipt]
        self.watch = watch_of(document, receipts)

    @property
    def agents(self) -> dict[str, AgentSpec]:
        return {role.node: role.agent for role in self._declared if not (role.by_checks or role.receipt)}

    def first_events(self) -> list[Event]:
        settings, agent_settings = self.settings, self.document.agent_settings
        subagents = settings.adversarial.subagents or SubAdversarySettings(max_children=0, adjudicate=False)
        policy = Policy(
            task=settings.task or self.document.title,
            min_attacks=settings.adversarial.min_attacks,
            probes=tuple(Probe(step.index, step.attack) for step in self.steps if step.attack),
            max_children=subagents.max_children,
            adjudicate=subagents.adjudicate,
            threshold=settings.pass_threshold,
            require_quotes=settings.require_evidence_quote,
            main_session=settings.main_session,
            declared_sessions=settings.declared_sessions,
            sandbox=agent_settings.sandbox is not None,
            protect=agent_settings.protect,
            watch=self.watch,
            rules=current_revisions(),
        )
        return [policy]

    def skip_outcome(self, node: Node, state: State) -> Outcome | None:
        if not has_baseline(state):
            return Outcome.BLOCKED
        # Who is dispatched follows from receipts alone; no quote is looked up.
        return None if GateFacts(state, lambda blob, quote: False).is_required(node) else Outcome.SKIPPED

    async def perform(self, node: Node, run: RunContext) -> Outcome:
        facts = gate_facts(run.state, run.recorder.folder.evidence)
        if node.id == STAGES[0] and self.settings.base:
            agents_read_it = any(self.roles[each].role in (ADVERSARY, VERIFIER) for each in self.agents)
            base.record_base(run, self.settings.base, with_diff=agents_read_it)
        if node.id != GATE:
            return await RoleRunner(run, self.settings, facts, self.roles[node.id]).perform()
        run.recorder.record(Sealed(GATE, run.auditor.digest(), run.auditor.commit))
        return Outcome.FAILED if judging.judge(facts) else Outcome.DONE

    def conclude(self, state: State) -> RunEnded:
        return RunEnded(Status.DONE if state.outcome(GATE) is Outcome.DONE else Status.FAILED)

    def to_redo(self, run: RunContext, request: Resume, drift: Drift | None) -> Redo:
        return roles_to_redo(
            run, self.settings, gate_facts(run.state, run.recorder.folder.evidence), request, drift or Drift()
        )
