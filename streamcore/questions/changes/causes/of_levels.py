"""The segments in which a number has risen or fallen, such as a latency."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ...._types import Floats, Integers, Mask
from ..rates import LEAST_CHANGE
from .evidence import MOST_ROUNDS, deviations_for, deviations_of, effective_size, in_series
from .fields import Fields, Segment
from .finding import Finding, Measure, forerunners, mean_of
from .sample import Sample
from .segments import best_segment
from .variation import beyond_variation, by_window

_FEWEST_ROWS = 3
#: A value's own level, and its own spread, count for half once it has so many rows.
_ROWS_FOR_LEVEL, _ROWS_FOR_SPREAD = 2, 30
#: A shift must be so many standard deviations of like events.
_LEAST_SHIFT = 0.3
#: Residuals are taken to follow Student's t, with so many degrees of freedom.
_DEGREES = 6


def level_findings(
    sample: Sample, fields: Fields, name: str, values: Floats, alarms: float
) -> Iterator[Finding]:
    """`values` has NaN for a gap. `alarms` is the chance of a false cause that this may spend."""
    live = np.isfinite(values)
    if min((live & sample.now).sum(), (live & sample.then).sum()) < 2 * _FEWEST_ROWS:
        return
    residuals = _residuals(sample, fields, values, live)
    for _ in range(MOST_ROUNDS):
        if len(rows := np.flatnonzero(live & sample.now)) < 2 * _FEWEST_ROWS:
            return
        own = residuals[rows]
        terms = np.array([np.ones(len(rows)), _normal_scores(own), np.clip(own, -4, 4)])
        best = best_segment(fields, rows, terms, partial(_evidence, terms.sum(axis=1)))
        if best is None:
            return
        needed = deviations_for(alarms / 2 * np.exp(-best.cost))
        if (among_peers := deviations_of(best.evidence)) < needed:
            return
        segment = _sharpened(fields, rows, own, best.segment)
        inside, (earlier, new) = (
            fields.holding(segment) & live,
            forerunners(sample, fields, segment),
        )
        later, earlier = inside & sample.now, earlier & live
        if earlier.any():
            scores = np.zeros(len(live))
            scores[live] = _normal_scores(residuals[live], sample.weights[live])
            shift, since_before = _shift(sample, scores, earlier, later)
            steady = _beyond_variation(sample, fields.peers(segment), scores, live, later, shift)
            before, after = mean_of(sample, earlier, values), mean_of(sample, later, values)
            most_values = fields.sizes[fields.owners[list(segment)]].max()
            if (
                since_before >= deviations_for(alarms / most_values)
                and (deviations := in_series(among_peers, steady)) >= needed
                and _matters(before.value, after.value, shift, values[live & sample.then])
            ):
                measure = Measure("mean", name, words=name)
                yield Finding(
                    fields.named(segment), measure, before, after, deviations, inside, new
                )
                live = live & ~inside
                continue
        # It is always odd, or may be. Once it is level with the rest, a fault within it can show.
        for side in (sample.now, sample.then):
            if (inside & side).any() and (others := live & side & ~inside).any():
                residuals[inside & side] -= (
                    residuals[inside & side].mean() - residuals[others].mean()
                )


def _residuals(sample: Sample, fields: Fields, values: Floats, live: Mask) -> Floats:
    """How far each is from what the baselines give its field values, in their standard deviations.

    So a slow endpoint is no cause, and nor is a region that has begun to call it more.
    """
    values, known = np.where(live, values, values[live].min()), live & sample.then
    if values.min() >= 0 and values.max() > 0:
        values = np.log(values + (values.min() == 0) * 0.1 * np.median(values[values > 0]))
    weights = np.where(known, sample.weights, 0)
    # One wild value must not move the level of all that share a field with it.
    tamed = np.clip(values, *np.quantile(values[known], [0.002, 0.998]))
    residuals = values - _by_main_effects(fields, tamed, weights, _ROWS_FOR_LEVEL, 3)
    sizes = np.abs(residuals)
    sizes = np.minimum(sizes, np.quantile(sizes[known], 0.98))
    usual = max(np.average(sizes, weights=weights), 1e-6 * np.ptp(values), 1e-100)
    spreads = np.maximum(_by_main_effects(fields, sizes, weights, _ROWS_FOR_SPREAD, 1), usual / 2)
    return np.asarray(residuals / spreads * np.sqrt(2 / np.pi))


def _by_main_effects(
    fields: Fields, values: Floats, weights: Floats, prior_rows: float, sweeps: int
) -> Floats:
    """A sum of one effect for each field's value. An effect is shrunk as far as it may be noise."""
    rows = np.flatnonzero(weights)
    weights, mean = weights[rows] / weights.max(), np.average(values, weights=weights)
    left, effects = values[rows] - mean, [np.zeros(size) for size in fields.sizes]
    tables = []
    for field, size in zip(fields.each, fields.sizes, strict=True):
        codes = field.codes[rows].astype(np.intp)
        totals, squares = (
            np.bincount(codes, each, size) + 1e-100 for each in (weights, weights**2)
        )
        tables.append((codes, totals, totals**2 / squares))
    for _ in range(sweeps):
        for (codes, totals, sizes), effect in zip(tables, effects, strict=True):
            means = np.bincount(codes, weights * left, len(totals)) / totals + effect
            noise = np.dot(weights, left**2) / weights.sum() + 1e-300
            signal = max(
                np.average(means**2 - noise / (sizes + 1e-9), weights=totals), 1e-9 * noise
            )
            fitted = means * sizes / (sizes + max(prior_rows, noise / signal))
            left -= (fitted - effect)[codes]
            effect[:] = fitted
    pairs = zip(effects, fields.each, strict=True)
    return np.asarray(mean + sum(effect[field.codes] for effect, field in pairs))


def _normal_scores(values: Floats, weights: Floats | None = None) -> Floats:
    """Each one's rank, as a normal variable would have it. So a heavy tail counts for no more."""
    places = np.unique(values, return_inverse=True)[1]
    masses = np.bincount(places, weights)
    ranks = np.clip((masses.cumsum() - masses / 2) / masses.sum(), 1e-6, 1 - 1e-6)
    return np.asarray((4.91 * (ranks**0.14 - (1 - ranks) ** 0.14))[places])  # Tukey's close form.


def _evidence(totals: Floats, sums: Floats) -> Floats:
    """That a segment's scores are unlike the others', and that it is the one that has moved."""
    (count, scores, residuals), (all_count, all_scores, all_residuals) = sums, totals
    others = np.maximum(all_count - count, 1)
    lead = scores - count * all_scores / all_count
    has_moved = (lead * residuals > 0) & (
        (3 * count < all_count) | (abs(residuals) / count > abs(all_residuals - residuals) / others)
    )
    are_enough = np.minimum(count, others) >= _FEWEST_ROWS
    return np.where(has_moved & are_enough, lead**2 * all_count / (2 * count * others), 0)


def _sharpened(fields: Fields, rows: Integers, residuals: Floats, segment: Segment) -> Segment:
    """The segment that a shift like this one's fits best. Ranks hide how far apart the rows are."""
    inside = fields.holding(segment)[rows]
    usual, shifted = np.median(residuals[~inside]), np.median(residuals[inside])
    misfits = [np.log1p((residuals - level) ** 2 / _DEGREES) for level in (usual, shifted)]
    gains = (_DEGREES + 1) / 2 * (misfits[0] - misfits[1])
    best = best_segment(fields, rows, gains[None], lambda sums: sums[0])
    if best is None or 2 * (fields.holding(best.segment)[rows] & inside).sum() < inside.sum() / 2:
        return segment
    return best.segment


def _shift(sample: Sample, scores: Floats, earlier: Mask, later: Mask) -> tuple[float, float]:
    """In the mean score, and how many of its own standard deviations that is."""
    means, squares, sizes = [], [], []
    for rows in (earlier, later):
        weights = sample.weights[rows]
        means.append(np.average(scores[rows], weights=weights))
        squares.append(np.average((scores[rows] - means[-1]) ** 2, weights=weights))
        sizes.append(effective_size(weights))
    variance = (np.dot(squares, sizes) + 10) / (sum(sizes) + 8)  # As if ten more rows were usual.
    shift = float(means[1] - means[0])
    return shift, abs(shift) / float(np.sqrt(variance * (1 / sizes[0] + 1 / sizes[1])))


def _beyond_variation(
    sample: Sample, cells: Integers, scores: Floats, live: Mask, later: Mask, shift: float
) -> float:
    weights = sample.weights * live
    totals, squares, sums = (
        by_window(sample.windows, cells, each, len(sample.lengths))
        for each in (weights, weights**2, weights * scores)
    )
    totals, own = totals + 1e-100, int(cells[later.argmax()])
    figures = sums / totals - (sums.sum(axis=1) / totals.sum(axis=1))[:, None]
    precisions = np.where(squares > 0, totals**2 / (squares + 1e-200), 0)
    # What the other events have moved by is not this segment's doing.
    others = (np.delete(sums, own, 1).sum(axis=1), np.delete(totals, own, 1).sum(axis=1) + 1e-100)
    shared = others[0][0] / others[1][0] - others[0][1:].sum() / others[1][1:].sum()
    change = max(0.0, abs(shift) - max(0.0, shared * np.sign(shift)))
    return beyond_variation(change, figures, precisions, own)


def _matters(before: float, after: float, shift: float, usual: Floats) -> bool:
    """Whether the figures that will be shown bear the shift out."""
    if (after - before) * shift <= 0 or abs(shift) < _LEAST_SHIFT:
        return False
    if usual.min() < 0:
        return bool(abs(after - before) >= _LEAST_SHIFT * usual.std())
    is_large = max(before, after) >= LEAST_CHANGE * min(before, after)
    return bool(is_large or abs(after - before) >= 2 * usual.std())
