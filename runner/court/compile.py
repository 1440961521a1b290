"""From a court document to its DAG: every round and every office, chosen or not."""

from collections.abc import Iterable
from dataclasses import replace

from runner.court.offices import OfficeConfig
from runner.model.codec import Json
from runner.model.plan import Node, Plan, Slot
from runner.model.roster import MINISTRIES, ministry_of


def build_plan(data: Json, configs: dict[str, OfficeConfig]) -> Plan:
    builder = _Builder(configs, overlap=data["maxParallel"] > 1)
    dispatch = builder.add("dispatch", "dispatch", None, _deliberation(builder, data))
    # Declared ministries first, in their order; the others exist too, and are never chosen.
    names = dict.fromkeys([*data["ministries"], *MINISTRIES])
    reports = [_ministry(builder, name, dispatch, data["bureaus"]) for name in names]
    closing = [builder.add("censor", "censor", "censorate", reports, parallel=True)] if data["censor"] else []
    closing.append(builder.add("memorial", "memorial", "state-affairs", reports, parallel=True))
    builder.add("reconcile", "reconcile", "state-affairs", closing)
    pools = {
        "crew": data["crewLimit"],
        "ministries": data["maxParallel"],
        "bureaus": data["bureauMaxParallel"],
    }
    return Plan(tuple(builder.nodes), pools)


def _deliberation(builder: "_Builder", data: Json) -> list[str]:
    drafting = "orders" not in data
    last = [builder.add("triage", "triage", "triage", [])] if drafting and data["triage"] else []
    for round_ in range(1, data["reviewRounds"] + 1):
        if drafting and data["draftCount"] == 1:
            last = [builder.add(f"draft/{round_}", "draft", "secretariat", last)]
        elif drafting:
            names = [f"draft/{round_}/{number}" for number in range(1, data["draftCount"] + 1)]
            drafts = [builder.add(name, "draft", "secretariat", last, parallel=True) for name in names]
            last = [builder.add(f"merge/{round_}", "merge", "secretariat", drafts)]
        last = [builder.add(f"review/{round_}", "review", "chancellery", last)]
    return [builder.add("approval", "approval", None, last)] if data["rescript"] == "human" else last


def _ministry(builder: "_Builder", name: str, dispatch: str, with_bureaus: bool) -> str:
    last = [dispatch]
    if with_bureaus:
        assign = builder.add(f"{name}/assign", "assign", name, last, parallel=True)
        last = [
            builder.add(each.id, "bureau", each.id, [assign], parallel=True)
            for each in MINISTRIES[name].bureaus
        ]
    return builder.add(f"{name}/report", "ministry", name, last, parallel=True)


class _Builder:
    def __init__(self, configs: dict[str, OfficeConfig], overlap: bool) -> None:
        self._configs, self._overlap = configs, overlap
        self.nodes: list[Node] = []

    def add(
        self, name: str, role: str, office: str | None, after: Iterable[str], parallel: bool = False
    ) -> str:
        """No node is critical: what a failure prevents is for course.py to say."""
        node = Node(name, role, tuple(after), parallel and self._overlap, critical=False, writes=())
        if office:
            config, slots = self._configs[office], _slots(name, office)
            node = replace(node, office=office, agent=config.agent.name, writes=config.writes, slots=slots)
            if config.steps:
                node = replace(node, after=(*node.after, self._steps_before(node, office)))
        self.nodes.append(node)
        return name

    def _steps_before(self, turn: Node, office: str) -> str:
        """An office's steps run once, in a node of their own before its first turn."""
        name = f"{office}/steps"
        if all(each.id != name for each in self.nodes):
            commands = tuple(step.command for step in self._configs[office].steps)
            slots = _slots(name, office)
            self.nodes.append(
                replace(turn, id=name, role="steps", agent=None, slots=slots, commands=commands)
            )
        return name


def _slots(node: str, office: str) -> tuple[Slot, ...]:
    """A ministry keeps its place among the ministries throughout, but one in the crew only while a node
    of its own runs. So it cannot starve its bureaus."""
    crew, ministry = Slot("crew", node), ministry_of(office)
    if ministry is None:
        return (crew,)
    slots = (crew, Slot("ministries", ministry))
    return slots if office == ministry else (*slots, Slot("bureaus", node))
