"""From a court document to its DAG: every round and every office, chosen or not."""

from collections.abc import Iterable

from msgspec.structs import replace

from runner.court.offices import OfficeConfig
from runner.court.settings import CourtSettings
from runner.model.plan import Node, Plan, Slot
from runner.model.roster import MINISTRIES, ministry_of


def build_plan(settings: CourtSettings, configs: dict[str, OfficeConfig]) -> Plan:
    builder = _Builder(configs, overlap=settings.max_parallel > 1)
    dispatch = builder.add("dispatch", "dispatch", None, _deliberation(builder, settings))
    # Declared ministries first, in their order; the others exist too, and are never chosen.
    names = dict.fromkeys([*settings.ministries, *MINISTRIES])
    reports = [_ministry(builder, name, dispatch, settings.bureaus) for name in names]
    closing = []
    if settings.censor:
        closing.append(builder.add("censor", "censor", "censorate", reports, parallel=True))
    closing.append(builder.add("memorial", "memorial", "state-affairs", reports, parallel=True))
    builder.add("reconcile", "reconcile", "state-affairs", closing)
    pools = {
        "crew": settings.crew_limit,
        "ministries": settings.max_parallel,
        "bureaus": settings.bureau_max_parallel,
    }
    return Plan(tuple(builder.nodes), pools)


def _deliberation(builder: "_Builder", settings: CourtSettings) -> list[str]:
    drafting = not settings.orders
    last: list[str] = []
    if drafting and settings.triage:
        last = [builder.add("triage", "triage", "triage", last)]
    for round_ in range(1, settings.review_rounds + 1):
        if drafting and settings.draft_count == 1:
            last = [builder.add(f"draft/{round_}", "draft", "secretariat", last)]
        elif drafting:
            names = [f"draft/{round_}/{number}" for number in range(1, settings.draft_count + 1)]
            drafts = [builder.add(name, "draft", "secretariat", last, parallel=True) for name in names]
            last = [builder.add(f"merge/{round_}", "merge", "secretariat", drafts)]
        last = [builder.add(f"review/{round_}", "review", "chancellery", last)]
    if settings.rescript == "human":
        last = [builder.add("approval", "approval", None, last)]
    return last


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
        """No node is critical: routing.py decides what a failure prevents."""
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
    """A ministry holds a `ministries` slot from start to end, but a `crew` slot only while one of its own
    nodes runs. So it cannot keep its bureaus from running."""
    crew, ministry = Slot("crew", node), ministry_of(office)
    if ministry is None:
        return (crew,)
    slots = (crew, Slot("ministries", ministry))
    return slots if office == ministry else (*slots, Slot("bureaus", node))
