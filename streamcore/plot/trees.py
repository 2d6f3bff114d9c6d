"""The plot of a hierarchy."""

from matplotlib.axes import Axes

from ..clustering import Clustering
from ..questions.clusters.tree.result import SHOWN, Tree
from ..questions.clusters.tree.wording import node_text
from ..questions.wording import share_text
from .axes import axes_or_new, label, printable

_LONGEST = 48


def tree(result: Clustering | Tree, n: int = SHOWN, *, ax: Axes | None = None) -> Axes:
    """The joins down to a cut into `n` groups, each with its share and its label."""
    own = result if isinstance(result, Tree) else result.tree()
    ax, nodes = axes_or_new(ax), own.nodes(n)
    leaves = [node for node in nodes if not node["children"]]
    # Ids rise with the joins, as their heights do.
    joins = sorted((node for node in nodes if node["children"]), key=lambda node: node["id"])
    heights = own.linkage[own.k - len(leaves) :, 2]
    floor = float(heights[0] - 0.1 * (heights[-1] - heights[0] or heights[0])) if joins else 0.0
    places = {node["id"]: (max(floor, 0.0), float(row)) for row, node in enumerate(leaves)}
    for node, height in zip(joins, heights.tolist(), strict=True):
        (x1, y1), (x2, y2) = (places[child] for child in node["children"])
        ax.plot([x1, height, height, x2], [y1, y1, y2, y2], color="tab:blue", linewidth=1)
        places[node["id"]] = height, (y1 + y2) / 2
        if node["parent"] is not None and node["depth"] <= 3:
            words = printable(", ".join(node_text(node).split(", ")[:2]))
            ax.annotate(
                words,
                places[node["id"]],
                (-2, 2),
                textcoords="offset points",
                ha="right",
                fontsize=6,
                color="dimgrey",
                parse_math=False,
            )
    texts = [
        f"{share_text(node['share'], node['weight_interval'])}  {printable(node_text(node))[:_LONGEST]}"
        for node in leaves
    ]
    ax.set_yticks(range(len(leaves)), texts, fontsize=8, parse_math=False)
    ax.yaxis.tick_right()
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    ax.set_ylim(len(leaves) - 0.5, -0.5)
    ax.set_xlim(ax.get_xlim()[1], max(floor, 0.0))
    label(ax, f"{own.k:,} clusters in {len(leaves):,} groups", "Ward distance", "")
    return ax
