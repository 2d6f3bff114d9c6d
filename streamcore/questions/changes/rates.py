"""Whether two counts, over two lengths of time, differ by more than chance and sampling would give."""

from typing import NamedTuple

import numpy as np

from ..._types import Floats, Mask
from ..usual.judged import ABSENT

#: The chance that a comparison of two like ranges reports anything, over all of its tests.
FALSE_ALARMS = 0.002
#: How those are shared among clusters or patterns, keys, and the total.
GROUP_ALARMS, KEY_ALARMS, TOTAL_ALARMS = (FALSE_ALARMS * share for share in (0.85, 0.1, 0.05))
#: A smaller factor is not worth reporting, however sure it is.
LEAST_CHANGE = 1.25


class Rates(NamedTuple):
    """Some groups' weights in one range."""

    weights: Floats
    #: Each weight's variance over its mean: 1 for an exact count of events that come by chance.
    dispersions: Floats
    length: float

    @property
    def per_unit(self) -> Floats:
        return self.weights / self.length


def p_values(before: Rates, after: Rates) -> Floats:
    """Two-sided, by the exact test for two Poisson counts: given their sum, one is binomial.

    A weight over its dispersion varies as a count of so many events does.
    """
    from scipy.special import betainc  # Slow to import, and seldom needed.

    then, now = (side.weights / side.dispersions for side in (before, after))
    exposures = [side.length / side.dispersions for side in (before, after)]
    share = exposures[1] / (exposures[0] + exposures[1])
    high = np.where(now > 0, betainc(np.maximum(now, 1e-9), then + 1, share), 1)
    low = np.where(then > 0, betainc(np.maximum(then, 1e-9), now + 1, 1 - share), 1)
    return np.asarray(np.minimum(1, 2 * np.minimum(high, low)))


def are_clear(before: Rates, after: Rates, alarms: float) -> Mask:
    """`alarms` is the chance that may be spent on these groups together."""
    tested = max(1, int(np.count_nonzero(before.weights + after.weights)))
    return p_values(before, after) < alarms / tested


def would_show_halving(then: Rates, now: Rates, unsampled: float, alarms: float) -> bool:
    """Whether the samples could show most groups halving, if the events themselves would.

    `unsampled` is the dispersion that the events have.
    """
    rate = np.maximum(then.per_unit, now.per_unit)
    then, now = (
        then._replace(weights=rate * then.length),
        now._replace(weights=rate * now.length / 2),
    )
    plain = np.full(len(rate), unsampled)
    could = are_clear(then, now, alarms)
    would = are_clear(then._replace(dispersions=plain), now._replace(dispersions=plain), alarms)
    return bool(2 * rate[could].sum() >= rate[would].sum())


def direction(before: float, after: float) -> str | None:
    """The verdict that two figures for one length of time bear out."""
    if before < ABSENT * after:
        return "appeared"
    if after < ABSENT * before:
        return "vanished"
    if after > LEAST_CHANGE * before:
        return "grew"
    return "shrank" if before > LEAST_CHANGE * after else None
