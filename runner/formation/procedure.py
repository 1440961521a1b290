"""A formation, as the engine sees it."""

from collections.abc import Mapping
from pathlib import Path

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
from runner.engine.runtime import Runtime
from runner.formation import gap_round, lint, parts, recorded_base, rounds
from runner.formation.compile import build_plan, hidden_folder, read_roles, with_sub_adversaries
from runner.formation.events import Explained, PartBegan, Policy, Probe, Ruled, Sealed
from runner.formation.measurement import measure_change
from runner.formation.redo_roles import roles_to_redo
from runner.formation.role_runner import RoleRunner
from runner.formation.roles import ADVERSARY, GATE, VERIFIER
from runner.formation.rules import current_revisions
from runner.formation.rules.decision import GATE_OUTCOMES, decide, ending_of
from runner.formation.rules.gate_facts import GateFacts
from runner.formation.settings import FormationSettings, SubAdversarySettings
from runner.git.queries import keeping_submodules, top_of
from runner.model.errors import InvalidDocument
from runner.model.events import Event, Origin, RunEnded
from runner.model.plan import Node
from runner.model.state import State
from runner.model.status import Outcome
from runner.suites.finding_rules import current_finding_revisions
from runner.trees.checkout import refusing_git_errors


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
        self._origin, self._running = origin, self._declared
        if origin.only:
            names = self.part_names()
            name = parts.chosen_part(names, origin.only)
            self._running = parts.roles_of_part(self._declared, name, is_first=name == names[0])
        self.roles = with_sub_adversaries(self._running, settings.adversarial.subagents)
        self.plan = build_plan(self.roles, settings.max_parallel)
        self.steps = reader.steps
        self.warnings = list(lint.warnings(document, self._declared))
        self.budget = budget_of(document)
        # A role that could write another's declared receipt could vote in its name.
        receipts = [document.workspace / each.receipt for each in self._declared if each.receipt]
        self.watch = watch_of(document, receipts)

    @property
    def agents(self) -> dict[str, AgentSpec]:
        return {role.node: role.agent for role in self._running if not (role.by_checks or role.receipt)}

    def prepare(self, environ: Mapping[str, str], home: Path) -> Runtime:
        if self._origin.working_tree:  # where a submodule is checked out is a part of the change
            with refusing_git_errors():
                environ = {**environ, **keeping_submodules(top_of(self.document.workspace), environ)}
        runtime = super().prepare(environ, home)
        if tested := [role for role in self._running if role.tests]:
            for role in tested:
                hidden_folder(role, runtime)
        return runtime

    def part_names(self) -> list[str]:
        in_worktree = self.document.agent_settings.worktree or self._origin.worktree is not None
        return parts.part_names(in_worktree, self.settings, self._declared)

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
            sandbox=bool(agent_settings.sandbox and agent_settings.sandbox.strict),
            protect=agent_settings.protect,
            watch=self.watch,
            rules=current_revisions(),
            findings=current_finding_revisions(),
            rounds=settings.rounds,
            must_change=settings.must_change,
            tested=tuple(role.node for role in self._declared if role.tests),
            matrices={role.node: role.matrix for role in self._declared if role.matrix},
            services={
                role.node: tuple(each.name for each in role.services)
                for role in self._declared
                if role.services
            },
            only_new=tuple(role.node for role in self._declared if role.only_new),
        )
        events: list[Event] = [policy]
        if approval := self._origin.approval:
            events.append(Ruled(approval.digest, approved=True, by=approval.by))
        if follow_up := self._origin.follow_up:
            events += [Explained(test, reason) for test, reason in follow_up.reasons.items()]
        return events

    def skip_outcome(self, node: Node, run: RunContext) -> Outcome | None:
        if not has_baseline(run.state):
            return Outcome.BLOCKED
        is_judged_already = rounds.round_changed_nothing(run.state) or gap_round.is_returning(run.state)
        if node.role in (VERIFIER, GATE) and is_judged_already:
            return Outcome.SKIPPED
        return None if _facts(run).is_required(node) else Outcome.SKIPPED

    async def perform(self, node: Node, run: RunContext) -> Outcome:
        if node == self.plan.nodes[0]:
            self._record_starting_point(run)
        if node.id == GATE:
            run.recorder.record(Sealed(GATE, run.auditor.digest(), run.auditor.commit))
            return GATE_OUTCOMES[decide(_facts(run))[0]]
        if node.id == "modify" and gap_round.is_returning(run.state):
            return await gap_round.put_work_back(run, node.writes)
        role = RoleRunner(run, self.settings, _facts(run), self.roles[node.id])
        await role.run()
        if not self.roles[node.id].by_checks or node.writes != ():
            run.steps.read_by_checks.clear()  # the files, the index or HEAD may have changed
        # After the last stage the verifiers need to know the change. After a failure, the report does.
        if node.id == "work" or (node.role != VERIFIER and role.outcome() is Outcome.FAILED):
            run.recorder.record(await measure_change(run, self._declared, self.settings.must_change))
        return role.outcome()

    def start_next_round(self, run: RunContext) -> bool:
        return self.settings.rounds > 1 and rounds.start_next_round(run, _facts(run))

    def conclude(self, state: State) -> RunEnded:
        return ending_of(state)

    def to_redo(self, run: RunContext, request: Resume, drift: Drift | None) -> Redo:
        return roles_to_redo(run, self.settings, _facts(run), request, drift or Drift())

    def _record_starting_point(self, run: RunContext) -> None:
        if self._origin.only:
            names = tuple(self.part_names())
            run.recorder.record(
                PartBegan(self._origin.only[0], names, run.auditor.digest(), run.auditor.commit)
            )
        if self.settings.base:
            agents_read_it = any(self.roles[each].role in (ADVERSARY, VERIFIER) for each in self.agents)
            recorded_base.record_base(run, self.settings.base, with_diff=agents_read_it)


def _facts(run: RunContext) -> GateFacts:
    return GateFacts.of(run.state, run.recorder.folder.evidence)
