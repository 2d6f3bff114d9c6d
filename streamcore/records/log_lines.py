"""Parts of a log's lines, as columns: the leading time stamp, the level, and `name=value` pairs."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._types import Array, Integers, Mask
from ..kernels.byte_lanes import SPARE, padded
from ..kernels.pairs import find_pairs
from ..kernels.stamps import find_stamps
from ..kernels.texts import gather_spans
from ..spaces.strings import bytes_in
from .names import match_field
from .values import mask


class Stamps(NamedTuple):
    #: Null also for a stamp that has only the time of day.
    times: pa.Array
    levels: pa.Array
    are_stamped: Mask

    @classmethod
    def of(cls, lines: pa.Array) -> "Stamps":
        text, offsets = _bytes_of(lines)
        stamps, levels = np.empty((2, len(lines), 2), np.int64)
        find_stamps(text, offsets, stamps, levels)
        are_stamped = (stamps[:, 0] != stamps[:, 1]) & mask(lines.is_valid())
        return cls(_cut(text, stamps), _cut(text, levels), are_stamped)


class Pairs(NamedTuple):
    """As logfmt writes them. A value in quotes may have spaces."""

    line_count: int
    text: Array
    #: Each one's line, its name's place among the distinct `names`, and its value's in the text.
    lines: Integers
    places: Integers
    names: list[str]
    spans: Integers
    #: Which lines begin with a pair, and have another.
    are_logfmt: Mask

    @classmethod
    def of(cls, lines: pa.Array) -> "Pairs":
        text, offsets = _bytes_of(lines)
        found = np.empty((np.count_nonzero(text == ord("=")), 5), np.int64)
        are_logfmt = np.empty(len(lines), bool)
        found = found[: find_pairs(text, offsets, found, are_logfmt)]
        coded = _cut(text, found[:, 1:3]).dictionary_encode()
        names = coded.indices.to_numpy(), coded.dictionary.to_pylist()
        return cls(len(lines), text, found[:, 0], *names, found[:, 3:], are_logfmt)

    def column(self, *names: str) -> pa.Array:
        """Each line's value under the first of these names that it has."""
        chosen = np.full(self.line_count, -1)
        for name in reversed(names):
            if (own := name if len(names) > 1 else match_field(name, self.names)) in self.names:
                rows = np.flatnonzero(self.places == self.names.index(own))[::-1]
                chosen[self.lines[rows]] = rows
        spans = self.spans[chosen[chosen >= 0]]
        values = _cut(self.text, spans)
        if pc.any(pc.match_substring(values, "\\")).as_py():
            values = pc.replace_substring_regex(values, r'\\(["\\])', r"\1")
        return values.take(pa.array(np.cumsum(chosen >= 0) - 1, mask=chosen < 0))


def _bytes_of(lines: pa.Array) -> tuple[Array, Integers]:
    text, offsets = bytes_in(lines)
    return padded(text), offsets


def _cut(text: Array, spans: Integers) -> pa.Array:
    """Null where a span is empty, or in reverse."""
    lengths = spans[:, 1] - spans[:, 0]
    out, offsets = (
        np.empty(abs(lengths).sum() + SPARE, np.uint8),
        np.zeros(len(spans) + 1, np.int32),
    )
    gather_spans(text, np.ascontiguousarray(spans), out, offsets[1:])
    buffers = np.packbits(lengths > 0, bitorder="little"), offsets, out[: offsets[-1]]
    return pa.Array.from_buffers(pa.string(), len(spans), list(map(pa.py_buffer, buffers)))
