"""k-means with many centres on wide vectors.

The search is in a projection. It starts from several times too many centres and joins them, which
does the work of greedy seeding and local search in a few passes. Lloyd then polishes on all the axes.
"""

import numpy as np

from .._types import Array, Floats, Integers
from ..sketch.cells import draw
from ..sketch.grid import sums
from ..spaces.shortcut import assign_on_axes
from ..spaces.wide import LARGEST_SQUARE, Float32Axes, blocks, nearest_by_products
from .lloyd import Partition, Problem
from .ward import join_down

_DEPTH, _SPARE, _GLANCE = 128, 8, 4096
_SURPLUS, _ROWS_EACH, _FIRST_SEEDS = 4, 8, 8
# After joining down to this share, the points choose their centres again.
_STEP = 0.6
# Passes on all the axes of more multiply-adds than this are made only if a trial gains this share.
_DEAR_PASS, _WORTH_IT = 3 * 10**10, 0.02


class WideProblem(Problem):
    def _nearest(self, centres: Floats, rows: Integers | None = None) -> tuple[Integers, Floats]:
        return nearest_by_products(
            self.rows if rows is None else self.rows[rows], centres, self.units, self.threads
        )


def fit_many(
    problem: WideProblem, k: int, tolerance: float, rng: np.random.Generator
) -> Floats | None:
    """None if the projection cannot tell k centres apart."""
    if (rows := _projected(problem, rng)) is None:
        return None
    projected = Problem(
        rows, problem.weights, np.ones(rows.shape[1]), np.float64, False, problem.threads
    )
    surplus = max(k + k // 4, min(_SURPLUS * k, len(rows) // _ROWS_EACH))
    partition, every = _seeded(projected, surplus, rng), np.ones(k, bool)
    while len(partition.centres) > k:
        weights = sums(partition.labels, problem.weights, len(partition.centres))
        count = max(k, int(_STEP * len(weights)))
        partition = _assigned(
            projected, join_down(projected.means(partition, weights > 0), weights, count)
        )
    if len(partition.centres) < k:
        return None
    partition = _assigned(projected, projected.means(partition, every))
    anywhere = np.tile(problem.rows[0].astype(float), (k, 1))
    centres = problem.means(partition._replace(centres=anywhere), every)
    if problem.rows.size * k > _DEAR_PASS and _is_settled(problem, centres, partition.labels, rng):
        return centres
    return problem.descend(centres, tolerance).centres


def _is_settled(
    problem: Problem, centres: Floats, labels: Integers, rng: np.random.Generator
) -> bool:
    """Whether these labels cost little more than the nearest centres would."""
    trial = draw(problem.weights[:0], problem.weights, _GLANCE, rng)
    rows = problem.rows[trial]
    own = np.square((rows - centres[labels[trial]]) * problem.units).sum()
    return bool(
        own <= (1 + _WORTH_IT) * nearest_by_products(rows, centres, problem.units, 1)[1].sum()
    )


def _projected(problem: Problem, rng: np.random.Generator) -> Array | None:
    """The rows on about their principal axes, found by subspace iteration."""
    rows, width = problem.rows, problem.rows.shape[1]
    float32, parts = Float32Axes.around(rows, problem.units), list(blocks(len(rows), 8 * width))
    squares = np.concatenate([float32.place(rows[part])[1] for part in parts])
    if not 0 < squares.max() < LARGEST_SQUARE:
        return None
    if width <= 1.5 * _DEPTH:
        return float32.place(rows)[0]
    some, own = float32.place(rows[draw(problem.weights, squares, _GLANCE, rng)])
    some /= np.sqrt(own[:, None])
    axes = rng.standard_normal((width, _DEPTH), np.float32)
    for _ in range(3):
        axes[:, :-_SPARE] = some.T @ (some @ axes[:, :-_SPARE])
        axes = np.linalg.qr(axes)[0]
    projected = np.concatenate([float32.place(rows[part])[0] @ axes for part in parts])
    # A row that lies unusually far off those axes goes as far along the spare, random ones.
    main, spare = projected[:, :-_SPARE], projected[:, -_SPARE:]
    off = np.sqrt(np.maximum(0, squares - np.einsum("ij,ij->i", main, main)))
    lengths = np.maximum(np.linalg.norm(spare, axis=1), 1e-20)
    spare *= np.maximum(1, (off - 1.5 * np.median(off)) / lengths)[:, None]
    return projected


def _seeded(problem: Problem, count: int, rng: np.random.Generator) -> Partition:
    """D² sampling, half as many seeds again at a time. There are fewer if the points run out."""
    rows, weights = problem.rows, problem.weights
    chosen = np.unique(draw(weights[:0], weights, _FIRST_SEEDS, rng))
    _, labels, gaps, _ = _assigned(problem, rows[chosen].astype(float))
    while more := min(count - len(chosen), len(chosen) // 2 + _FIRST_SEEDS):
        if not len(drawn := np.unique(draw(weights, gaps, more, rng))):
            break
        found = _assigned(problem, rows[drawn].astype(float))
        labels = np.where(found.gaps < gaps, found.labels + np.int32(len(chosen)), labels)
        gaps, chosen = np.minimum(gaps, found.gaps), np.append(chosen, drawn)
    return Partition(rows[chosen].astype(float), labels, gaps, float(weights @ gaps))


def _assigned(problem: Problem, centres: Floats) -> Partition:
    rows, units, axes = problem.rows, problem.units, np.arange(centres.shape[1])
    found = assign_on_axes(rows, centres.astype(np.float32), units, axes, problem.threads)
    labels, gaps = found or nearest_by_products(rows, centres, units, problem.threads)
    return Partition(
        centres, labels, gaps.astype(float), float(np.einsum("i,i", problem.weights, gaps))
    )
