"""From a court document to its offices and its DAG: every round and every office, chosen or not."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from runner.agents.spec import AgentSpec
from runner.document.load import Document
from runner.document.steps import StepReader
from runner.engine.casting import Casting
from runner.model.codec import Json
from runner.model.errors import Problem
from runner.model.plan import Node, Plan, Slot, Writes
from runner.model.roster import MINISTRIES, OFFICES, ministry_of
from runner.model.step import Step


@dataclass(frozen=True)
class Post:
    """An office as one document staffs it."""

    agent: AgentSpec
    brief: str | None
    steps: tuple[Step, ...]
    writes: Writes


def read_posts(document: Document, casting: Casting, reader: StepReader) -> dict[str, Post]:
    data, posts = document.data, dict[str, Post]()
    for office in OFFICES:
        keys, ministry = data["offices"].get(office, {}), ministry_of(office)
        above = posts.get(ministry or "")
        steps = reader.read(keys.get("steps", []), "offices", office, "steps")
        for number, order in enumerate(data.get("orders", [])):
            if order["ministry"] == office:
                steps += reader.read(order["steps"], "orders", number, "steps")
        globs = keys.get("writes", data.get("writes")) if ministry else ()
        posts[office] = Post(
            casting.agent_of(keys, "offices", office) or (above.agent if above else casting.default),
            keys.get("brief"),
            steps,
            above.writes if above else None if globs is None else tuple(globs),
        )
    return posts


def errors(document: Document) -> Iterator[Problem]:
    data = document.data
    for office, keys in data["offices"].items():
        if "writes" in keys and office not in MINISTRIES:
            message = f"only a ministry can have `writes`, which its bureaus share; {office} is not one"
            yield document.problem(message, "offices", office, "writes")
    for number, order in enumerate(data.get("orders", [])):
        if order["ministry"] not in data["ministries"]:
            yield document.problem(
                f"{order['ministry']} is not among `ministries`", "orders", number, "ministry"
            )


def build_plan(data: Json, posts: dict[str, Post]) -> Plan:
    builder = _Builder(posts, overlap=data["maxParallel"] > 1)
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
    def __init__(self, posts: dict[str, Post], overlap: bool) -> None:
        self._posts, self._overlap = posts, overlap
        self.nodes: list[Node] = []

    def add(
        self, name: str, role: str, office: str | None, after: Iterable[str], parallel: bool = False
    ) -> str:
        """No node is critical: what a failure prevents is the docket's to say."""
        node = Node(name, role, tuple(after), critical=False, writes=())
        if office:
            post, ministry = self._posts[office], ministry_of(office)
            # A ministry keeps its place among the ministries throughout, but one in the crew only while
            # a node of its own runs. So it cannot starve its bureaus.
            slots = [Slot("crew", name), *([Slot("ministries", ministry)] if ministry else [])]
            slots += [Slot("bureaus", name)] if role == "bureau" else []
            node = replace(node, office=office, agent=post.agent.name, writes=post.writes, slots=tuple(slots))
            node = self._after_its_steps(replace(node, parallel=parallel and self._overlap), post)
        self.nodes.append(node)
        return name

    def _after_its_steps(self, node: Node, post: Post) -> Node:
        """An office's steps run once, in a node of their own before its first turn."""
        if not post.steps:
            return node
        name = f"{node.office}/steps"
        if all(each.id != name for each in self.nodes):
            slots = tuple(
                replace(slot, holder=name) if slot.holder == node.id else slot for slot in node.slots
            )
            commands = tuple(step.command for step in post.steps)
            self.nodes.append(
                replace(node, id=name, role="steps", agent=None, slots=slots, commands=commands)
            )
        return replace(node, after=(*node.after, name))
