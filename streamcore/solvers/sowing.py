"""The start of a search for many centres: the rows on their main axes, and seeds among them."""

import math
from typing import NamedTuple

import numpy as np

from .._types import Array, Floats, Integers
from ..kernels.progress import advance
from ..kernels.sharing import in_blocks
from ..sketch.cells import draw
from ..spaces.levels import Levels
from ..spaces.shortcut import assign_on_axes
from ..spaces.wide import LARGEST_SQUARE, MOST_FOR_AXES, Factor, Float32Axes, main_axes

_SPARE_AXES, _FIRST_SEEDS = 8, 32
# A trial of so many rows tells whether the main axes lose more than this share of the spread.
_TRIAL, _MOST_LOST = 256, 0.45
# While the cost falls faster than this power of the seeds' number, they are finding new groups.
_STEEP = 0.3
_BLOCK_VALUES = 2**18


class Projected(NamedTuple):
    rows: Array
    #: Whether the other axes hold so much of the spread that a search must not leave them out.
    is_lossy: bool


def projected(
    rows: Array,
    weights: Floats,
    float32: Float32Axes,
    depth: int,
    threads: int,
    rng: np.random.Generator,
) -> Projected | None:
    """The rows in float32, on at most `depth` axes. None if float32 cannot hold them."""
    width, axes, usual, is_lossy = rows.shape[1], None, np.inf, False
    if width > depth:
        some = float32.place(rows[draw(weights[:0], weights, MOST_FOR_AXES, rng)])[0]
        axes = _with_spare_axes(main_axes(some, depth - _SPARE_AXES), rng)
        others, squares = float32.place(rows[draw(weights[:0], weights, _TRIAL, rng)])
        off = float(np.median(_lengths_off(axes.times(others), squares)))
        usual, is_lossy = 1.5 * off, bool(off * off > _MOST_LOST * np.median(squares))
    turned, largest = np.empty((len(rows), min(width, depth)), np.float32), [0.0]

    @np.errstate(over="ignore", invalid="ignore")
    def project(part: slice) -> None:
        placed, squares = float32.place(rows[part])
        largest.append(squares.max())
        turned[part] = placed if axes is None else axes.times(placed)
        # A row that lies unusually far off the main axes goes as far along the spare ones.
        if axes is not None and (off := _lengths_off(turned[part], squares)).max() > usual:
            spare = turned[part, -_SPARE_AXES:]
            spare *= np.maximum(1, (off - usual) / (np.linalg.norm(spare, axis=1) + 1e-20))[:, None]

    in_blocks(project, len(rows), _BLOCK_VALUES // width + 1, threads)
    return Projected(turned, is_lossy) if max(largest) < LARGEST_SQUARE else None


def _with_spare_axes(main: Array, rng: np.random.Generator) -> Factor:
    """The spare ones are random, and at right angles to the main ones."""
    width = main.shape[1]
    spare = rng.standard_normal((_SPARE_AXES, width), np.float32) / np.float32(math.sqrt(width))
    return Factor(np.concatenate([main, spare - Factor(main.T).times(Factor(main).times(spare))]))


@np.errstate(over="ignore", invalid="ignore")
def _lengths_off(turned: Array, squares: Floats) -> Floats:
    main = turned[:, :-_SPARE_AXES]
    return np.asarray(np.sqrt(np.maximum(0, squares - np.einsum("ij,ij->i", main, main))))


def sown(
    rows: Array, weights: Floats, least: int, most: int, threads: int, rng: np.random.Generator
) -> Integers:
    """Each row's nearest seed. Past the `least`, sowing goes on while it keeps finding new groups.

    Seeds are drawn half as many again at a time, by the fourth power of the distance. In many
    dimensions, the square hardly favours a group that has no seed yet.
    """
    rows = np.ascontiguousarray(rows)
    units, axes = np.ones(rows.shape[1]), np.arange(rows.shape[1])
    labels, gaps = np.zeros(len(rows), np.int32), np.ones(len(rows))
    seeds, cost, pays = 0, np.inf, False
    while (room := (most if pays else least) - seeds) > 0:
        advance(seeds, seeds + room)
        count = min(room, seeds // 2 + _FIRST_SEEDS)
        if not len(drawn := np.unique(draw(weights, gaps, count, rng, power=2))):
            break
        found = assign_on_axes(rows, rows[drawn], units, axes, threads)
        nearest, own = found or Levels(rows[drawn], units, threads).nearest(rows)
        are_nearer = (own < gaps) | (not seeds)
        labels = np.where(are_nearer, nearest + np.int32(seeds), labels)
        gaps, before = np.where(are_nearer, own, gaps), cost
        cost = float(np.einsum("i,i", weights, gaps))
        pays = bool(seeds) and cost < before * (1 + count / seeds) ** -_STEEP
        seeds += len(drawn)
    return labels
