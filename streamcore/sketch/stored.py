"""Weighted events: what a tail, a leaf, a bucket and a query's sample all are."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pyarrow as pa

from .._types import Array, Floats, Integers, Mask
from ..kernels.sharing import SharedJobs
from .expiry import Expiry
from .filled import gaps_in
from .kept import concat_kept, row_bytes

#: A row's weight, sequence number, time, count and variance.
ROW_OVERHEAD = 40
_WORTH_THREADS = 2**23
_ONES, _ZEROS = (np.broadcast_to(value, 2**40) for value in (1.0, 0.0))


@dataclass(frozen=True, eq=False)
class StoredEvents:
    """Real events, each standing for some others. Nothing changes these arrays once built."""

    #: (n, d) floats, or (n,) objects.
    points: Array
    weights: Floats
    #: Each event's place in the stream, from 0.
    sequence: Integers
    #: Microseconds since 1970, UTC.
    times: Integers | None
    #: How many events each one stands for.
    counts: Floats
    #: The sampling variance of each weight, summed over the reductions that it came through.
    variance: Floats
    kept: pa.Table | None = None
    #: (n, 2): the first and last `clock` of the events of its kind that each one stands for.
    seen: Integers | None = None
    #: A tag that those drawn from one cell share. It is odd where the cell was one kind of text.
    cells: Integers | None = None
    #: The space's own for the texts, where they are at hand. They are not saved.
    signatures: Integers | None = None

    @classmethod
    def raw(
        cls,
        points: Array,
        weights: Floats,
        sequence: Integers,
        times: Integers | None = None,
        kept: pa.Table | None = None,
    ) -> "StoredEvents":
        """Events that stand only for themselves."""
        return cls(
            points, weights, sequence, times, _ONES[: len(points)], _ZEROS[: len(points)], kept
        )

    @classmethod
    def concat(cls, parts: Sequence["StoredEvents"], threads: int = 1) -> "StoredEvents":
        if len(parts) == 1:
            return parts[0]

        def joined(field: str) -> Array:
            return np.concatenate([getattr(part, field) for part in parts])

        columns = (
            _stacked([part.points for part in parts], threads),
            joined("weights"),
            joined("sequence"),
        )
        times = None if parts[0].times is None else joined("times")
        kept = concat_kept([part.kept for part in parts], [len(part) for part in parts])
        are_signed = all(part.signatures is not None for part in parts)
        signatures = joined("signatures") if are_signed else None
        if all(part.are_raw for part in parts):
            return replace(cls.raw(*columns, times, kept), signatures=signatures)
        return cls(
            *columns,
            times,
            joined("counts"),
            joined("variance"),
            kept,
            joined("spans") if any(part.seen is not None for part in parts) else None,
            joined("tags") if any(part.cells is not None for part in parts) else None,
            signatures,
        )

    def __len__(self) -> int:
        return len(self.points)

    @property
    def are_raw(self) -> bool:
        """Whether `raw` made these, so that each counts as one."""
        return self.counts.strides == (0,)

    @cached_property
    def own_weights(self) -> Floats:
        """The weights as kernels take them: none, if all are 1."""
        return self.weights[:0] if self.are_raw and (self.weights == 1).all() else self.weights

    @property
    def clock(self) -> Integers:
        """What orders the events: their times, or without times their sequence numbers."""
        return self.sequence if self.times is None else self.times

    @cached_property
    def span(self) -> tuple[int, int]:
        """The first and last `clock`."""
        return int(self.clock.min()), int(self.clock.max())

    @property
    def spans(self) -> Integers:
        """`seen`, where an event with no record of it was seen once."""
        return np.column_stack([self.clock, self.clock]) if self.seen is None else self.seen

    @property
    def tags(self) -> Integers:
        return np.zeros(len(self), np.int32) if self.cells is None else self.cells

    @property
    def are_pure(self) -> Mask:
        """Which events stand only for themselves, or for others of their own kind."""
        return np.asarray((self.variance == 0) | (self.tags & 1 == 1))

    @cached_property
    def gaps(self) -> Mask | None:
        """Which values of the points were made up, if any were."""
        return gaps_in(self.kept, self.points)

    @cached_property
    def gap_shares(self) -> Floats:
        """For each coordinate, the share of the events in which it was made up."""
        if self.gaps is None:
            return np.zeros(self.points.shape[1:])
        return np.asarray(np.average(self.gaps, axis=0, weights=self.counts))

    @cached_property
    def nbytes(self) -> int:
        extra = variable_bytes(self.points, self.kept)
        fixed = self.points.nbytes + len(self) * ROW_OVERHEAD
        return fixed + (0 if extra is None else int(extra.sum()))

    def take(self, rows: Integers) -> "StoredEvents":
        return StoredEvents(
            self.points.take(rows, axis=0),
            self.weights.take(rows),
            self.sequence.take(rows),
            None if self.times is None else self.times.take(rows),
            np.ones(len(rows)) if self.are_raw else self.counts.take(rows),
            np.zeros(len(rows)) if self.variance.strides == (0,) else self.variance.take(rows),
            None if self.kept is None else self.kept.take(rows),
            None if self.seen is None else self.seen[rows],
            None if self.cells is None else self.cells.take(rows),
            None if self.signatures is None else self.signatures.take(rows),
        )

    def view(self, rows: slice) -> "StoredEvents":
        """It shares these arrays, and so keeps them whole in memory."""
        parts = (getattr(self, field.name) for field in fields(self))
        columns: list[Any] = [None if part is None else part[rows] for part in parts]
        return StoredEvents(*columns)

    def scaled(self, factors: Floats | float) -> "StoredEvents":
        """With the weights multiplied, and their variances to match."""
        return replace(self, weights=self.weights * factors, variance=self.variance * factors**2)

    def where(self, mask: Mask) -> "StoredEvents":
        return self if mask.all() else self.take(np.flatnonzero(mask))

    def after(self, time: int | None) -> "StoredEvents":
        if time is None or self.times is None or not len(self) or self.span[0] > time:
            return self
        return self._expiry.rest(self.times, time, self.where)

    @cached_property
    def _expiry(self) -> "Expiry[StoredEvents]":
        return Expiry()


def _stacked(parts: list[Array], threads: int) -> Array:
    """On wide points, copying them to fresh memory is most of a reduction's time."""
    if threads == 1 or sum(part.nbytes for part in parts) < _WORTH_THREADS:
        return np.concatenate(parts)
    ends = np.cumsum([len(part) for part in parts])
    points = np.empty((ends[-1], *parts[0].shape[1:]), np.result_type(*parts))
    jobs = [partial(np.copyto, *pair) for pair in zip(np.split(points, ends), parts, strict=False)]
    SharedJobs(jobs, threads).start().results()
    return points


def variable_bytes(
    points: Array, kept: pa.Table | None, lengths: Integers | None = None
) -> Integers | None:
    """The bytes that each row holds beyond its fixed part: its string and its kept fields.

    `lengths` are those of the strings, if they are known.
    """
    sizes = None if kept is None else row_bytes(kept)
    if points.dtype == object:
        own = (_lengths(points) if lengths is None else lengths) + 64
        sizes = own if sizes is None else sizes + own
    return sizes


def _lengths(points: Array) -> Integers:
    try:
        return np.fromiter(map(str.__len__, points.tolist()), np.int64, len(points))
    except TypeError:
        # `getsizeof` of a string changes once its UTF-8 form is cached, and must not matter here.
        sizes = (len(point) if type(point) is str else sys.getsizeof(point) for point in points)
        return np.fromiter(sizes, np.int64, len(points))
