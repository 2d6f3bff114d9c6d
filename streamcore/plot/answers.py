"""Plots of an answer."""

import numpy as np
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ..clustering import Clustering, answer_of
from ..errors import UsageError
from ..questions.clusters.projection import project
from ..records.quantities import Duration
from .axes import axes_or_new, colours, label

_POINTS = 6000
_MOST_LABELS = 40


def clusters(result: Clustering, *, ax: Axes | None = None) -> Axes:
    """The weighted events, each with an area by its weight, and the centres."""
    ax, plane, ids = axes_or_new(ax), project(answer_of(result), _POINTS), result.cluster_ids
    sizes = np.clip(plane.weights / np.median(plane.weights), 0.3, 8) * (
        6 if len(plane.points) > 500 else 20
    )
    x, y = plane.points.T
    ax.scatter(x, y, sizes, colours(ids[plane.labels]), alpha=0.5, linewidths=0)
    labelled = result.k <= _MOST_LABELS
    size, colour = (170, "white") if labelled else (14, "black")
    ax.scatter(plane.centres[:, 0], plane.centres[:, 1], size, colour, edgecolors="black")
    for id_, (x, y) in zip(ids if labelled else (), plane.centres, strict=False):
        ax.text(x, y, str(id_), fontsize=8, ha="center", va="center_baseline")
    label(ax, f"{result.k} clusters over the weighted coreset", *plane.axes)
    return ax


def cost_curve(result: Clustering, *, ax: Axes | None = None) -> Axes:
    """Cost against k, with the chosen k marked, for a result of k="auto"."""
    if not result.scores:
        raise UsageError("the cost curve comes with k='auto'")
    ax = axes_or_new(ax)
    ks, costs = ([score[key] for score in result.scores] for key in ("k", "cost"))
    ax.plot(ks, costs, ".-")
    ax.axvline(result.k, color="grey", linestyle=":", label=f"chosen: k = {result.k}")
    ax.set_yscale("log" if min(costs) > 0 else "linear")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.legend()
    label(ax, "Cost against k", "k", "cost")
    return ax


def weights_over_time(result: Clustering, every: Duration, *, ax: Axes | None = None) -> Axes:
    """Each cluster's weight by period, stacked."""
    ax, (starts, weights) = axes_or_new(ax), result.over_time(every)
    last_length = np.diff(starts).max() if len(starts) > 1 else np.timedelta64(1, "h")
    edges = np.append(starts, starts[-1] + last_length)
    heights = np.vstack([weights, weights[-1:]]).T
    ids = result.cluster_ids
    ax.stackplot(edges, heights, step="post", colors=colours(ids), labels=list(map(str, ids)))
    ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(ax.xaxis.get_major_locator()))  # type: ignore[no-untyped-call]
    if result.k <= _MOST_LABELS:
        ncols = result.k // 16 + 1
        ax.legend(title="cluster", loc="upper left", bbox_to_anchor=(1, 1), fontsize=8, ncols=ncols)
    label(ax, f"Weight by period ({every})", answer_of(result).zone or "UTC", "weight")
    return ax
