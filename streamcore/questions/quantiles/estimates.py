"""Quantiles from a sample, with Woodruff's (1952) intervals.

The share of a group that lies beyond a value is a sum, whose error is known. The quantiles at that
error's distance on either side are the interval.
"""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from ..._types import Floats, Mask
from ..range.noise import GroupNoise, Z
from .ranked import Ranked

# A sampled quantile is smoothed over the levels this many standard errors to each side of it.
_REACHES = 2 * np.array([NormalDist().inv_cdf(0.5 + each / 15) for each in range(8)])


class Estimates(NamedTuple):
    """For each group."""

    #: NaN where it is withheld.
    values: Floats
    #: Infinite where the sample gives no bound.
    lows: Floats
    highs: Floats


def estimates(ranked: Ranked, noise: GroupNoise | None, exact: Mask, level: float) -> Estimates:
    places = ranked.places(level)
    plain = ranked.values[places]
    if noise is None:
        return Estimates(plain, plain, plain)
    # By place and not by value, so that a run of equal values is parted where the level falls.
    beyond = np.arange(len(ranked.values)) - places.repeat(ranked.sizes)
    margin = noise.share_margins(beyond >= 0 if level >= 0.5 else beyond <= 0, level) * ~exact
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
    """The median of the midpoints between the quantiles on either side of the level.

    That takes about an eighth off the error, and unlike a mean it is not drawn across a gap in the
    values. The nearest stored value is then given, so that it is one that really occurred.
    """
    if level in (0, 1):
        return ranked.quantiles(level)
    odds = np.exp(np.minimum(np.outer(_REACHES, errors / (level * (1 - level))), 30))
    below, above = (ranked.quantiles(level / (level + (1 - level) * o)) for o in (odds, 1 / odds))
    # The tail of a positive number spreads out as it rises, so its midpoints are geometric.
    geometric = np.sqrt(np.abs(below)) * np.sqrt(np.abs(above))
    midpoints = np.where(below > 0, geometric, below / 2 + above / 2)
    return ranked.nearest(np.median(midpoints, axis=0))
