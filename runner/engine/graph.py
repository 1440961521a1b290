"""A plan as a networkx DAG. The library is imported only when it is needed, since that is slow."""

from typing import Any

from runner.model.plan import Plan


def build_graph(plan: Plan) -> Any:
    import networkx

    graph = networkx.DiGraph()
    graph.add_nodes_from(node.id for node in plan.nodes)
    graph.add_edges_from(plan.edges)
    if len(graph) != len(plan.nodes) or not networkx.is_directed_acyclic_graph(graph):
        raise ValueError("a plan must be a DAG over its own, distinct nodes")
    return graph


def with_descendants(plan: Plan, nodes: set[str]) -> set[str]:
    import networkx

    return {node for layer in networkx.bfs_layers(build_graph(plan), list(nodes)) for node in layer}
