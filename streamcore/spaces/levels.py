"""Many centres, arranged so that a point's nearest is found exactly, without measuring most of them.

`kernels/shortlists.py` has the method.
"""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._types import Array, Floats, Integers
from ..kernels.groups import LANES
from ..kernels.sharing import in_blocks
from ..kernels.shortlists import BLOCK, find_nearest_of_many
from .wide import LARGEST_SQUARE, Factor, Float32Axes, main_axes

#: The depths of outline to try, each with that of the fuller one.
_DEPTHS = (16, 63), (32, 127), (48, 191), (64, 191), (96, 191), (128, 255)
_AXES_FOR_TILES, _TRIAL = 32, 2 * BLOCK
# Finding the axes and trying each depth pays once the points times the centres are so many.
_WORTH_AXES = 10_000_000
_BLOCK_VALUES, _BLOCK_WORK, _CACHED = 2**18, 2**28, 2**21


def are_many(centres: int, width: int) -> bool:
    """Whether `Levels` is faster than measuring each centre."""
    return centres >= 512 or (centres >= 128 and width >= 64 and centres * width >= 2**15)


class _Outlines(NamedTuple):
    """The centres as the kernel takes them: on so many of some `axes`, or on all their own."""

    axes: Factor | None
    depth: int
    numbers: Integers
    terms: Array
    fuller: Array
    balls: Array
    radii: Array


class Levels:
    """It picks its axes once it has seen enough points. That changes its speed, and never a result."""

    def __init__(self, centres: Array, units: Floats, threads: int) -> None:
        self._float32 = Float32Axes.around(centres, units)
        self._units, self._threads = units, threads
        self._centres = np.asarray(centres * units, float)
        self._placed, self._squares = self._place(centres)
        # A sum of d products errs by at most this share of |x|² + |c|².
        self._error = (centres.shape[1] + 16) * 2.0**-22
        self._errors = self._error * self._squares
        self._seen = 0
        self._chosen: _Outlines | None = None

    def nearest(
        self,
        points: Array,
        embed: Callable[[Array], Array] = np.ascontiguousarray,
        guesses: Integers | None = None,
    ) -> tuple[Integers, Floats]:
        """Labels and squared distances, as differences in float64 would give them.

        Good `guesses` at the labels save time, the more so as points with the same one go together.
        """
        labels = np.full(len(points), -1, np.int32) if guesses is None else guesses.astype(np.int32)
        gaps, order = np.empty(len(points)), None
        if guesses is not None and self._placed.nbytes > _CACHED:
            order = np.argsort(guesses, kind="stable")
        self._seen += len(points)
        if self._chosen is None and self._seen * len(self._centres) >= _WORTH_AXES:
            some = slice(None, None, len(points) // _TRIAL + 1)
            self._chosen = self._fastest(embed(points[some]), labels[some])
        outlines = self._chosen or self._whole

        def search(part: slice) -> None:
            own = part if order is None else order[part]
            labels[own], gaps[own], _ = self._search(outlines, embed(points[own]), labels[own])

        rows = min(_BLOCK_VALUES // len(self._units), _BLOCK_WORK // outlines.terms.size)
        in_blocks(search, len(points), BLOCK * max(8, rows // BLOCK), self._threads)
        return labels, gaps

    def _place(self, rows: Array) -> tuple[Array, Floats]:
        placed, squares = self._float32.place(rows)
        return placed, np.where(squares < LARGEST_SQUARE, squares, np.nan)

    def _search(
        self, outlines: _Outlines, rows: Array, guesses: Integers
    ) -> tuple[Integers, Floats, int]:
        """Labels, gaps, and about how many multiply-adds they took."""
        labels, gaps = guesses.copy(), np.empty(len(rows))
        (placed, squares), axes = self._place(rows), outlines.axes
        own = self._outlined(
            placed if axes is None else axes.times(placed), outlines.depth, squares
        )
        centres = self._centres, self._placed, self._errors, *outlines[2:]
        work = find_nearest_of_many(
            rows, placed, *own, squares, *centres, self._units, self._error, labels, gaps
        )
        return labels, gaps, work + (0 if axes is None else axes.count * rows.size)

    @cached_property
    def _whole(self) -> _Outlines:
        numbers = _in_tiles(self._placed[:, :_AXES_FOR_TILES])
        return self._arranged(numbers, None, len(self._units), self._placed)

    def _fastest(self, trial: Array, guesses: Integers) -> _Outlines:
        count, width = self._placed.shape
        # A fuller outline is worth its making only if it is much shorter than a centre, and they are many.
        depths = [
            (depth, fuller if 2 * fuller <= width and 8 * fuller <= count else depth)
            for depth, fuller in _DEPTHS
            if 2 * depth <= width and 5 * depth <= count
        ]
        if not depths:
            return self._whole
        axes = main_axes(self._placed, max(map(max, depths)))
        turned = Factor(axes).times(self._placed)
        numbers = _in_tiles(turned[:, :_AXES_FOR_TILES])
        tried = (
            self._arranged(numbers, Factor(axes[:most]), own, turned[:, :most])
            for own, most in depths
        )
        works = ((self._search(each, trial, guesses)[2], each) for each in tried)
        work, best = min(works, key=lambda pair: pair[0])
        return best if work < trial.size * count else self._whole

    @np.errstate(over="ignore", invalid="ignore")
    def _arranged(
        self, numbers: Integers, axes: Factor | None, depth: int, turned: Array
    ) -> _Outlines:
        squares, shrunk = self._squares[numbers], np.float32(1 - self._error)
        outlines, fuller = self._outlined(turned[numbers], depth, squares)
        tiles = outlines[:, :-1].reshape(-1, LANES, outlines.shape[1] - 1)
        means = tiles.mean(axis=1)
        offsets = tiles - means[:, None]
        farthest = np.einsum("ijk,ijk->ij", offsets, offsets).max(axis=1)
        errors = self._error * squares.reshape(-1, LANES).max(axis=1)
        radii = (np.sqrt(farthest) + 2 * np.sqrt(errors)).astype(np.float32)
        balls = np.column_stack([-2 * means, np.einsum("ij,ij->i", means, means) * shrunk])
        outlines[:, :-1] *= -2
        outlines[:, -1] = squares * shrunk
        return _Outlines(
            axes, depth, numbers, Factor(outlines).tiles, fuller, Factor(balls).tiles, radii
        )

    @np.errstate(over="ignore", invalid="ignore")
    def _outlined(self, turned: Array, depth: int, squares: Floats) -> tuple[Array, Array]:
        """Outlines of this depth, which end in 1; and those on all of `turned`, if it has more axes."""

        def outline(axes: Array, spare: int) -> Array:
            has_rest = axes.shape[1] < len(self._units)
            own = np.ones((len(axes), axes.shape[1] + has_rest + spare), np.float32)
            own[:, : axes.shape[1]] = axes
            if has_rest:  # Its length must not be understated.
                rest = squares * (1 + self._error / 2) - np.einsum("ij,ij->i", axes, axes)
                own[:, axes.shape[1]] = np.sqrt(np.maximum(rest, 0))
            return own

        has_more = depth < turned.shape[1]
        fuller = outline(turned, 0) if has_more else np.empty((len(turned), 0), np.float32)
        return outline(turned[:, :depth], 1), fuller


@np.errstate(over="ignore", invalid="ignore")
def _in_tiles(rows: Array) -> Integers:
    """An order in which each tile's rows are near each other. The last is repeated to fill its tile."""

    def ordered(members: Integers) -> list[Integers]:
        if len(members) <= LANES:
            return [members]
        own = rows[members]
        members = members[np.argsort(own[:, np.ptp(own, axis=0).argmax()])]
        half = -(-len(members) // (2 * LANES)) * LANES
        return ordered(members[:half]) + ordered(members[half:])

    return np.pad(np.concatenate(ordered(np.arange(len(rows)))), (0, -len(rows) % LANES), "edge")
