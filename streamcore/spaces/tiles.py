"""Points laid out for the distance kernels, for work that passes over them many times."""

import numpy as np

from .._types import Array, Floats, Integers
from ..kernels import distances
from ..kernels.lanes import LANE_BYTES
from ..kernels.threads import split_range

# float32 serves only while squares stay well inside its range, and while rounding the coordinates
# moves the cost by a negligible share.
_FLOAT32_RANGE = 1e-24, 1e30
_FLOAT32_NOISE = float(np.finfo(np.float32).eps) ** 2 / 1e-7


def suits_float32(weight: float, cost: float, spread: float, reach: float) -> bool:
    """Whether a k-means cost found in float32 can be trusted.

    `spread` is the weighted sum of squares about the origin, and `reach` the largest square.
    """
    smallest, largest = _FLOAT32_RANGE
    return reach < largest and weight * smallest < cost < np.inf and spread * _FLOAT32_NOISE < cost


class Tiles:
    """`(rows - origin) * units` in `dtype`. Centres are given in those same coordinates."""

    def __init__(
        self, rows: Array, origin: Floats, units: Floats, dtype: type, threads: int = 1
    ) -> None:
        self.count, width = rows.shape
        self._lanes = LANE_BYTES // np.dtype(dtype).itemsize
        self.data: Array = np.empty((-(-self.count // self._lanes), width, self._lanes), dtype)
        self._padded = len(self.data) * self._lanes
        self._threads = threads
        distances.fill_tiles(rows, origin, units, self.data)

    def nearest(self, centres: Array) -> tuple[Integers, Floats]:
        """Each point's nearest centre, and the squared distance to it."""
        centres = self._narrow(centres)
        labels, gaps = np.empty(self._padded, np.int32), np.empty(self._padded)

        def run(start: int, stop: int) -> None:
            first = start * self._lanes
            distances.find_nearest(
                self.data[start:stop], centres, None, labels[first:], gaps[first:]
            )

        split_range(run, len(self.data), self.count * centres.size, self._threads)
        return labels[: self.count], gaps[: self.count]

    def runner_up(self, centres: Array) -> Floats:
        """Each point's squared distance to its second nearest centre."""
        centres, gaps = self._narrow(centres), np.empty(self._padded)

        def run(start: int, stop: int) -> None:
            distances.find_runner_up(self.data[start:stop], centres, gaps[start * self._lanes :])

        split_range(run, len(self.data), self.count * centres.size, self._threads)
        return gaps[: self.count]

    def gaps(self, centres: Array, form: bool | None = None) -> Floats:
        """The gap from every centre to every point, as (centres, points)."""
        centres, gaps = self._narrow(centres), np.empty((len(centres), self._padded))

        def run(start: int, stop: int) -> None:
            distances.fill_gaps(self.data, centres[start:stop], form, gaps[start:stop])

        split_range(run, len(centres), self.count * centres.size, self._threads)
        return gaps[:, : self.count]

    def _narrow(self, centres: Array) -> Array:
        return np.ascontiguousarray(centres, self.data.dtype)
