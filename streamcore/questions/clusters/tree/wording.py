"""A hierarchy as an outline."""

from typing import Any

from ...tables import Table
from ...wording import estimate, record_text, share_text

# Past this depth the outline is indented no further.
_DEEPEST = 24


def node_text(node: dict[str, Any]) -> str:
    """What a node is about: its label, or else the central event of its heaviest cluster."""
    if "label" in node:
        return str(node["label"])
    return "" if node["children"] else record_text(node["event"])[:120]


def tree_table(nodes: list[dict[str, Any]]) -> Table:
    lasts, rows = {node["children"][-1] for node in nodes if node["children"]}, []
    indents: dict[int, str] = {}
    for node in nodes:
        above, is_last = indents.get(node["parent"], ""), node["id"] in lasts
        branch = "" if node["parent"] is None else above + ("`- " if is_last else "|- ")
        indents[node["id"]] = (branch and above + ("   " if is_last else "|  "))[: 3 * _DEEPEST]
        share = share_text(node["share"], node["weight_interval"])
        figures = (
            estimate(node["weight"], node["weight_interval"]),
            share,
            f"{len(node['cluster_ids']):,}",
        )
        rows.append([f"{branch}{node['id']}", *figures, node_text(node)])
    return Table(
        ["node", "weight", "share", "clusters", "label" if "label" in nodes[0] else "example"], rows
    )
