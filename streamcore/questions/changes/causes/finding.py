"""A segment that has passed its tests, and its figures before and after."""

from typing import Any, Literal, NamedTuple

import numpy as np

from ...._types import Floats, Mask
from ...range.noise import Z, wilson_ends
from ..change import Figure
from .evidence import deviations_for, effective_size, typical_weight
from .fields import Fields, Segment
from .sample import Sample

#: A value is new if the baselines have no row of it, and would have had so many.
_ROWS_IF_OLD = 10


class Measure(NamedTuple):
    kind: Literal["count", "mean", "share"]
    #: The field whose mean it is, or that has the outcome whose share it is.
    field: str | None = None
    #: The outcome, as a condition and in words.
    outcome: str | None = None
    words: str = "events"


class Finding(NamedTuple):
    fields: dict[str, Any]
    measure: Measure
    before: Figure
    after: Figure
    #: How sure it is, in standard deviations.
    deviations: float
    #: Its rows in the sample.
    rows: Mask
    #: The values that no baseline has. `before` is of the events that have the other values.
    new: tuple[str, ...] = ()
    #: `before` is of a time so many times as long as the range.
    share: float = 1.0


def sides_of(
    sample: Sample, fields: Fields, segment: Segment, live: Mask
) -> tuple[Mask, Mask, tuple[str, ...]]:
    """A segment's `live` rows in the baselines and in the range, and the fields whose value is new."""

    def is_new(value: int) -> bool:
        rows = fields.holding((value,))
        share = sample.weights[rows & sample.now].sum() / sample.weights[sample.now].sum()
        expected = share * effective_size(sample.weights[sample.then])
        return not (rows & sample.then).any() and expected >= _ROWS_IF_OLD

    new = tuple(filter(is_new, segment))
    old = tuple(value for value in segment if value not in new)
    earlier, later = fields.holding(old) & sample.then, fields.holding(segment) & sample.now
    return earlier & live, later & live, tuple(fields.named(new))


def needed_since_before(fields: Fields, segment: Segment, alarms: float) -> float:
    """In standard deviations, for a segment that stands out of the range to differ from its own past.

    Few narrow segments stand out, but any single value may, since its usual level is only estimated.
    """
    values = fields.sizes[fields.owners[list(segment)]].max()
    return deviations_for(alarms / (2 * len(fields.each) * values, values, 1)[len(segment) - 1])


def mean_of(sample: Sample, rows: Mask, values: Floats) -> Figure:
    weights, own = sample.weights[rows], values[rows]
    mean = float(np.average(own, weights=weights))
    if _is_exact(sample, rows):
        return Figure(mean, (mean, mean))
    variance, degrees = _variance(sample, rows), max(1.0, effective_size(weights) - 1)
    squares = (own - mean) ** 2 if np.ptp(own) else np.nanvar(values)
    error = np.sqrt((variance * squares).sum() * (1 + 1 / degrees)) / weights.sum()
    reach = float(error * (Z + 1.5 / degrees + 3 / degrees**2))  # Nearly Student's t.
    if own.min() < 0 or mean == 0:
        return Figure(mean, (mean - reach, mean + reach))
    factor = float(
        np.exp(min(reach / mean, 20))
    )  # An amount is likelier to have missed a large one.
    return Figure(mean, (mean / factor, mean * factor))


def share_of(sample: Sample, rows: Mask, has: Mask) -> Figure:
    """With Wilson's interval."""
    weights = sample.weights[rows]
    share = float(np.average(has[rows], weights=weights))
    if _is_exact(sample, rows):
        return Figure(share, (share, share))
    squares = (has[rows] - share) ** 2 / (share * (1 - share)) if 0 < share < 1 else 1
    # Rows with the outcome may be light and many, while a heavy one without it was missed.
    missed = (
        share * typical_weight(sample.weights[np.isin(sample.windows, sample.windows[rows])]) ** 2
    )
    slack = Z**2 * float(
        ((_variance(sample, rows) * squares).sum() + 2 * missed) / weights.sum() ** 2
    )
    low, high = map(float, wilson_ends(share, slack))
    return Figure(share, (max(0.0, low), min(1.0, high)))


def total_of(sample: Sample, rows: Mask, side: Mask) -> Figure:
    """Of the rows on one side: in the range, or in its baselines."""
    total = float(sample.weights[rows & side].sum())
    if _is_exact(sample, side):
        return Figure(total, (total, total))
    variance, typical = sample.variance[rows & side].sum(), typical_weight(sample.weights[side])
    # The score interval of a Poisson count, which still has a width where no row was stored.
    slack = Z**2 * (variance / total if variance else typical * (not total)) / 2
    reach = float(np.sqrt(Z**2 * variance + slack**2))
    return Figure(total, (max(0.0, total + slack - reach), total + slack + max(reach, 1.0)))


def _is_exact(sample: Sample, rows: Mask) -> bool:
    return bool(sample.are_exact[sample.windows[rows]].all())


def _variance(sample: Sample, rows: Mask) -> Floats:
    """Rows that were certain to be stored may yet have had fellows that were not."""
    return np.asarray(np.maximum(sample.variance[rows], 0.01 * sample.weights[rows] ** 2))
