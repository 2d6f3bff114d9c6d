"""Arrow columns of any type, read as numbers, text, lists or plain values."""

from collections.abc import Mapping, Sequence
from typing import Any
from uuid import UUID

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._types import Array, Floats, Integers, Mask
from .objects import python_values

#: Larger coordinates and weights could overflow a cost.
LARGEST_VALUE = 1e100
LARGEST_WEIGHT = 1e50
#: Smaller weights count as zero.
SMALLEST_WEIGHT = 1e-100

MISSING = ("", "na", "n/a", "#n/a", "#na", "n.a.", "nan", "-nan", "null", "none", "nil", "<na>",
           "nat", "\\n", "-", "--", "\u2013", "\u2014", "?", ".", "missing", "(null)")  # fmt: skip
TRUE, FALSE = ("true", "yes"), ("false", "no")
COLOUR_CODE = r"\x1b\[[0-9;]*[mK]"
NUMBER = r"^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"
_PLAIN = pa.string(), pa.float64(), pa.int64(), pa.bool_(), pa.null()


def flat(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """One array, with any dictionary encoding undone and one type for all strings."""
    if isinstance(column, pa.ChunkedArray):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    if isinstance(column, pa.ExtensionArray):
        column = _uuid_texts(column.storage) if column.type == pa.uuid() else column.storage
    if pa.types.is_dictionary(column.type):
        return flat(column.dictionary).take(column.indices)
    if pa.types.is_large_string(column.type) or pa.types.is_string_view(column.type):
        return column.cast(pa.string())
    return column


def _uuid_texts(column: pa.Array) -> pa.Array:
    coded = pc.dictionary_encode(column)
    texts = [str(UUID(bytes=each)) for each in coded.dictionary.to_pylist()]
    return pa.array(texts, pa.string()).take(coded.indices)


def mask(condition: pa.Array) -> Mask:
    """A boolean column as a mask, in which null is false."""
    return np.asarray(condition.fill_null(False).to_numpy(zero_copy_only=False), bool)


def are_usable(values: Array) -> Mask:
    """Which values are finite and within the limit, which is itself too large for float32."""
    return np.asarray(np.abs(values) <= np.float64(LARGEST_VALUE))


def usable_or_nan(values: Array) -> Floats:
    return np.where(are_usable(values), values, np.nan).astype(np.float64, copy=False)


def text_columns(columns: Mapping[str, pa.Array]) -> dict[str, pa.Array]:
    return {name: column for name, column in columns.items() if column.type == pa.string()}


def is_numeric(kind: pa.DataType) -> bool:
    return bool(
        pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    )


def is_list(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def column_of(values: Sequence[Any] | Array) -> pa.Array:
    """Python values as a column. Mixed types become text."""
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError, UnicodeError):
        return pa.array([_spell(value) for value in values], pa.string())


def _spell(value: Any) -> str | None:
    if value is None or (isinstance(value, float) and np.isnan(value)):
        return None
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, dict | list | tuple | bool | np.ndarray):
        return msgspec.json.encode(value, enc_hook=_plain).decode()
    return str(value).encode(errors="backslashreplace").decode()


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)


def as_text(column: pa.Array) -> pa.Array:
    if not pa.types.is_nested(column.type):
        try:
            return column.cast(pa.string())
        except pa.ArrowException:  # Bytes that are not UTF-8, mostly.
            pass
    return pa.array([_spell(value) for value in python_values(column)], pa.string())


def uncoloured(texts: pa.Array) -> pa.Array:
    """Without the terminal's colour codes, whose digits would make any word look like a number."""
    return pc.replace_substring_regex(texts, COLOUR_CODE, "") if _has_any(texts, b"\x1b") else texts


def plain_lines(texts: pa.Array) -> pa.Array:
    """Without colour codes, or line ends at the end."""
    return pc.utf8_rtrim(uncoloured(texts), "\r\n") if _has_any(texts, b"\n\r\x1b") else texts


def is_ascii(texts: pa.Array) -> bool:
    """It may be false for a part of a column that is not."""
    return bool(np.frombuffer(texts.buffers()[2] or b"", np.uint8).max(initial=0) < 0x80)


def text_lengths(texts: pa.Array) -> Integers:
    """In characters, which in ASCII need no counting."""
    return np.asarray((pc.binary_length if is_ascii(texts) else pc.utf8_length)(texts), np.int64)


def _has_any(texts: pa.Array, characters: bytes) -> bool:
    data = texts.buffers()[2]
    if data is None or np.frombuffer(data, np.uint8).min(initial=255) > max(characters):
        return False
    return any(map(data.to_pybytes().__contains__, characters))


def as_trimmed(column: pa.Array) -> pa.Array:
    """Trimmed text, with a blank as null."""
    texts = pc.utf8_trim_whitespace(as_text(column))
    return pc.if_else(pc.equal(texts, ""), None, texts)


def as_words(column: pa.Array) -> pa.Array:
    """Trimmed, lower-case text, with the usual spellings of a missing value as null."""
    words = pc.utf8_lower(pc.utf8_trim_whitespace(as_text(column)))
    return pc.if_else(pc.is_in(words, pa.array(MISSING)), None, words)


def as_numbers(column: pa.Array) -> tuple[Array, Mask | None]:
    """Floats, with NaN for a gap or a non-number, and which rows are non-numbers."""
    kind = column.type
    if kind in (pa.float32(), pa.float64()):
        return column.to_numpy(zero_copy_only=False), None
    if pa.types.is_duration(kind):
        return column.to_numpy(zero_copy_only=False) / np.timedelta64(1, "s"), None
    if pa.types.is_decimal(kind):  # Arrow's own cast makes 0.35 into 0.35000000000000003.
        column = column.cast(pa.string())
    if is_numeric(kind) or pa.types.is_boolean(kind) or pa.types.is_null(kind):
        return column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False), None
    words = as_words(column)
    is_number = pc.match_substring_regex(words, NUMBER)
    numbers = pc.if_else(is_number, words, None).cast(pa.float64())
    for spellings, value in ((TRUE, 1.0), (FALSE, 0.0)):
        numbers = pc.if_else(pc.is_in(words, pa.array(spellings)), value, numbers)
    are_others = mask(pc.and_(words.is_valid(), numbers.is_null()))
    return numbers.to_numpy(zero_copy_only=False), are_others


def as_floats(column: pa.Array) -> pa.Array:
    """As `as_numbers`, but in Arrow, with null for a gap or a non-number."""
    return pa.array(as_numbers(column)[0], from_pandas=True)


def list_column(rows: Array) -> pa.Array:
    """A matrix as a column with a list for each row."""
    return pa.FixedSizeListArray.from_arrays(pa.array(rows.ravel()), rows.shape[1])


def as_lists(column: pa.Array) -> pa.Array:
    """Lists of floats, with null for anything else. Text holds them as JSON."""
    if is_list(column.type) and (
        is_numeric(column.type.value_type) or pa.types.is_boolean(column.type.value_type)
    ):
        return column
    decoder = msgspec.json.Decoder(list[float | None])

    def decode(text: str | None) -> list[float | None] | None:
        try:
            return None if text is None else decoder.decode(text)
        except msgspec.DecodeError:
            return None

    return pa.array(map(decode, as_text(column).to_pylist()), pa.list_(pa.float64()))


def as_plain(column: pa.Array) -> pa.Array:
    """The column in one of the few types that kept fields have."""
    kind = column.type
    if kind in _PLAIN:
        return column
    if pa.types.is_floating(kind):
        return column.cast(pa.float64())
    if pa.types.is_duration(kind) or (pa.types.is_decimal(kind) and kind.precision <= 15):
        return as_floats(column)
    if pa.types.is_timestamp(kind):
        return column.cast(pa.timestamp("us", "UTC"), safe=False)
    if pa.types.is_integer(kind) and (kind != pa.uint64() or (pc.max(column).as_py() or 0) < 2**63):
        return column.cast(pa.int64())
    return as_text(column)
