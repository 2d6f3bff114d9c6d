"""Which fields of a record play which part."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec.structs import replace

from ..errors import DataError, UsageError
from ..spaces.base import Space
from .dates import DateOrder
from .features import MOST_COORDINATES, Feature, parse_features, split_list, unquote
from .filters import Filter
from .names import listing, match_field, require_field
from .times import date_order
from .values import NUMBER, as_lists, as_words, flat, is_list, is_numeric, mask

#: The field that holds a line of plain text.
MESSAGE = "message"
_SAMPLE_ROWS = 1000


class Fields(NamedTuple):
    """What to read from each record."""

    names: tuple[str, ...]
    #: Those that are only ever used as numbers, which a source may parse as float64.
    numbers: frozenset[str] = frozenset()


class Schema(msgspec.Struct, frozen=True, omit_defaults=True):
    #: Empty until the first records are seen, and for text and plain arrays.
    features: tuple[Feature, ...] = ()
    text: str | None = None
    time: str | None = None
    weight: str | None = None
    keep: tuple[str, ...] = ()
    where: str | None = None
    #: (field, value) pairs for gaps. The field "*" stands for all the others.
    fill: tuple[tuple[str, str], ...] = ()
    date_order: DateOrder | None = None
    #: Whether the first records have settled what was left open.
    bound: bool = False

    @property
    def names(self) -> list[str]:
        """One for each coordinate."""
        return [name for feature in self.features for name in feature.names]

    @property
    def kept_fields(self) -> list[str]:
        """Those asked for, and those that cannot be read back exactly from a point."""
        lossy = (f.field for f in self.features if f.kind != "number" and f.length is None)
        return list(dict.fromkeys([*self.keep, *lossy]))

    def filter(self) -> Filter | None:
        return None if self.where is None else Filter(self.where, self.time, self.date_order)

    def fields(self) -> Fields:
        uses = [(f.field, f.kind != "onehot" and f.length is None) for f in self.features]
        uses += [(self.text or "", False), (self.time or "", False), (self.weight or "", True)]
        uses += condition.fields.items() if (condition := self.filter()) else []
        numbers = {name for name, numeric in uses if numeric} - {
            n for n, numeric in uses if not numeric
        }
        names = dict.fromkeys(name for name in (*dict(uses), *self.keep) if name)
        return Fields(tuple(names), frozenset(numbers))

    def filler(self, field: str) -> str | None:
        fill = dict(self.fill)
        return fill.get(field, fill.get("*"))


def make_schema(
    *,
    features: str | Sequence[str] | None = None,
    keep: str | Sequence[str] | None = None,
    fill: float | str | Mapping[str, float | str] | None = None,
    text: str | None = None,
    time: str | None = None,
    weight: str | None = None,
    where: str | None = None,
    date_order: DateOrder | None = None,
) -> Schema:
    """A schema from options as users write them."""
    if features is not None and text is not None:
        raise UsageError("give --features or --text, not both")
    names = [unquote(name) for name in split_list(keep)] if isinstance(keep, str) else keep or ()
    parsed = () if features is None else parse_features(features)
    schema = Schema(
        parsed, text, time, weight, tuple(map(str, names)), where, _fill(fill), date_order
    )
    schema.filter()
    return schema


def _fill(fill: float | str | Mapping[str, float | str] | None) -> tuple[tuple[str, str], ...]:
    if fill is None:
        return ()
    if isinstance(fill, Mapping):
        return tuple((str(field), str(value)) for field, value in fill.items())
    pairs = [item.rpartition("=") for item in split_list(str(fill))]
    return tuple(
        (unquote(field.strip()) or "*", unquote(value.strip())) for field, _, value in pairs
    )


def bind(schema: Schema, sample: pa.Table, space: Space, place: str, typed: bool = False) -> Schema:
    """Check the schema against the first records, and settle from them what it leaves open.

    In a `typed` sample, such as a frame, a column of strings is not numeric whatever they spell.
    """
    schema, available = replace(schema, bound=True), sample.column_names
    found = {name: require_field(name, available, place) for name in schema.fields().names}
    if schema.time is not None and schema.date_order is None:
        schema = replace(
            schema, date_order=date_order(flat(sample[found[schema.time]]), schema.time)
        )
    sample = sample.slice(0, _SAMPLE_ROWS)
    taken = {found[name] for name in (schema.time, schema.weight, *schema.keep) if name}
    free = [name for name in available if name not in taken]
    if space.is_text:
        return _bind_text(schema, sample.select(free), space, place)
    if schema.text is not None:
        if space.name != "callable":
            raise UsageError(f"--text needs --metric tokens or levenshtein, not {space.name}")
        return schema
    if typed:
        free = [name for name in free if flat(sample[name]).type != pa.string()] or free
    features = schema.features or _default_features(sample.select(free), space, place)
    features = tuple(_measured(f, flat(sample[found.get(f.field, f.field)])) for f in features)
    if (width := sum(feature.width for feature in features)) > MOST_COORDINATES:
        raise DataError(
            f"the features have {width:,} coordinates; the limit is {MOST_COORDINATES:,}"
        )
    space.check_width(width)
    schema = replace(schema, features=features)
    _check_fill(schema)
    return schema


def _bind_text(schema: Schema, sample: pa.Table, space: Space, place: str) -> Schema:
    if schema.text is not None:
        return schema
    if len(schema.features) == 1 and schema.features[0].kind == "number":
        return replace(schema, features=(), text=schema.features[0].field)
    names = [name for name in sample.column_names if pa.types.is_string(flat(sample[name]).type)]
    text = names[0] if len(names) == 1 else match_field(MESSAGE, names)
    if text is None or schema.features:
        raise UsageError(
            f"the {space.name} metric needs one text field, named with --text (in Python, "
            f"features=[...]). {place} has {listing(sample.column_names)}"
        )
    return replace(schema, text=text)


def _default_features(sample: pa.Table, space: Space, place: str) -> tuple[Feature, ...]:
    names = sample.column_names
    if space.name == "haversine":
        for pair in (("latitude", "longitude"), ("lat", "lon"), ("lat", "lng"), ("lat", "long")):
            if all(match_field(name, names) for name in pair):
                return tuple(Feature(match_field(name, names) or name) for name in pair)
    chosen = [name for name in names if holds_numbers(flat(sample[name]))]
    chosen = chosen or [name for name in names if _list_length(flat(sample[name]))]
    if not chosen:
        raise DataError(
            f"{place} has no numeric field to cluster. It has {listing(names)}. Name the features "
            "with --features, or a text field with --text"
        )
    return tuple(Feature(name) for name in chosen)


def holds_numbers(column: pa.Array) -> bool:
    """Whether at least half of the records have a number there."""
    if is_numeric(column.type):
        return bool(2 * column.null_count <= len(column))
    if not pa.types.is_string(column.type):
        return False
    return 2 * int(mask(pc.match_substring_regex(as_words(column), NUMBER)).sum()) >= len(column)


def _list_length(column: pa.Array) -> int | None:
    """The usual length, if the column holds lists of numbers."""
    if pa.types.is_string(column.type):
        if 2 * mask(pc.starts_with(column, "[")).sum() <= len(column) - column.null_count:
            return None
    elif not is_list(column.type):
        return None
    lengths = pc.list_value_length(as_lists(column)).drop_null().to_numpy()
    return int(np.bincount(lengths[lengths > 0]).argmax()) if lengths.any() else None


def _measured(feature: Feature, column: pa.Array) -> Feature:
    return feature if feature.kind == "onehot" else replace(feature, length=_list_length(column))


def _check_fill(schema: Schema) -> None:
    fields = [feature.field for feature in schema.features]
    for field, _ in schema.fill:
        if field != "*" and field not in fields:
            raise UsageError(f"--fill names {field!r}, which is not a feature: {listing(fields)}")
    for feature in schema.features:
        filler = schema.filler(feature.field)
        if filler is None or feature.kind == "onehot":
            continue
        if not re.match(NUMBER, filler.lower(), re.ASCII):
            raise UsageError(f"--fill for {feature.field} must be a number, not {filler!r}")
