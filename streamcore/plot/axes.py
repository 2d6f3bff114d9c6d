"""What the plots share."""

from typing import Any

from matplotlib import colormaps
from matplotlib.axes import Axes


def axes_or_new(ax: Axes | None) -> Axes:
    if ax is None:
        from matplotlib import pyplot  # Picks a backend, which drawing to a file has no need of.

        ax = pyplot.subplots(layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def label(ax: Axes, title: str, x: str, y: str) -> None:
    """Field names are the user's text, in which `$` starts no formula."""
    for setter, text in ((ax.set_title, title), (ax.set_xlabel, x), (ax.set_ylabel, y)):
        setter(printable(text)[:100], parse_math=False)


def printable(text: str) -> str:
    return "".join(filter(str.isprintable, text))


def colours(ids: Any) -> Any:
    """By id, so a cluster keeps its colour from plot to plot."""
    return colormaps["tab20"](2 * ids % 20 + ids // 10 % 2)
