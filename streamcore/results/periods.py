"""Each cluster's weight, period by period."""

import re

import numpy as np

from .._types import Floats, Integers
from ..errors import UsageError
from ..query.fit import Fit
from ..records.quantities import Duration, microseconds

MOST_PERIODS = 10_000
_WEEK = 7 * 86_400_000_000
_FIRST_MONDAY = 4 * 86_400_000_000


def period_step(every: Duration) -> tuple[int, str]:
    """A period's length, in months or in microseconds."""
    if calendar := re.fullmatch(
        r"([1-9]\d{0,3})? ?(mo|months?|y|years?)", str(every).strip().lower()
    ):
        return int(calendar[1] or 1) * (12 if calendar[2][0] == "y" else 1), "datetime64[M]"
    return microseconds(every, "every"), "datetime64[us]"


def weights_by_period(fit: Fit, every: Duration) -> tuple[Integers, Floats]:
    """Each period's start, and the (periods, clusters) weights. Periods follow the UTC calendar."""
    events = fit.selection.events
    if events.times is None:
        raise UsageError(
            "periods need the events' times: give --time when reading (in Python, times=)"
        )
    step, unit = period_step(every)
    ticks = events.times.astype("datetime64[us]").astype(unit).astype(np.int64)
    origin = _FIRST_MONDAY if step % _WEEK == 0 else 0
    periods = (ticks - origin) // step
    can_show_gaps = np.ptp(periods) < MOST_PERIODS
    shown = np.arange(periods.min(), periods.max() + 1) if can_show_gaps else np.unique(periods)
    if len(shown) > MOST_PERIODS:
        raise UsageError(
            f"that makes over {MOST_PERIODS:,} periods: choose a longer one, or a shorter range"
        )
    k, starts = len(fit.centres), shown * step + origin
    cells = np.searchsorted(shown, periods) * k + fit.labels
    totals = np.bincount(cells, events.weights, len(shown) * k).reshape(-1, k)
    weights = totals * fit.selection.factor
    return starts.astype(unit).astype("datetime64[us]").astype(np.int64), weights
