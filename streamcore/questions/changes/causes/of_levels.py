"""The segments in which a number has risen or fallen, such as a latency."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from ...._types import Floats, Integers, Mask
from ..rates import LEAST_CHANGE
from .evidence import MOST_ROUNDS, effective_size
from .fields import Field, Fields
from .finding import Finding, Measure, mean_of, needed_since_before, sides_of
from .sample import Sample
from .segments import Best, best_segment, sharpened
from .variation import Departure, by_window, departure_of

_FEWEST_ROWS = 3
#: A value's own level, and its own spread, count for half once it has so many rows.
_ROWS_FOR_LEVEL, _ROWS_FOR_SPREAD = 2, 30
#: A shift must be so many standard deviations of like events.
_LEAST_SHIFT = 0.3
#: Residuals are taken to follow Student's t, with so many degrees of freedom.
_DEGREES = 6
#: A segment is worth a closer look once it is so many standard deviations from its own past.
_PROMISING = 2.5
#: An offset in the baselines is taken as real at so many standard deviations.
_CLEAR = 3
#: A field sets the level if it accounts for this share of the variance.
_TELLING = 0.1


def level_findings(
    sample: Sample, fields: Fields, name: str, values: Floats, alarms: float
) -> Iterator[Finding]:
    """`values` has NaN for a gap. `alarms` is the chance of a false cause that this may spend."""
    live = np.isfinite(values)
    if min((live & sample.now).sum(), (live & sample.then).sum()) < 2 * _FEWEST_ROWS:
        return
    search = _Search(sample, fields, name, values, alarms, live, _residuals(sample, fields, values))
    for _ in range(MOST_ROUNDS):
        if (best := search.oddest()) is None:
            return
        inside = fields.holding(best.segment) & search.live
        if offset := search.usual_offset(inside):
            search.residuals[inside] -= offset
        elif (finding := search.confirmed(best)) is not None:
            search.live &= ~finding.rows
            yield finding
        else:
            # It may always be odd. Once it is level with the rest, a fault within it can show.
            own, others = (
                search.residuals[sample.now & search.live & s] for s in (inside, ~inside)
            )
            search.residuals[inside] -= own.mean() - others.mean()


@dataclass
class _Search:
    sample: Sample
    fields: Fields
    name: str
    values: Floats
    alarms: float
    #: The rows that have a value, and that no cause has accounted for.
    live: Mask
    residuals: Floats

    def oddest(self) -> Best | None:
        """The segment that stands out most from the range's other events, if it clearly does."""
        if len(rows := np.flatnonzero(self.live & self.sample.now)) < 2 * _FEWEST_ROWS:
            return None
        own = self.residuals[rows]
        terms = np.array([_normal_scores(own), np.clip(own, -4, 4)])
        evidence = partial(_evidence, len(rows), terms.sum(axis=1))
        return best_segment(self.fields, rows, terms, evidence, self.alarms / 2)

    def usual_offset(self, rows: Mask) -> float:
        """What the baselines clearly show these values to add when they come together, or else 0."""
        if not (rows := rows & self.sample.then).any():
            return 0.0
        weights = self.sample.weights[rows]
        offset = float(np.average(self.residuals[rows], weights=weights))
        is_clear = abs(offset) > max(_LEAST_SHIFT, _CLEAR / np.sqrt(effective_size(weights)))
        return offset if is_clear else 0.0

    def confirmed(self, best: Best) -> Finding | None:
        """The segment, or a better one near it, if that also differs from its own past."""
        sample, fields, live, values = self.sample, self.fields, self.live, self.values
        scores = np.zeros(len(live))
        scores[live] = _normal_scores(self.residuals[live], sample.weights[live])
        earlier, later, _ = sides_of(sample, fields, best.segment, live)
        if _shift(sample, scores, earlier, later)[1] < _PROMISING:
            return None
        gains = _gains(self.residuals, live & sample.now, later)
        segment = sharpened(sample, fields, live, best.segment, gains)
        earlier, later, new = sides_of(sample, fields, segment, live)
        shift, since_before = _shift(sample, scores, earlier, later)
        if since_before < needed_since_before(fields, segment, self.alarms) or any(
            _sets_level(sample, field, values, live) for field in fields.each if field.name in new
        ):
            return None
        departure = _departure(sample, fields.peers(segment), scores, live, later, shift)
        if (deviations := departure.deviations(best.deviations)) < best.needed:
            return None
        *sides, _ = sides_of(sample, fields, segment, np.isfinite(values))
        before, after = (mean_of(sample, rows, values) for rows in sides)
        if not _matters(before.value, after.value, shift, values[live & sample.then]):
            return None
        measure, rows = Measure("mean", self.name, words=self.name), fields.holding(segment)
        return Finding(fields.named(segment), measure, before, after, deviations, rows, new)


def _residuals(sample: Sample, fields: Fields, values: Floats) -> Floats:
    """How far each is from what the baselines give its field values, in their standard deviations.

    So a slow endpoint is no cause, and nor is a region that has begun to call it more.
    """
    live = np.isfinite(values)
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


def _evidence(all_count: int, totals: Floats, count: Floats, sums: Floats) -> Floats:
    """That a segment's scores are unlike the others', and that it is the one that has moved."""
    (scores, residuals), (all_scores, all_residuals) = sums, totals
    others = np.maximum(all_count - count, 1)
    lead = scores - count * all_scores / all_count
    has_moved = (lead * residuals > 0) & (
        (3 * count < all_count) | (abs(residuals) / count > abs(all_residuals - residuals) / others)
    )
    are_enough = np.minimum(count, others) >= _FEWEST_ROWS
    return np.where(has_moved & are_enough, lead**2 * all_count / (2 * count * others), 0)


def _gains(residuals: Floats, now: Mask, inside: Mask) -> Floats:
    """For each row's being shifted as those inside are. Ranks hide how far apart the rows lie."""
    levels = np.median(residuals[now & ~inside]), np.median(residuals[now & inside])
    usual, shifted = (np.log1p((residuals - level) ** 2 / _DEGREES) for level in levels)
    return np.asarray((_DEGREES + 1) / 2 * (usual - shifted))


def _sets_level(sample: Sample, field: Field, values: Floats, live: Mask) -> bool:
    """Whether its values have levels of their own. A new version is held to the old; a new endpoint is not."""
    rows = live & sample.then
    weights, codes = sample.weights[rows], field.codes[rows]
    sums = np.bincount(codes, weights * _normal_scores(values[rows], weights))
    return bool((sums**2 / (np.bincount(codes, weights) + 1e-100)).sum() > _TELLING * weights.sum())


def _shift(sample: Sample, scores: Floats, earlier: Mask, later: Mask) -> tuple[float, float]:
    """In the mean score, and how many of its own standard deviations that is."""
    if not (earlier.any() and later.any()):
        return 0.0, 0.0
    means, squares, sizes = [], [], []
    for rows in (earlier, later):
        weights = sample.weights[rows]
        means.append(np.average(scores[rows], weights=weights))
        squares.append(np.average((scores[rows] - means[-1]) ** 2, weights=weights))
        sizes.append(effective_size(weights))
    variance = (np.dot(squares, sizes) + 10) / (sum(sizes) + 8)  # As if ten more rows were usual.
    shift = float(means[1] - means[0])
    return shift, abs(shift) / float(np.sqrt(variance * (1 / sizes[0] + 1 / sizes[1])))


def _departure(
    sample: Sample, cells: Integers, scores: Floats, live: Mask, later: Mask, shift: float
) -> Departure:
    weights = sample.weights * live
    totals, squares, sums = (
        by_window(sample.windows, cells, each, len(sample.lengths))
        for each in (weights, weights**2, weights * scores)
    )
    totals, own = totals + 1e-100, int(cells[later.argmax()])
    figures = sums / totals - (sums.sum(axis=1) / totals.sum(axis=1))[:, None]
    # A cell of a few light rows may have missed a heavy one.
    typical = (squares.sum(axis=1) / totals.sum(axis=1))[:, None]
    precisions = np.where(squares > 0, totals**2 / (squares + typical**2 + 1e-200), 0)
    other_sums, other_totals = (np.delete(each, own, 1).sum(axis=1) for each in (sums, totals))
    now, then = (
        other_sums[at].sum() / (other_totals[at].sum() + 1e-100) for at in (0, slice(1, None))
    )
    return departure_of(shift, float(now - then), figures, precisions, own)


def _matters(before: float, after: float, shift: float, usual: Floats) -> bool:
    """Whether the figures that will be shown bear the shift out."""
    if (after - before) * shift <= 0 or abs(shift) < _LEAST_SHIFT:
        return False
    if usual.min() < 0:
        return bool(abs(after - before) >= _LEAST_SHIFT * usual.std())
    is_large = max(before, after) >= LEAST_CHANGE * min(before, after)
    return bool(is_large or abs(after - before) >= 2 * usual.std())
