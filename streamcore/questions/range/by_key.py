"""Parting the stored events by key, so that a question for each key need not scan them all."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ..._types import Integers
from ...sketch.grid import keys_of, taken
from ...sketch.snapshot import Coded
from ...sketch.timeline import Block
from ...sketch.totals import Totals
from ...solvers.alternate import members_of

# Each pass copies the rows of its groups, so more passes need less memory.
_PASSES = 8


def parted(coded: Coded, groups: Sequence[Sequence[int]]) -> Iterator[Coded]:
    """For each group of key numbers, their events and totals alone, in the order that they had."""
    timeline, step = coded.timeline, len(groups) // _PASSES + 1
    for first in range(0, len(groups), step):
        some = groups[first : first + step]
        places = np.full(len(timeline.keys), len(some), np.min_scalar_type(len(some)))
        for place, numbers in enumerate(some):
            places[list(numbers)] = place
        blocks, buckets, raw = (
            _parted_blocks(each, places, len(some))
            for each in (timeline.blocks, coded.buckets, coded.raw)
        )
        totals = _parted_totals(timeline.totals, places, len(some))
        for own in totals:
            own_timeline = replace(timeline, blocks=tuple(next(blocks)), totals=(own,))
            yield Coded(own_timeline, next(buckets), next(raw))


def _parted_blocks(blocks: Sequence[Block], places: Integers, count: int) -> Iterator[list[Block]]:
    if not blocks:
        return iter([[]] * count)
    joined = Block.concat([block.where(places[keys_of(block.codes)] < count) for block in blocks])
    return ([joined.take(rows)] for rows in _rows_by_place(joined.codes, places, count))


def _parted_totals(runs: Sequence[Totals], places: Integers, count: int) -> Iterator[Totals]:
    wanted = (run.where(places[keys_of(run.codes)] < count) for run in runs)
    joined = Totals(*map(np.concatenate, zip(Totals.none(), *wanted, strict=True)))
    return (taken(joined, rows) for rows in _rows_by_place(joined.codes, places, count))


def _rows_by_place(codes: Integers, places: Integers, count: int) -> list[Integers]:
    return members_of(places[keys_of(codes)], count)
