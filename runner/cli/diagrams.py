"""A plan as text, JSON, Mermaid and DOT."""

import json
import re
from collections.abc import Iterator

from runner.engine.graph import build_graph
from runner.engine.procedure import Procedure
from runner.model.codec import Json
from runner.model.plan import Node
from runner.model.text import counted, one_line


def as_json(procedure: Procedure) -> Json:
    budget = procedure.budget
    return {
        "kind": procedure.document.kind,
        "title": procedure.document.title,
        "nodes": [
            {
                "id": node.id,
                "role": node.role,
                "parallel": node.parallel,
                "office": node.office,
                "agent": node.agent,
                "commands": [command.cmd for command in node.commands],
                "writes": None if node.writes is None else list(node.writes),
            }
            for node in procedure.plan.nodes
        ],
        "edges": [list(edge) for edge in build_graph(procedure.plan).edges],
        "limits": procedure.plan.pools,
        "budget": {"tokens": budget.total, "quotas": budget.quotas, "redlines": budget.redlines},
    }


def as_text(procedure: Procedure) -> Iterator[str]:
    document, budget, earlier = procedure.document, procedure.budget, tuple[str, ...]()
    yield f"{one_line(document.title)}: a {document.kind} of {counted(len(procedure.plan.nodes), 'node')}"
    if description := document.settings.description:
        yield one_line(description, 2000)
    if procedure.watch:
        yield f"Token budget: {budget.total or 'none'}" + "".join(
            f", {m} {n}" for m, n in budget.quotas.items()
        )
        yield f"Protected: {', '.join((*procedure.watch.protect, *procedure.watch.pinned)) or 'nothing'}"
    yield ""
    for node in procedure.plan.nodes:
        notes = (
            ["parallel"] * node.parallel + ["always"] * node.always + [f"by {node.agent}"] * bool(node.agent)
        )
        notes += [_scope(node)] if procedure.watch else []
        notes += [f"after {', '.join(node.after)}"] if node.after != earlier else []
        yield one_line(node.id) + (f"  ({'; '.join(notes)})" if notes else "")
        for command in node.commands:
            yield "    $ " + command.cmd.rstrip().replace("\n", "\n      ")
        earlier = (node.id,)


def _scope(node: Node) -> str:
    if node.writes is None:
        return "writes anywhere"
    return f"writes {', '.join(node.writes)}" if node.writes else "read-only"


def _label(procedure: Procedure, node: Node) -> str:
    return one_line(node.id if procedure.document.has_agents else node.commands[0].name, 60)


def as_mermaid(procedure: Procedure) -> Iterator[str]:
    names = {node.id: f"n{number}" for number, node in enumerate(procedure.plan.nodes)}
    yield "flowchart TD"
    for node in procedure.plan.nodes:
        label = re.sub(r"[^\w ./-]", lambda found: f"#{ord(found[0])};", _label(procedure, node))
        yield f'  {names[node.id]}[["{label}"]]' if node.parallel else f'  {names[node.id]}["{label}"]'
    for before, after in build_graph(procedure.plan).edges:
        yield f"  {names[before]} --> {names[after]}"


def as_dot(procedure: Procedure) -> Iterator[str]:
    def quoted(text: str) -> str:
        return json.dumps(text, ensure_ascii=False)

    yield "digraph plan {"
    yield "  node [shape=box];"
    for node in procedure.plan.nodes:
        border = ", peripheries=2" * node.parallel
        yield f"  {quoted(node.id)} [label={quoted(_label(procedure, node))}{border}];"
    for before, after in build_graph(procedure.plan).edges:
        yield f"  {quoted(before)} -> {quoted(after)};"
    yield "}"
