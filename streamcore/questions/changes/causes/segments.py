"""The search for the segment of up to three field values that has the most evidence."""

import math
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from ...._types import Floats, Integers, Mask
from ....kernels.conjunctions import add_up_children
from .evidence import deviations_for, deviations_of
from .fields import Fields, Segment
from .sample import Sample

#: From segments' numbers of rows and sums of terms, their log likelihood ratios.
Evidence: TypeAlias = Callable[[Floats, Floats], Floats]

_MOST_VALUES = 3
#: At each depth so many of the best segments are extended, or as many as this work allows.
_BEAM, _MOST_WORK = 48, 1_000_000
#: Work is in cells of the sample's table. Judging one more value takes as long as so many of those.
_WORK_OF_VALUE = 8
#: Beyond paying for the wider search, one more value must add so many nats, and this share.
_LEAST_GAIN, _LEAST_SHARE = 1.0, 0.03


class Best(NamedTuple):
    segment: Segment
    #: How far it stands out, and how far the best of so many must, in standard deviations.
    deviations: float
    needed: float


def best_segment(
    fields: Fields, rows: Integers, terms: Floats, evidence: Evidence, alarms: float | None
) -> Best | None:
    """None unless it stands out so far that chance would do that only with the probability `alarms`.

    `terms` has a column for each of these rows. The chance is shared equally among the depths, then
    among the sets of fields, and then among their values.
    """
    if not (fields.each and len(rows)):
        return None
    value_costs, terms = np.log(fields.sizes)[fields.owners], np.ascontiguousarray(terms)
    parents = np.empty((1, 0), np.int64)
    best, best_merit = None, -np.inf
    for depth in range(1, min(_MOST_VALUES, len(fields.each)) + 1):
        children, sizes, sums = _children(fields, rows, terms, parents)
        if not len(children):
            break
        field_sets = _MOST_VALUES * math.comb(len(fields.each), depth)
        found, costs = (
            evidence(sizes, sums),
            value_costs[children].sum(axis=1) + math.log(field_sets),
        )
        merits = found * (1 - _LEAST_SHARE) ** depth - costs - _LEAST_GAIN * depth
        top = int(np.argmax(np.where(found > 0, merits, -np.inf)))
        if found[top] > 0 and merits[top] > best_merit:
            needed = 0.0 if alarms is None else deviations_for(alarms * math.exp(-costs[top]))
            best = Best(tuple(children[top].tolist()), deviations_of(found[top]), needed)
            best_merit = merits[top]
        # A segment may have been reached from two parents.
        order = np.argsort(-merits, kind="stable")[: 2 * _BEAM]
        order = order[np.sort(np.unique(children[order], axis=0, return_index=True)[1])][:_BEAM]
        work = np.cumsum(sizes[order] * len(fields.each) + _WORK_OF_VALUE * len(fields.owners))
        parents = children[order[: 2 + work.searchsorted(_MOST_WORK)]]
    return best if best and best.deviations >= best.needed else None


def sharpened(
    sample: Sample, fields: Fields, live: Mask, segment: Segment, gains: Floats
) -> Segment:
    """The segment that is likeliest to have the fault that was found in this one.

    `gains` is each row's log likelihood ratio for having it. The sampler favours such rows, so it also
    counts against a segment that it has events, in any window, of which few were stored in the range.
    """
    inside, shares = fields.holding(segment) & live, sample.shares * live
    later, share = inside & sample.now, shares[inside].sum()
    usual = (live & sample.now & ~inside).sum() * share / max(shares.sum() - share, 1e-9)
    gains = gains * sample.now - max(0.0, later.sum() - usual) * shares / share
    rows = np.flatnonzero(live & (gains != 0))
    best = best_segment(fields, rows, gains[None, rows], lambda _, sums: sums[0], None)
    is_near = best is not None and 4 * (fields.holding(best.segment) & later).sum() >= later.sum()
    return best.segment if best and is_near else segment


def _children(
    fields: Fields, rows: Integers, terms: Floats, parents: Integers
) -> tuple[Integers, Floats, Floats]:
    """Each parent with each value that narrows it; how many rows those have; and their sums."""
    sums = np.zeros((len(parents), len(fields.owners), 1 + len(terms)))
    add_up_children(fields.numbers, fields.owners, rows, terms, parents, sums)
    sizes = sums[:, :, 0]
    wholes = sizes[:, : fields.sizes[0]].sum(axis=1, keepdims=True)
    owners, values = np.nonzero((sizes > 0) & (sizes < wholes) & fields.are_named)
    children = np.sort(np.column_stack([parents[owners], values]), axis=1)
    return children, sizes[owners, values], sums[owners, values, 1:].T
