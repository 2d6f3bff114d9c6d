"""What a field holds and how it is spelt. That is settled once, and every door reads by it."""

from contextlib import suppress
from typing import Literal, NamedTuple, TypeAlias

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from .dates import DateOrder
from .names import match_field
from .numbers import DecimalMark, plain_numbers
from .times import TimeStyle
from .values import as_text, as_words, mask

Kind: TypeAlias = Literal["text", "number", "boolean"]

# Read as numbers, these would lose something: a postal code, a telephone number, 45E1, many digits.
_CODE = r"^\s*(?:[+-]?0\d|(?:\+\d{7,}|\d+[eE]\d+|-?[1-9]\d{13,}\.\d{3,}|-?[1-9]\d*\.\d{18,})\s*$)"
_WHOLE, _MOST_DIGITS = r"^-?\d{1,18}$", r"^-?\d{16,}$"
_LOSSY = f"{_CODE}|{_MOST_DIGITS}"
_TRUTHS = {"true": True, "false": False, "1": True, "0": False, "1.0": True, "0.0": False}


class FieldType(msgspec.Struct, frozen=True, omit_defaults=True):
    """Text, which includes dates, stays as it was written."""

    kind: Kind = "text"
    decimal: DecimalMark | None = None
    #: How it is read as a time.
    order: DateOrder | None = None
    form: str | None = None
    #: Its own words for a gap, beside the usual ones.
    gaps: tuple[str, ...] = ()


class FieldTypes(NamedTuple):
    """Each field's type. A summary from an old file has none, and reads times in the `given` style."""

    by_field: tuple[tuple[str, FieldType], ...] = ()
    given: TimeStyle = TimeStyle()

    def of(self, field: str) -> FieldType | None:
        types = dict(self.by_field)
        return types.get(match_field(field, types) or "")

    def style(self, field: str) -> TimeStyle:
        if (own := self.of(field)) is None:
            return self.given
        return TimeStyle(own.order or self.given.order, own.form, self.given.zone)


def typed(column: pa.Array, own: FieldType, field: str | None, is_quantity: bool) -> pa.Array:
    """The column as its type, with null for a gap.

    Nothing is lost: if a cell does not fit, the column is text, in which those that do fit are
    spelt as Arrow spells them. 007 fits only a field that `is_quantity`.

    >>> [typed(pa.array(c), FieldType("number"), "x", False).to_pylist() for c in (["1", "NA"], ["1.0", "A7"])]
    [[1, None], ['1', 'A7']]
    """
    if own.kind == "text" or (own.kind == "number" and column.type != pa.string()):
        return column
    if column.type in (pa.bool_(), pa.null()) or pa.types.is_nested(column.type):
        return column
    if own.kind == "number" and (plain := _plainly_written(column, own, is_quantity)) is not None:
        return plain
    coded = pc.dictionary_encode(as_text(column))
    texts = coded.dictionary
    values = _truths(texts) if own.kind == "boolean" else numbers_in(texts, own, field, is_quantity)
    words = as_words(texts)
    is_gap = mask(words.is_null()) | mask(pc.is_in(words, pa.array(own.gaps, pa.string())))
    if (unfit := mask(values.is_null()) & ~is_gap).any():
        values = pc.if_else(unfit, texts, spelt(values))
    return values.take(coded.indices)


def numbers_in(texts: pa.Array, own: FieldType, field: str | None, is_quantity: bool) -> pa.Array:
    """Integers if they all are, or else floats; with null for anything else."""
    plain = plain_numbers(texts, own.decimal, field if is_quantity else None)
    if not is_quantity:
        plain = pc.if_else(pc.match_substring_regex(texts, _CODE), None, plain)
    if pc.all(pc.match_substring_regex(plain, _WHOLE), min_count=0).as_py():
        return plain.cast(pa.int64())
    if not is_quantity:
        plain = pc.if_else(pc.match_substring_regex(plain, _MOST_DIGITS), None, plain)
    return plain.cast(pa.float64())


def spelt(values: pa.Array) -> pa.Array:
    """As text, in which a whole number is the same whether it was an integer or a float."""
    if not pa.types.is_floating(values.type) and not pa.types.is_decimal(values.type):
        return as_text(values)
    floats = as_text(values).cast(pa.float64())
    is_whole = pc.and_(pc.equal(pc.floor(floats), floats), pc.less(pc.abs(floats), 2.0**53))
    whole = pc.if_else(is_whole, floats, None).cast(pa.int64())
    return pc.coalesce(as_text(whole), as_text(pc.if_else(pc.is_nan(floats), None, floats)))


def _plainly_written(texts: pa.Array, own: FieldType, is_quantity: bool) -> pa.Array | None:
    """The fast way, for a column with no gap."""
    with suppress(pa.ArrowInvalid):
        texts[:20].cast(pa.int64())
        whole = texts.cast(pa.int64())
        return whole if whole.cast(pa.string()).equals(texts) else None
    with suppress(pa.ArrowInvalid):
        texts[:20].cast(pa.float64())
        floats = texts.cast(pa.float64())
        is_lossy = not is_quantity and mask(pc.match_substring_regex(texts, _LOSSY)).any()
        if not (is_lossy or own.decimal == "," or pc.any(pc.is_nan(floats)).as_py()):
            return floats
    return None


def _truths(texts: pa.Array) -> pa.Array:
    return pa.array(_TRUTHS.values()).take(pc.index_in(as_words(texts), pa.array(list(_TRUTHS))))
