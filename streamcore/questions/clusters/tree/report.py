"""The nodes of a hierarchy as JSON."""

from typing import Any

import numpy as np

from ...._types import Integers
from ...range.events import event_records, plain_data
from ..answer import Answer
from ..describe import central_rows
from ..intervals import total_intervals
from ..labels import labels
from .hierarchy import Hierarchy


def node_ids(answer: Answer) -> Integers:
    """A cluster has its own. The joins have those that follow the highest that any cluster has had."""
    ids = answer.identity.ids
    return np.append(ids, max(answer.identity.next_id, ids.max() + 1) + np.arange(len(ids) - 1))


def describe_nodes(answer: Answer, hierarchy: Hierarchy, nodes: Integers) -> list[dict[str, Any]]:
    """No two may overlap. Each is labelled against all the other events."""
    fit, ids, field = answer.fit, node_ids(answer), answer.schema.label
    events, groups = fit.selection.events, hierarchy.groups(nodes)[fit.labels]
    count = int(groups.max()) + 1
    intervals = total_intervals(fit.selection, groups, count, of_counts=False).tolist()
    names = None if field is None else labels(events, groups, count, field)
    clusters = [hierarchy.clusters_of(node) for node in nodes.tolist()]
    examples = event_records(
        events.take(central_rows(fit, [own[0] for own in clusters])), answer.schema
    )
    return [
        {
            "id": int(ids[node]),
            "weight": float(hierarchy.weights[node]),
            "weight_interval": intervals[place],
            "share": float(hierarchy.weights[node] / hierarchy.weights[-1]),
            "cluster_ids": ids[clusters[place]].tolist(),
            **({} if names is None else {"label": names[place]}),
            "event": examples[place],
        }
        for place, node in enumerate(nodes.tolist())
    ]


def tree_report(answer: Answer, hierarchy: Hierarchy, count: int) -> list[dict[str, Any]]:
    """The nodes down to a cut into `count`, each before those under it."""
    count, ids, described = min(count, hierarchy.k), node_ids(answer), dict[int, dict[str, Any]]()
    level: dict[int, int | None] = {hierarchy.root: None}
    depth = 0
    while level:
        for node, own in zip(
            level, describe_nodes(answer, hierarchy, np.array(list(level))), strict=True
        ):
            children = ids[hierarchy.children(node, count)].tolist()
            described[node] = own | {"parent": level[node], "children": children, "depth": depth}
        level = {
            child: int(ids[node]) for node in level for child in hierarchy.children(node, count)
        }
        depth += 1
    ordered, waiting = [], [hierarchy.root]
    while waiting:
        ordered.append(described[node := waiting.pop()])
        waiting += reversed(hierarchy.children(node, count))
    return list(plain_data(ordered))
