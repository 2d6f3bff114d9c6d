"""Plots of how the methods work."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from numpy.typing import ArrayLike

from ..errors import DataError
from ..sketch.textbook import sensitivities
from ..solvers.work import equal_size_steps, fastest_k, simulated_steps
from .axes import axes_or_new, label


def sensitivity_map(points: ArrayLike, centers: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Each point's chance in one draw of the textbook sampler, over its first two coordinates."""
    bounds, rows, centres = sensitivities(points, centers), np.asarray(points), np.asarray(centers)
    if rows.shape[1] < 2:
        raise DataError("the sensitivity map needs points with at least two coordinates")
    ax, order, few = axes_or_new(ax), np.argsort(bounds), len(rows) <= 500
    size, shares = 30 if few else 5, bounds[order] / bounds.sum()
    dots = ax.scatter(rows[order, 0], rows[order, 1], size, shares, norm=LogNorm(), linewidths=0)
    ax.scatter(centres[:, 0], centres[:, 1], 70 if few else 14, "red", marker="x", linewidths=1.2)
    ax.figure.colorbar(dots, ax=ax, label="probability")
    label(ax, "Sampling probability (x: rough centres)", "", "")
    return ax


def medoid_work(
    n: int | Sequence[int] = (1_000, 10_000, 100_000), *, skew: float = 1.0, ax: Axes | None = None
) -> Axes:
    """Distances in one alternating iteration against k, for each n, with the minima marked."""
    ax = axes_or_new(ax)
    for index, count in enumerate(np.atleast_1d(n).tolist()):
        ks = np.unique(
            [fastest_k(count), *np.geomspace(1, min(count, 30 * fastest_k(count)), 60).astype(int)]
        ).tolist()
        equal = [equal_size_steps(count, k) for k in ks]
        skewed = [simulated_steps(count, k, skew=skew) for k in ks]
        for steps, sizes, style, offset in (
            (equal, "equal", "-", -13),
            (skewed, "skewed", "--", 7),
        ):
            least = ks[int(np.argmin(steps))], min(steps)
            ax.loglog(ks, steps, style, color=f"C{index}", label=f"n = {count:,}, {sizes} sizes")
            ax.plot(*least, "o", color=f"C{index}")
            text, shift = f"k = {least[0]}", (0, offset)
            ax.annotate(text, least, shift, textcoords="offset points", ha="center", fontsize=8)
    ax.margins(y=0.1)
    ax.legend(fontsize=8, loc="upper left", bbox_to_anchor=(1, 1))
    label(ax, "Work of the alternating medoid method", "k", "distances an iteration")
    return ax
