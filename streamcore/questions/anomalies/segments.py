"""The segments of the fitted events, so that each event can be judged among its own."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..._types import Array, Floats, Integers, Mask
from ...kernels.anomaly import place_in_segments
from ...sketch.stored import StoredEvents
from ...solvers.islands import Group, find_groups
from ...spaces.spreads import middles_and_spreads, quantiles_of, steps_around

#: A group under this share of the weight, and under a quarter of the usual group's, is rare.
_RARE = 0.1
#: A rare group is a segment if it has this share and is tight, by the others or by its distance.
_SMALLEST = 0.0125
#: A group that is present in no more than `_BRIEF` of the stream's `_STRETCHES` is an incident.
_BRIEF, _STRETCHES = 4, 16
#: A feature's usual values reach at least this many deviations from its segment's median.
_REACH = 3.0
#: The spread of a column that is constant in a segment, as a share of its spread in all of them.
_CONSTANT = 0.1


@dataclass(frozen=True, eq=False)
class Segments:
    #: The coordinates that are quantities, and not of a category or a circle.
    axes: Integers
    #: (segments, axes): the medians, and one over the deviations.
    middles: Array
    units: Array
    shares: Floats
    #: How many deviations out a value of each feature may be, and still be usual.
    reaches: Floats
    #: What each segment's distances are multiplied by, so that its usual events are not the oddest.
    discounts: Floats
    #: The distance that an event at the end of its reach is as odd as.
    edge: float

    @classmethod
    def of(
        cls,
        sample: StoredEvents,
        distances: Floats,
        unscaled: Mask | None,
        is_ordered: bool,
        rng: np.random.Generator,
    ) -> "Segments":
        """`distances` are the sample's to the anchors. `is_ordered`: its clock tells of incidents."""
        weights, width = sample.weights, sample.points.shape[1]
        # Categories would cut each segment into a piece for each of their values.
        axes = np.arange(width) if unscaled is None else np.flatnonzero(~unscaled)
        rows = sample.points.take(axes, axis=1).astype(np.float64)
        groups = _segments_in(find_groups(rows, weights, rng), rows, weights, distances)
        groups = _lasting(sample, groups) if is_ordered else groups
        shares = np.array([weights[group].sum() for group in groups]) / weights.sum()
        found = [middles_and_spreads(rows[group], weights[group]) for group in groups]
        middles, spreads = (np.array(each) for each in zip(*found, strict=True))
        spreads = np.where(spreads > 1e-7, spreads, _CONSTANT)
        steps = np.minimum(*steps_around(rows))
        halves = np.array([np.median(steps[group], axis=0) / 2 for group in groups])
        spreads = np.maximum(spreads, np.minimum(halves, 1))
        # A few events may lie close by chance, in one feature of many.
        spreads *= 1 + 2 / np.sqrt([[len(group)] for group in groups])

        members = np.concatenate(groups)
        own = np.repeat(np.arange(len(groups)), list(map(len, groups)))
        deviations = np.abs(rows[members] - middles[own]) / spreads[own]
        reaches = np.maximum(quantiles_of(deviations, weights[members], [0.99])[0], _REACH)
        # With many features or long tails, most events would be beyond the reach of one.
        reaches *= max(1, _quantile((deviations / reaches).max(axis=1), weights[members], 0.98))

        edges = np.array([_quantile(distances[group], weights[group], 0.95) for group in groups])
        # A segment of equal events has no edge to set the others' by.
        is_spread = edges > 1e-4 * np.average(distances, weights=weights)
        edge = _quantile(edges[is_spread], shares[is_spread], 0.5) if is_spread.any() else 1.0
        placing = axes, middles.astype(np.float32), (1 / spreads).astype(np.float32)
        return cls(*placing, shares, reaches, edge / np.maximum(edges, edge), edge)

    def judge(self, rows: Array, distances: Floats, reasons: Integers) -> None:
        """Turn the rows' distances to the anchors into their oddness, and mend their reasons."""
        own, beyond = np.empty(len(rows), np.int32), np.empty(len(rows))
        numbers = rows if len(self.axes) == rows.shape[1] else rows.take(self.axes, axis=1)
        place_in_segments(numbers, self.axes, *self._densities, self.reaches, own, beyond, reasons)
        # A discount is for a segment's own events, so it fades for those beyond its reach.
        discounted = distances * np.minimum(self.discounts[own] * np.maximum(beyond, 1), 1)
        # Being far from the common events takes a segment's own up to the edge, and no further.
        held = np.minimum(
            distances, self.edge * (0.99 + 0.01 * distances / (distances + self.edge))
        )
        # Within its reach a value is no sign of anything, so this measure falls off steeply there.
        outlying = self.edge * (np.minimum(beyond, 1) ** 9 + 2 * np.maximum(beyond - 1, 0))
        distances[:] = np.maximum(np.maximum(discounted, held), outlying)

    @cached_property
    def _densities(self) -> tuple[Array, Array, Floats]:
        """As the kernel takes them, with the negated log of each segment's peak."""
        costs = -np.log(self.units, dtype=np.float64).sum(axis=1) - np.log(self.shares)
        return self.middles.T.copy(), self.units.T.copy(), costs


def _segments_in(root: Group, rows: Floats, weights: Floats, distances: Floats) -> list[Integers]:
    """Without the groups that are too small, or too rare and scattered, to be any but anomalies."""

    def width_of(group: Group) -> float:
        own, own_weights = rows[group.members], weights[group.members]
        offsets = np.abs(own - np.average(own, axis=0, weights=own_weights))
        return _quantile(offsets.sum(axis=1), own_weights, 0.5)

    leaves = root.leaves()
    shares = np.array([leaf.share for leaf in leaves])
    rare = min(_RARE, _quantile(shares, shares, 0.5) / 4)
    usual_width = _quantile(np.array(list(map(width_of, leaves))), shares, 0.5)

    def is_segment(group: Group) -> bool:
        if group.share >= rare or group.share < _SMALLEST:
            return group.share >= rare
        distance = _quantile(distances[group.members], weights[group.members], 0.5)
        return width_of(group) <= max(2 * usual_width, distance / 3)

    def within(group: Group) -> list[Integers]:
        # A segment may be made of parts that are each too small to be one.
        found = [members for part in group.parts for members in within(part)]
        return found or ([group.members] if is_segment(group) else [])

    return within(root)


def _lasting(sample: StoredEvents, groups: list[Integers]) -> list[Integers]:
    """Without the small groups that come only for a while."""
    shares = sample.weights / sample.weights.sum()
    ends = quantiles_of(sample.clock[:, None], shares, np.arange(1, _STRETCHES) / _STRETCHES)
    stretches = np.searchsorted(ends[:, 0], sample.clock)
    totals = np.bincount(stretches, shares, _STRETCHES)

    def is_brief(group: Integers) -> bool:
        own = np.bincount(stretches[group], shares[group], _STRETCHES)
        present = (own > own.sum() * totals / 4).sum()
        return bool(own.sum() < _RARE and present * _STRETCHES <= _BRIEF * np.count_nonzero(totals))

    brief = [is_brief(group) for group in groups]
    lasting = [group for group, is_so in zip(groups, brief, strict=True) if not is_so]
    # Where most groups are brief, that is how this stream goes.
    return lasting if sum(shares[group].sum() for group in lasting) > 0.5 else groups


def _quantile(values: Floats, weights: Floats, level: float) -> float:
    return float(quantiles_of(values[:, None], weights, [level])[0, 0])
