"""Quantiles from a sample, with Woodruff's (1952) intervals.

The share of a group that lies beyond a value is a sum, whose error is known. The quantiles at that
error's distance on either side are the interval.
"""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from ..._types import Floats, Mask
from ..range.noise import ShareNoise, Z
from .ranked import Ranked

# A sampled quantile is averaged over levels this many standard errors around it. That takes about
# a tenth off its error, as the Harrell-Davis estimator does.
_NEARBY = 1.5 * np.array([NormalDist().inv_cdf((each + 0.5) / 9) for each in range(9)])


class Estimates(NamedTuple):
    """For each group."""

    #: NaN where it is withheld.
    values: Floats
    #: Infinite where the sample gives no bound.
    lows: Floats
    highs: Floats


def estimates(ranked: Ranked, noise: ShareNoise | None, exact: Mask, level: float) -> Estimates:
    places = ranked.places(level)
    plain = ranked.values[places]
    if noise is None:
        return Estimates(plain, plain, plain)
    # By place and not by value, so that a run of equal values is parted where the level falls.
    beyond = np.arange(len(ranked.values)) - places.repeat(ranked.sizes)
    margin = noise.margins(beyond >= 0 if level >= 0.5 else beyond <= 0, level) * ~exact
    lows, highs = ranked.quantiles(level - margin), ranked.quantiles(level + margin)
    values = np.clip(_smoothed(ranked, level, margin / Z), lows, highs)
    for ends, endless, last, is_reached in (
        (lows, -np.inf, ranked.firsts, level - margin <= 0),
        (highs, np.inf, ranked.lasts, level + margin >= 1),
    ):
        # With no stored value beyond it, the quantile may be much farther out.
        ends[~exact & (is_reached | (places == last))] = endless
        values[~exact & is_reached & (places == last)] = np.nan
    return Estimates(values, lows, highs)


def _smoothed(ranked: Ranked, level: float, errors: Floats) -> Floats:
    """The stored value that is nearest to the average, so that it is one that really occurred."""
    if level in (0, 1):
        return ranked.quantiles(level)
    shifts = np.clip(np.outer(_NEARBY, errors / (level * (1 - level))), -30, 30)
    nearby = ranked.quantiles(level / (level + (1 - level) * np.exp(shifts)))
    nearest = np.abs(nearby - nearby.mean(axis=0)).argmin(axis=0)
    return np.asarray(nearby[nearest, np.arange(len(errors))])
