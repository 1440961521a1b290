"""Making the facts of one gate from the facts of its parts."""

from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from runner.formation.events import BaseCompared, ChangeMeasured, MergedPart, PartBegan, Policy, Sealed
from runner.formation.roles import GATE, VERIFIER
from runner.formation.rules import decision, suite_results
from runner.formation.rules.gate_facts import GateFacts
from runner.model import events as ev
from runner.model.plan import Node, Plan
from runner.model.state import State
from runner.model.status import Outcome, Status
from runner.model.text import last_lines, listing, one_line


class Part(Struct, frozen=True):
    facts: GateFacts
    began: PartBegan

    @property
    def state(self) -> State:
        return self.facts.state

    @property
    def name(self) -> str:
        return self.began.name

    @property
    def verifier(self) -> Node:
        return self.state.nodes[f"{VERIFIER}/{self.name}"]

    @property
    def record(self) -> MergedPart:
        return MergedPart(self.name, self.state.started.id, self.state.seal, self.state.started.workspace)


def choose(parts: Sequence[Part]) -> list[Part]:
    """One of each name, in the document's order. Of two with one name, the worse one counts."""
    by_name: dict[str, list[Part]] = {}
    for part in parts:
        by_name.setdefault(part.name, []).append(part)
    order = min(parts, key=lambda part: part.began.names.index(part.name)).began.names
    chosen = [by_name[name] for name in order if name in by_name]
    return [same[0] if len(same) == 1 else max(same, key=_badness) for same in chosen]


def _badness(part: Part) -> tuple[bool, int]:
    return part.state.status is not Status.DONE, len(_objections(part))


def _objections(part: Part) -> set[str]:
    """All that may yet keep the gate from passing, in a part that broke no rule."""
    warned = {role.node.id for role in part.facts.attempts(VERIFIER) if role.verdict == "warn"}
    return warned | suite_results.own_findings(part.facts)


def objections_left_out(parts: Sequence[Part], chosen: Sequence[Part]) -> Iterator[str]:
    """Two runs of one part may each have found something that the other did not."""
    passed = {part.name: part for part in chosen if part.state.status is Status.DONE}
    for part in parts:
        kept = passed.get(part.name, part)
        if kept is not part and not _objections(part) <= _objections(kept):
            runs = f"{kept.state.started.id} and {part.state.started.id}"
            yield f"the part {part.name} comes twice, and its runs {runs} have different findings"


def disagreements(parts: Sequence[Part]) -> Iterator[str]:
    """The ways in which the parts did not judge the same change under the same policy."""
    seen: dict[str, dict[object, str]] = {}
    for part in parts:
        for aspect, value in _identity(part).items():
            seen.setdefault(aspect, {}).setdefault(value, part.name)
    for aspect, names in seen.items():
        if len(names) > 1:
            yield f"the parts differ in their {aspect}: {listing(names.values(), 5)}"


def _identity(part: Part) -> dict[str, object]:
    started, compared = part.state.started, part.state.last(BaseCompared)
    identity: dict[str, object] = {
        "tree": (part.began.tree, part.began.commit),
        "base": compared.fork if compared else None,
        "policy": (started.digest, part.began.names),
        "inputs": tuple(sorted(started.origin.inputs.items())),
        "agent": started.origin.agent,
        "rules": tuple(part.facts.policy.rules.items()),
    }
    measured = part.state.last(ChangeMeasured)
    if measured and part.state.outcome("work") in (Outcome.DONE, Outcome.WARN):
        identity["tree after the stages"] = measured.tree
    return identity


def failures_left_out(parts: Sequence[Part]) -> Iterator[str]:
    """Of all parts but the first, only the verifier's facts are merged. A stage may have failed there too."""
    for part in parts[1:]:
        if part.state.status is Status.DONE:
            continue
        failures = decision.judge(part.facts)
        if not failures:
            yield f"the part {part.name} ended as {part.state.status}"
        for failure in failures:
            if failure.node != part.verifier.id:
                text = (
                    f"in the part {part.name}, {failure.node} broke the rule {failure.rule}: {failure.what}"
                )
                yield one_line(f"{text} {_failed_output(part.state, failure.node)}", 1500)


def _failed_output(state: State, node: str) -> str:
    steps = state.current[node].all(ev.StepEnded) if node in state.current else []
    return " ".join(
        line for step in steps if step.status is Outcome.FAILED for line in last_lines(step.output, 5)
    )


def merged_plan(parts: Sequence[Part]) -> Plan:
    first = parts[0]
    stages = [node for node in first.state.nodes.values() if node.role not in (VERIFIER, GATE)]
    verifiers = [replace(part.verifier, after=first.verifier.after) for part in parts]
    gate = replace(first.state.nodes[GATE], after=tuple(node.id for node in verifiers))
    return replace(first.state.started.plan, nodes=(*stages, *verifiers, gate))


def merged_events(parts: Sequence[Part]) -> Iterator[ev.Event]:
    """All that the first part recorded before its gate, and then each other part's verifier."""
    first = parts[0].state
    for kind in (Policy, ev.BudgetSet, ev.Launched, ev.TreeRecorded, BaseCompared, ChangeMeasured):
        if event := first.last(kind):
            yield event
    yield from _current_events(first, [node for node in first.current if node != GATE])
    for part in parts[1:]:
        yield from _current_events(part.state, [part.verifier.id])
    warnings = {warned.text: warned for part in parts for warned in part.state.all(ev.Warned)}
    yield from warnings.values()


def sealed_tree(parts: Sequence[Part]) -> Sealed | None:
    return next(filter(None, (part.state.latest(GATE, Sealed) for part in parts)), None)


def _current_events(state: State, nodes: list[str]) -> Iterator[ev.Event]:
    """In their order, the events of the attempts at these nodes that no resume has superseded."""
    owners: dict[int, list[str]] = {}
    for node in nodes:
        for event in state.current[node].events if node in state.current else ():
            owners.setdefault(id(event), []).append(node)
    for event in state.events:
        if id(event) in owners:
            if isinstance(event, ev.Audited | ev.Restored):
                event = replace(event, nodes=tuple(owners[id(event)]))
            yield event
