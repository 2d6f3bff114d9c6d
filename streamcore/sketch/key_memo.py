"""Finding many events' keys, with Python spent only on values that have not come before."""

import secrets
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from .._types import Array, Integers
from ..kernels.hashing import mix_numbers, mix_strings
from .grid import first_places, numbered_after
from .keys import MOST_KEYS, Keys, values_of

# Values that share a hash would share a key. Nobody can choose such values without knowing these.
_SECRET, _SECRET_STEP = secrets.randbits(64), secrets.randbits(64) | 1
_MOST_REMEMBERED = 2 * MOST_KEYS
_NULL, _WHOLE, _OTHER = range(3)


class KeyMemo(NamedTuple):
    """The hashes of values as they were written, and their numbers in some `Keys`. It is not saved."""

    hashes: Integers = np.empty(0, np.int64)
    numbers: Integers = np.empty(0, np.int32)

    def numbering(
        self, keys: Keys, kept: pa.Table | None, count: int
    ) -> tuple["KeyMemo", Keys, Integers]:
        """For the kept fields of so many events: the memo, the keys, and each event's number."""
        hashes, places = numbered_after(self.hashes, _hashes(kept, count, keys.fields))
        numbers = self.numbers
        if new := len(hashes) - len(self.hashes):
            examples = first_places(np.maximum(places - len(self.hashes), -1))
            keys, added = keys.of(values_of(kept and kept.take(examples), new, keys.fields))
            numbers = np.concatenate([numbers, added])
        memo = KeyMemo(hashes[:_MOST_REMEMBERED], numbers[:_MOST_REMEMBERED])
        return memo, keys, numbers.take(places)


def _hashes(kept: pa.Table | None, count: int, fields: tuple[str, ...]) -> Integers:
    hashes = np.full(count, _SECRET, np.uint64)
    for field in fields:
        is_there, first = kept is not None and field in kept.column_names, 0
        for chunk in kept[field].chunks if kept and is_there else [pa.nulls(count)]:
            _mix(chunk, hashes[first : first + len(chunk)])
            first += len(chunk)
    return hashes.view(np.int64)


def _mix(column: pa.Array, hashes: Array) -> None:
    """A value's type goes in too, since the number 1 and the truth value are different keys."""
    is_whole = pa.types.is_signed_integer(column.type)
    gaps = np.empty(0, np.int64)
    if column.null_count:
        gaps = np.flatnonzero(column.is_null().to_numpy(zero_copy_only=False))
    mix_numbers(0 * gaps, of_gaps := hashes[gaps] + _salt(_NULL))
    hashes += _salt(_WHOLE if is_whole else _OTHER + column.type.id)
    if is_whole:
        mix_numbers(np.array(column.fill_null(0).to_numpy(), np.int64), hashes)
    elif len(column) > column.null_count:
        _mix_text(column.cast(pa.string()), hashes)
    hashes[gaps] = of_gaps


def _salt(kind: int) -> np.uint64:
    return np.uint64(kind * _SECRET_STEP % 2**64)


def _mix_text(strings: pa.Array, hashes: Array) -> None:
    _, ends, text = strings.buffers()
    offsets = np.frombuffer(ends, np.int32, len(strings) + 1, 4 * strings.offset)
    # The last string's word reaches past its end.
    padded = np.zeros(offsets[-1] - offsets[0] + 8, np.uint8)
    padded[:-8] = np.frombuffer(text or b"", np.uint8)[offsets[0] : offsets[-1]]
    words = np.ndarray(len(padded) - 7, "<u8", padded, strides=(1,))
    mix_strings(offsets - offsets[0], words, hashes)
