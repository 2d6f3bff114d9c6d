"""`Tree`: the hierarchy of an answer's clusters, as users hold it."""

from operator import methodcaller
from typing import Any

import numpy as np

from ...._types import Floats, Integers
from ....records.quantities import whole_number
from ...wording import LEGEND
from ..answer import Answer
from .hierarchy import Hierarchy
from .report import describe_nodes, node_ids, tree_report
from .wording import tree_table

SHOWN = 16


class Tree:
    """The clusters, joined two at a time by Ward's rule. `Clustering.tree` makes one.

    >>> from streamcore import Summary
    >>> summary = Summary()
    >>> summary.add([[0], [0], [0], [1], [1], [10]])
    >>> [(node["cluster_ids"], node["weight"]) for node in summary.kmeans(3).tree().cut(2)]
    [([0, 1], 5.0), ([2], 1.0)]
    """

    def __init__(self, answer: Answer, result: object) -> None:
        self._result = result
        self._answer, self._hierarchy = answer, Hierarchy(answer.fit)
        self.k: int = self._hierarchy.k

    def cut(self, n: int) -> list[dict[str, Any]]:
        """The `n` groups that are left when the last joins are undone, heaviest first.

        Each has its `id`, `weight`, `weight_interval`, `share` and `cluster_ids`; the central `event`
        of its heaviest cluster; and its `label`, if the clusters have one.
        """
        return describe_nodes(self._answer, self._hierarchy, self._nodes(n))

    def predict(self, X: Any, n: int) -> Integers:
        """The id of the group, in a cut into `n`, that has each event's nearest cluster."""
        nodes, assigner, own = self._nodes(n), self._answer.assigner, self._answer.identity.ids
        groups = node_ids(self._answer)[nodes][self._hierarchy.groups(nodes)]
        order = np.argsort(own)
        clusters = assigner.assign(assigner.points(X)).cluster
        return np.asarray(groups[order[own[order].searchsorted(clusters)]])

    @property
    def linkage(self) -> Floats:
        """For `scipy.cluster.hierarchy`. Its observations are the clusters, in the order of `centers`."""
        own = self._hierarchy
        return np.column_stack([own.pairs, own.heights, own.sizes[self.k :]])

    def nodes(self, n: int = SHOWN) -> list[dict[str, Any]]:
        """The groups of a cut into at most `n` and all above them, each with its `parent` and `children`."""
        return tree_report(self._answer, self._hierarchy, whole_number(n, "n", 1, 2**62))

    def _nodes(self, n: int) -> Integers:
        return self._hierarchy.cut(whole_number(n, "n", 1, self.k))

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds only the result, which has a versioned format."""
        return methodcaller("tree"), (self._result,)

    def __repr__(self) -> str:
        return f"<Tree of {self.k:,} clusters>"

    def __str__(self) -> str:
        """The outline that the command prints."""
        legend = [] if self._answer.fit.selection.exact else ["", LEGEND]
        return "\n".join([*tree_table(self.nodes()).lines(), *legend])

    def _repr_pretty_(self, printer: Any, _: bool) -> None:
        printer.text(str(self))
