"""The figures that `--plot` writes."""

import os
import warnings

from matplotlib.figure import Figure

from ..clustering import Clustering, answer_of
from ..errors import UsageError
from ..store.files import replacing
from .answers import clusters, cost_curve, weights_over_time
from .theory import medoid_work
from .trees import tree

_SUFFIXES = (".png", ".svg", ".pdf", ".jpg")


def check_target(path: str) -> None:
    if not path.lower().endswith(_SUFFIXES):
        raise UsageError(f"--plot {path} must end in {', '.join(_SUFFIXES)}")
    if not os.path.isdir(os.path.dirname(path) or "."):
        raise UsageError(f"--plot {path}: there is no such folder")


def save_overview(result: Clustering, every: str | None, groups: int | None, path: str) -> None:
    """The clusters, and beside them whatever else the question produced."""
    panels = 1 + bool(result.scores) + bool(every) + bool(groups)
    figure = Figure(
        (6.5 * panels, max(5.2, 0.16 * min(groups or 0, result.k))), layout="constrained"
    )
    axes = iter(figure.subplots(1, panels, squeeze=False)[0])
    clusters(result, ax=next(axes))
    if result.scores:
        cost_curve(result, ax=next(axes))
    if every:
        weights_over_time(result, every, ax=next(axes))
    if groups:
        tree(result, groups, ax=next(axes))
    with warnings.catch_warnings(), replacing(path, answer_of(result).access) as file:
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(file, format=path.rpartition(".")[2].lower(), dpi=120)


def save_work(n: int, skew: float, path: str) -> None:
    check_target(path)
    figure = Figure((8.5, 5), layout="constrained")
    medoid_work(sorted({max(1, n // 10), n, 10 * n}), skew=skew, ax=figure.subplots())
    figure.savefig(path, dpi=120)
