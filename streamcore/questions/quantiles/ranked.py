"""Weighted values in order, and their quantiles, for many groups at a time."""

import numpy as np

from ..._types import Floats, Integers

# A running sum of shares may fall this far short of a level that it truly reaches.
_ROUNDING = 1e-10


class Ranked:
    """Each group's values lie together, in rising order. `sizes` are the groups', and none is 0.

    >>> values, weights = np.array([1.0, 2, 3, 4, 10, 20]), np.array([1.0, 1, 1, 1, 1, 3])
    >>> Ranked(values, weights, np.array([4, 2])).quantiles(0.5).tolist()
    [2.0, 20.0]
    """

    def __init__(self, values: Floats, weights: Floats, sizes: Integers) -> None:
        self.values, self.sizes, self.firsts = values, sizes, sizes.cumsum() - sizes
        self.lasts = self.firsts + sizes - 1
        steps = np.add.reduceat(weights, self.firsts).repeat(sizes)
        first_shares = np.divide(weights, steps, out=steps)[self.firsts]
        # Each group's sum starts again from about 0, which keeps the rounding as small as in one.
        steps[self.firsts[1:]] -= 1
        self._reached = steps.cumsum(out=steps)
        # With the groups set apart, one search serves them all.
        self._starts = 2.0 * np.arange(len(sizes))
        self._reached += (self._starts - (self._reached[self.firsts] - first_shares)).repeat(sizes)

    def places(self, levels: Floats | float) -> Integers:
        """For each group, that of the least value with at least this share at or below it.

        The last axis of `levels` is for the groups.
        """
        wanted = np.clip(levels, 0, 1) - _ROUNDING + self._starts
        return np.asarray(np.minimum(self._reached.searchsorted(wanted), self.lasts))

    def quantiles(self, levels: Floats | float) -> Floats:
        return self.values[self.places(levels)]

    def nearest(self, targets: Floats) -> Floats:
        """The value of each group that is nearest to its target."""
        are_below = self.values < targets.repeat(self.sizes)
        after = self.firsts + np.add.reduceat(are_below, self.firsts, dtype=np.int64)
        below = self.values[np.maximum(after - 1, self.firsts)]
        above = self.values[np.minimum(after, self.lasts)]
        return np.asarray(np.where(targets - below < above - targets, below, above))
