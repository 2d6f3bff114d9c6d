"""The sieve's standing cells, and the line in each that turns an event's gap into its chance.

A gap is the squared Euclidean distance to a near centre, where the metric's own points are embedded.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from .._types import Array, Floats, Integers
from ..kernels.products import assign_by_products
from ..kernels.sharing import SharedJobs
from ..kernels.sifting import BASE, SLOPE
from ..kernels.tails import MOST_TAILS
from ..spaces.base import Space
from ..spaces.scaling import Moments
from ..spaces.shortcut import telling_axes
from ..spaces.vectors import Euclidean, VectorSpace
from .cells import group_reach
from .grid import DAY, HOUR
from .new_events import PLAINLY_FIT, Check
from .queue import Queue
from .reduce import seed_count
from .settings import TreeSettings
from .stored import StoredEvents

_SMALLEST_PILOT, _PILOT_PER_SEED, _MOST_SEEDS = 1024, 16, 4096
# The shares of the rate that go by an event's cost among all, by its cost in its cell, by its weight
# among all, and by its weight in its cell. With EVEN_SHARE they sum to 1.
_COST, _CELL_COST, _WEIGHT, _CELL_WEIGHT = 0.3, 0.15, 0.2, 0.2
# The cost of a cell with fewer rows than this in the pilot is not known.
_FEW_ROWS = 8
# At this rate the sieve has as many cells as a reduction. Slices need theirs sooner, for their counts.
_RATE_FOR_ALL_SEEDS, _SLICE_FAVOUR = 1 / 16, 4
_STEEPEST = 1e60
# float32 has no room for centres that are this many times as far out as the usual one.
_TOO_FAR = 1e7
# In units where the farthest centre is this far, float32 has the most room on both sides.
_REACH = 1e4


@dataclass(frozen=True, eq=False)
class Sieve:
    """One with no centres keeps every event. Text and a user's own metric have such a one."""

    centres: Array
    units: Floats
    #: Those that tell the centres apart.
    axes: Integers
    #: Up to this gap a centre is near enough, even if another may be nearer.
    harmless: float
    #: A row for each cell, with the columns of `kernels/sifting.py`.
    cells: Floats
    #: Whether a value past the limit could pass for a usual one.
    is_blind: bool = False

    @classmethod
    def open(cls) -> "Sieve":
        return cls(
            np.empty((0, 0)), np.empty(0), np.empty(0, np.int64), 1.0, np.full((1, 2), np.inf)
        )

    @classmethod
    def fitted(
        cls,
        pilot: StoredEvents,
        settings: TreeSettings,
        known: Moments | None,
        rate: float,
        rng: np.random.Generator,
    ) -> "Sieve":
        """For events like the pilot's, of which about `rate` are to survive."""
        assert isinstance(settings.space, VectorSpace)
        rows, weights = settings.space.embed(pilot.points), pilot.weights / pilot.weights.max()
        moments = settings.moments_of([pilot], known)
        units = np.ones(rows.shape[1]) if moments is None else _scaling(moments, settings)
        centres = _centres(rows, units, _seeds(pilot, settings, rate), settings.size, rng)
        centres, units = _within_float32(centres, units)
        axes = telling_axes(rows, weights, centres, units)
        labels, gaps = np.empty(len(rows), np.int32), np.empty(len(rows), np.float32)
        assign_by_products(_read_only(rows), centres, units, axes, 1e-30, labels, gaps)
        cells = _lines(labels, gaps.astype(float), weights, len(centres), rate)
        cells /= rate * pilot.weights.max()
        if settings.tails_of(rows):
            cells = np.concatenate([cells, cells])
        harmless = max(1e-30, 4 * float(np.partition(gaps, len(gaps) // 2)[len(gaps) // 2]))
        # An embedding has to be given valid points.
        is_blind = settings.space.embeds or bool(units.min() < 1e-50 or _squares(centres) > 1e100)
        return cls(centres, units, axes, harmless, cells, is_blind)

    @property
    def tails(self) -> int:
        """How many features' tails it has groups for."""
        has_groups = len(self.cells) == 2 * len(self.centres)
        return min(MOST_TAILS, self.centres.shape[1]) if has_groups else 0

    def rows_of(self, queue: Queue, space: Space, threads: int, check: Check | None) -> list[Array]:
        """The queue's points in two parts, as the kernel measures them."""
        if not isinstance(space, VectorSpace):
            return [_read_only(self.centres)] * 2
        parts = [part.points for part in queue.parts]
        if self.is_blind and check is not None and not sum(map(_squares, parts)) < PLAINLY_FIT:
            check()
        if space.embeds:
            embedding = SharedJobs([partial(space.embed, points) for points in parts], threads)
            parts = embedding.start().results()
        return [_read_only(rows) for rows in (parts[0][:0], *parts)[-2:]]


def pilot_of(queue: Queue, settings: TreeSettings, check: Check | None) -> StoredEvents:
    """A few of these events, from all along them."""
    wanted = max(_SMALLEST_PILOT, _PILOT_PER_SEED * _most_seeds(queue.parts[0].points, settings))
    count, steps = queue.count, np.arange(min(queue.count, wanted))
    # The golden ratio leaves no stride that could alias.
    rows = ((steps + steps * 0.6180339887 % 1) * (count / len(steps))).astype(np.int64)
    plain = Queue([part._replace(kept=None) for part in queue.parts])
    pilot = StoredEvents.concat([part.stored() for part in plain.take(rows)])
    if check is not None and not _squares(pilot.points) < PLAINLY_FIT:
        check()
    return pilot


def _most_seeds(like: Array, settings: TreeSettings) -> int:
    return min(seed_count(like, settings.size, settings.max_k), _MOST_SEEDS)


def _seeds(pilot: StoredEvents, settings: TreeSettings, rate: float) -> int:
    """Every event is measured against every cell. So the fewer survive, the fewer cells pay."""
    if settings.by:
        rate = 1.0
    elif pilot.times is not None:
        # Small slices keep more. A few stray times do not stretch the span between quartiles.
        width, events = settings.resolution or HOUR, int(pilot.sequence[-1] - pilot.sequence[0]) + 1
        quarters = np.sort(pilot.times)[[len(pilot) // 4, len(pilot) * 3 // 4]]
        slices = 2 * int(quarters[1] - quarters[0]) / 1e6 / (width if width > 0 else 30 * DAY)
        rate += slices * settings.slice_size(width) / events * _SLICE_FAVOUR
    most = _most_seeds(pilot.points, settings)
    return min(most, max(1, int(most * rate / _RATE_FOR_ALL_SEEDS) // 8) * 8)


def _centres(rows: Array, units: Floats, seeds: int, size: int, rng: np.random.Generator) -> Array:
    """From half of the pilot, so that the rest shows how well they serve. Each far group gets one."""
    some = rows.take(rng.permutation(len(rows))[: (len(rows) + 1) // 2], axis=0)
    draws = rng.random(min(max(seeds, size // 16), _MOST_SEEDS))
    return some[Euclidean(units).seed_with_far_groups(some, draws, seeds, group_reach(rows) ** 2)]


def _squares(points: Array) -> float:
    return float(np.einsum("ij,ij", points, points))


def _read_only(rows: Array) -> Array:
    """So that one compiled form serves all arrays."""
    rows = rows.view()
    rows.flags.writeable = False
    return rows


def _scaling(moments: Moments, settings: TreeSettings) -> Floats:
    units = settings.scaled_by(moments).units
    assert units is not None
    # The first events to differ in a constant column will be very far, once it is scaled.
    is_constant = moments.deviations() == 0
    if settings.unscaled is not None:
        is_constant &= ~settings.unscaled
    return np.where(is_constant, 1e6 / np.maximum(np.abs(moments.mean), 1), units)


def _within_float32(centres: Array, units: Floats) -> tuple[Array, Floats]:
    """The centres that it can hold together, and units for them. An event as far as the others is
    certain to survive without a cell."""
    reaches = np.abs((centres - centres[0].astype(float)) * units).max(axis=1)
    are_near = reaches <= _TOO_FAR * np.sort(reaches)[len(reaches) // 2]
    reach = reaches[are_near].max() or np.abs(centres[0] * units).max() or 1.0
    with np.errstate(over="ignore"):
        units = np.minimum(units * _REACH / reach, np.finfo(centres.dtype).max)
    return centres[are_near], units


def _lines(labels: Integers, gaps: Floats, weights: Floats, count: int, rate: float) -> Floats:
    """The reduce step's sensitivity, scaled to the rate. No event counts for more than one survivor,
    or an outlier in the pilot would leave no share for the others."""
    costs, draws = weights * gaps, rate * len(labels)
    lightest = np.sort(costs)
    certain = np.arange(min(len(costs), int(np.ceil(_COST * draws))))
    rest = np.cumsum(lightest)[len(costs) - 1 - certain]
    slope = float(((_COST * draws - certain) / np.maximum(rest, 1 / _STEEPEST)).max())
    rows, usual = np.bincount(labels, None, count), _COST * rate / slope
    cell_costs = np.bincount(labels, np.minimum(costs, 1 / slope), count)
    cell_costs = np.maximum(cell_costs, usual * np.where(rows < _FEW_ROWS, _FEW_ROWS, 1e-3 * rows))
    cell_weights = np.maximum(np.bincount(labels, weights, count), weights.mean())
    cells = np.empty((count, 2))
    cells[:, SLOPE] = slope + _CELL_COST * draws / count / cell_costs
    cells[:, BASE] = draws * (_WEIGHT / weights.sum() + _CELL_WEIGHT / count / cell_weights)
    return cells
