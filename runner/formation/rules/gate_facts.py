"""A formation's recorded facts, arranged for the rules."""

from functools import cache

from msgspec import Struct

from runner.formation import receipts
from runner.formation.events import (
    TRANSCRIPT,
    ChangeMeasured,
    Citation,
    Cited,
    Merged,
    Player,
    Policy,
    Seated,
)
from runner.formation.roles import ADVERSARY, FINAL, GATE, SUB, VERIFIER
from runner.formation.rules.weights import Tally, tally
from runner.model import events as ev
from runner.model.codec import Json
from runner.model.plan import Node
from runner.model.state import Attempt, State
from runner.model.status import Outcome
from runner.model.step import Attack
from runner.store.evidence import Evidence


class RoleAttempt(Struct, frozen=True):
    """One attempt at one role."""

    node: Node
    attempt: Attempt

    @property
    def player(self) -> Player | None:
        seated = self.attempt.last(Seated)
        return seated.player if seated else None

    @property
    def sessions(self) -> set[str]:
        """The runner's id for its session, and the back end's."""
        named = {each.handle for each in self.attempt.all(ev.SessionNamed)}
        return named | {each.session for each in self.attempt.all(Seated)}

    @property
    def documents(self) -> list[Citation]:
        return [document for cited in self.attempt.all(Cited) for document in cited.documents]

    @property
    def identities(self) -> set[str]:
        return {document.identity for document in self.documents}

    @property
    def receipt(self) -> Json | None:
        """The last reply, if it has the shape of a receipt."""
        replied = self.attempt.last(ev.Replied)
        if replied is None or replied.ending is not ev.Ending.REPLIED or replied.reply is None:
            return None
        return None if receipts.shape_faults(replied.reply, self.node.role) else replied.reply

    @property
    def replies(self) -> list[Json]:
        return [each.gist for each in self.attempt.all(ev.Replied)]

    @property
    def said_fail(self) -> bool:
        """In any reply, however it was shaped and whatever came after it."""
        return any(receipts.stated_verdict(reply) == "fail" for reply in self.replies)

    @property
    def verdict(self) -> str | None:
        return "fail" if self.said_fail else self.receipt["verdict"] if self.receipt else None

    @property
    def findings(self) -> list[str]:
        return next(filter(None, map(receipts.findings, reversed(self.replies))), [])

    @property
    def concluded(self) -> bool:
        return self.attempt.outcome not in (None, Outcome.STOPPED)


class GateFacts(Struct, frozen=True):
    state: State
    evidence: Evidence
    contains: receipts.Contains

    @classmethod
    def of(cls, state: State, evidence: Evidence) -> "GateFacts":
        return cls(state, evidence, cache(evidence.contains))

    @property
    def part(self) -> str | None:
        """The name of the part, if the run is only one part of a gate."""
        only = self.state.started.origin.only
        return only[0] if only else None

    @property
    def not_applicable(self) -> tuple[str, ...]:
        measured = self.state.last(ChangeMeasured)
        return measured.not_applicable if measured else ()

    def verifier_name(self, node: str) -> str:
        """The same for all cells of a matrix."""
        return self.policy.matrices.get(node) or node.removeprefix(f"{VERIFIER}/")

    def workspace_of(self, node: str) -> str:
        merged = self.state.last(Merged)
        for part in merged.parts if merged else ():
            if node == f"{VERIFIER}/{part.name}":
                return part.workspace
        return self.state.started.workspace

    @property
    def policy(self) -> Policy:
        policy = self.state.last(Policy)
        assert policy, "a formation records its policy before anything else"
        return policy

    def attempt(self, node: str) -> RoleAttempt | None:
        attempt = self.state.current.get(node)
        return (
            RoleAttempt(self.state.nodes[node], attempt) if attempt and attempt.ran and node != GATE else None
        )

    def attempts(self, role: str | None = None) -> list[RoleAttempt]:
        wanted = (node.id for node in self.state.nodes.values() if role in (None, node.role))
        return list(filter(None, map(self.attempt, wanted)))

    def all_attempts(self) -> list[RoleAttempt]:
        """Also those that were superseded or never ran."""
        attempts = self.state.in_declared_order()
        return [RoleAttempt(self.state.nodes[each.node], each) for each in attempts if each.node != GATE]

    def before(self, played: RoleAttempt) -> list[RoleAttempt]:
        nodes = list(self.state.nodes)
        return list(filter(None, map(self.attempt, nodes[: nodes.index(played.node.id)])))

    def receipt_of(self, node: str) -> Json | None:
        played = self.attempt(node)
        return played.receipt if played else None

    @property
    def asked(self) -> list[tuple[str, list[str]]]:
        """Every question of the adversary's, also those that get no sub-adversary."""
        return receipts.questions(self.receipt_of(ADVERSARY) or {})

    @property
    def dispatched(self) -> dict[str, tuple[str, list[str]]]:
        adversary = self.attempt(ADVERSARY)
        most = self.policy.max_children if adversary and adversary.player is Player.AGENT else 0
        return {f"{SUB}/{number}": question for number, question in enumerate(self.asked[:most], 1)}

    def is_required(self, node: Node) -> bool:
        if node.role == SUB:
            return node.id in self.dispatched
        if node.role == VERIFIER:
            return node.id not in self.not_applicable
        return node.id != FINAL or bool(self.dispatched)

    @property
    def verifiers(self) -> dict[str, list[RoleAttempt]]:
        """Those that ran, by name. One with a matrix has an attempt for each cell."""
        found: dict[str, list[RoleAttempt]] = {}
        for role in self.attempts(VERIFIER):
            found.setdefault(self.verifier_name(role.node.id), []).append(role)
        return found

    @property
    def verdicts(self) -> dict[str, str | None]:
        """Each verifier's one vote: the worst of its cells, and none if a cell has none."""
        found = {}
        for name, cells in self.verifiers.items():
            given = [cell.verdict for cell in cells]
            found[name] = receipts.worst(given) if all(given) else None
        return found

    @property
    def votes(self) -> Tally:
        documents = {}
        for name, cells in self.verifiers.items():
            cited = {identity for cell in cells for identity in cell.identities}
            # The transcripts of a matrix count as one document.
            transcripts = sorted(each for each in cited if each.startswith(TRANSCRIPT))
            documents[name] = cited.difference(transcripts[1:])
        return tally(documents, self.verdicts)

    @property
    def probes_run(self) -> list[Attack]:
        """A probe that was skipped attacked nothing."""
        adversary = self.attempt(ADVERSARY)
        ran = (
            {step.index for step in adversary.attempt.all(ev.StepEnded) if step.attempts} if adversary else ()
        )
        return [probe.attack for probe in self.policy.probes if probe.step in ran]

    @property
    def attacks(self) -> list[Attack]:
        """Those that stand: the probes, and the final receipt's or else the first's."""
        receipt = self.receipt_of(FINAL) or self.receipt_of(ADVERSARY) or {}
        return receipts.distinct_attacks([*self.probes_run, *receipts.stated_attacks(receipt)])
