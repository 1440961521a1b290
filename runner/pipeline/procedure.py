"""A pipeline: one node for each step, in a chain."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from runner.document.load import Document
from runner.document.steps import StepReader
from runner.engine.context import RunContext
from runner.engine.procedure import Procedure, Redo, Resume
from runner.model.errors import InvalidDocument, Refused
from runner.model.events import NodeEnded, RunEnded, StepEnded
from runner.model.plan import Node, Plan
from runner.model.state import State
from runner.model.status import Outcome, Status
from runner.model.text import suggestion

if TYPE_CHECKING:
    from runner.audit.drift import Drift

_UNFINISHED = (None, Outcome.FAILED, Outcome.STOPPED, Outcome.BLOCKED)


class Pipeline(Procedure):
    def __init__(self, document: Document, only: Sequence[str] = ()) -> None:
        self.document = document
        reader, nodes = StepReader(document), list[Node]()
        for key, role in (("steps", "step"), ("finally", "finally")):
            for step in reader.read(document.data[key], key):
                nodes.append(
                    Node(
                        f"{role}/{step.index}",
                        role,
                        after=(nodes[-1].id,) if nodes else (),
                        critical=document.data["stopOnFail"],
                        always=role == "finally",
                        commands=(step.command,),
                    )
                )
        if reader.problems:
            raise InvalidDocument(reader.problems)
        self.steps, self.plan = reader.steps, Plan(tuple(nodes))
        self._chosen = {index for name in only for index in self._find(name, "--only")}

    def skip_outcome(self, node: Node, run: RunContext) -> Outcome | None:
        if self._chosen and not node.always and node.commands[0].index not in self._chosen:
            return Outcome.SKIPPED
        return None

    async def perform(self, node: Node, run: RunContext) -> Outcome:
        index = node.commands[0].index
        return await run.steps.run_one(node.id, self.steps[index], run.steps.place(None))

    def conclude(self, state: State) -> RunEnded:
        outcomes = {state.outcome(node.id) for node in self.plan.nodes}
        if outcomes.intersection(_UNFINISHED):
            return RunEnded(Status.FAILED)
        return RunEnded(Status.WARN if Outcome.WARN in outcomes else Status.DONE)

    def to_redo(self, run: RunContext, request: Resume, drift: "Drift | None") -> Redo:
        nodes, state = self.plan.nodes, run.state
        # The runner may have died between a step's end and its node's. That step has finished all the same.
        late = {
            node: step.status
            for node, attempt in state.current.items()
            if attempt.outcome is None and (step := attempt.last(StepEnded))
        }
        outcomes = [late.get(node.id) or state.outcome(node.id) for node in nodes]
        start = len(nodes) if request.start is None else self._find(request.start, "--from")[0]
        redo = {
            number for number, outcome in enumerate(outcomes) if number >= start or outcome in _UNFINISHED
        }
        # A condition may have been false only because a step that now runs again had failed.
        for number in range(min(redo, default=len(nodes)), len(nodes)):
            if outcomes[number] is Outcome.SKIPPED:
                redo.add(number)
        if main := [number for number in redo if not nodes[number].always]:
            # Work that runs again needs its servers again, and its clean-up.
            redo.update(step.index for step in self.steps[: max(main)] if step.keep_alive)
            redo.update(number for number, node in enumerate(nodes) if node.always)
        # A secret that a step set for later steps was not saved, so the step must set it again.
        last = max(redo, default=0)
        redo.update(index for index in run.steps.shared_variables.lost() if index < last)
        return Redo({nodes[number].id for number in redo}, [NodeEnded(*each) for each in late.items()])

    def _find(self, name: str, option: str) -> list[int]:
        """The steps with this name, or else the one with this number or node id."""
        if named := [step.index for step in self.steps if step.name == name]:
            return named
        for index, node in enumerate(self.plan.nodes):
            if name in (node.id, str(index), f"{index:02}"):
                return [index]
        hint = suggestion(name, (step.name for step in self.steps))
        raise Refused(f"{option}: there is no step '{name}'. {hint}")
