"""This module validates a user's causal graph against the table."""

from collections.abc import Collection, Sequence
from graphlib import CycleError, TopologicalSorter

from paritywatch.diagnosis.spec import CausalEdge
from paritywatch.errors import InputError
from paritywatch.table import resolve_column

Graph = dict[str, list[str]]
"""This maps each column to its parents, in topological order."""


def read_graph(
    edges: Sequence[CausalEdge], columns: Sequence[str], sensitive: Collection[str]
) -> Graph:
    """Sort the edges into a graph, refusing a cycle or a graph that no sensitive column affects."""
    causes: Graph = {}
    for edge in edges:
        cause, effect = (resolve_column(name, columns) for name in (edge.cause, edge.effect))
        causes.setdefault(effect, []).append(cause)
    try:
        order = list(TopologicalSorter(causes).static_order())
    except CycleError as error:
        cycle = " → ".join(map(repr, error.args[1]))
        raise InputError(f"`graph` has the cycle {cycle}. Remove one of these edges.") from None
    graph = {column: list(dict.fromkeys(causes.get(column, []))) for column in order}
    if graph and not any(descendants(graph, column) for column in sensitive):
        raise InputError(
            "No edge of `graph` has a sensitive column as its `cause`, so there is no change to "
            "propagate. Add one, or check that the edges do not point backward."
        )
    return graph


def descendants(graph: Graph, column: str) -> list[str]:
    """List every column that this one affects, in topological order."""
    reached = [column]
    for effect, causes in graph.items():
        if any(cause in reached for cause in causes):
            reached.append(effect)
    return reached[1:]
