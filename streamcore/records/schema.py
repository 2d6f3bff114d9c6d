"""Which fields of a record play which part."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import get_args

import msgspec
from msgspec.structs import replace

from ..errors import UsageError
from ..spelling import option
from ..zones import check_zone
from .batch import Fields
from .dates import DateOrder
from .features import MOST_COORDINATES, Feature, parse_features, split_list, unquote
from .field_types import FieldType, FieldTypes
from .filters import Filter
from .formulas import formula
from .nearest import TypicalRecords
from .numbers import DecimalMark
from .quantities import whole_number
from .time_formats import check_format
from .times import TimeStyle

#: The field that holds a line of plain text.
MESSAGE = "message"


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
    #: The fields whose values make an event's key.
    by: tuple[str, ...] = ()
    #: Those of a log's layout that keep its patterns apart, as keys do.
    apart: tuple[str, ...] = ()
    #: Whether to take a text's time from the first records, if no field is named. It is not saved.
    finds_time: bool = False
    #: Fields that are read only to be written out again. They are not saved.
    carried: tuple[str, ...] = ()
    time_format: str | None = None
    #: The kept text whose words name the clusters.
    label: str | None = None
    #: For each feature, or for a plain array: the means or medians that `fill` came to.
    fillers: tuple[tuple[float, ...], ...] = ()
    #: The most coordinates to store, and how many the input has, once that is known.
    project: int | None = None
    width: int | None = None
    #: The zone of times that name none, and of local days.
    tz: str | None = None
    #: What each field holds and how it is spelt, as the first records showed.
    types: tuple[tuple[str, FieldType], ...] = ()
    decimal: DecimalMark | None = None
    #: Which of features, keep, fill and scale were chosen from the records, and not given.
    chosen: tuple[str, ...] = ()
    #: The fields that were left out for having one number or none, with that number.
    idle: tuple[tuple[str, float | None], ...] = ()
    #: What `--fill nearest` goes by.
    typical: TypicalRecords | None = None
    #: Whether `keep` was given, even as nothing.
    is_keep_given: bool = False

    @property
    def field_types(self) -> FieldTypes:
        return FieldTypes(self.types, TimeStyle(self.date_order, self.time_format, self.tz))

    @property
    def time_style(self) -> TimeStyle:
        return self.field_types.style(self.time or "")

    @property
    def is_projected(self) -> bool:
        return self.project is not None and (self.width or 0) > self.project

    @property
    def marks_gaps(self) -> bool:
        """Whether a stored event says which of its values were filled."""
        return self.typical is not None and not self.is_projected

    @property
    def axes(self) -> tuple[Feature, ...]:
        """What the stored coordinates are."""
        return (Feature("projection", length=self.project),) if self.is_projected else self.features

    @property
    def inputs(self) -> list[str]:
        """The fields that the features read."""
        return list(dict.fromkeys(name for feature in self.features for name in feature.inputs))

    @property
    def pattern_keys(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.by, *self.apart)))

    @property
    def names(self) -> list[str]:
        """One for each coordinate."""
        return [name for feature in self.axes for name in feature.names]

    @property
    def kept_fields(self) -> list[str]:
        """The fields that were asked for, and those that cannot be read back exactly from a point."""
        changed = (f for f in self.features if f.is_formula or f.kind != "number")
        lossy = (name for f in changed if f.length is None for name in f.inputs)
        asked = *self.keep, *filter(None, [self.label]), *self.pattern_keys
        return list(dict.fromkeys([*asked, *(name for name in lossy if name != self.time)]))

    @property
    def expressions(self) -> list[Filter]:
        formulas = [formula(feature.field) for feature in self.features if feature.is_formula]
        return [*formulas, *filter(None, [self.filter()])]

    @property
    def quantities(self) -> set[str]:
        """The fields that are read as numbers, and in no other way."""
        uses = [use for feature in self.features for use in feature.inputs.items()]
        uses += [(self.weight or "", True), *((name, True) for name, _ in self.idle)]
        uses += [(name or "", False) for name in (self.text, self.time, self.label)]
        uses += condition.fields.items() if (condition := self.filter()) else []
        others = {"", *self.pattern_keys, *(name for name, is_number in uses if not is_number)}
        return dict(uses).keys() - others

    def filter(self) -> Filter | None:
        return None if self.where is None else _filter(self.where, self.time, self.field_types)

    def fields(self) -> Fields:
        condition, idle = self.filter(), dict(self.idle)
        roles = self.text, self.time, self.weight, *self.pattern_keys, self.label
        needed = *self.inputs, *filter(None, roles), *(condition.fields if condition else ())
        names = tuple(dict.fromkeys((*needed, *self.keep, *self.carried, *idle)))
        optional = {*idle, *(self.keep if "keep" in self.chosen else ())}.difference(needed)
        numbers = self.quantities.difference(self.carried)
        return Fields(names, frozenset(numbers), self.text, frozenset(optional))

    def for_labelling(self) -> "Schema":
        """The schema without its other roles, since labelling an event needs only its point."""
        bare = replace(self, weight=None, idle=(), keep=(), label=None, by=(), apart=())
        # Whoever labels may still want to filter.
        read = set(bare.fields().names)
        types = tuple((name, own) for name, own in self.types if name in read)
        return replace(bare, time=None, where=None, types=types)

    def filler(self, field: str) -> str | None:
        fill = dict(self.fill)
        if (filler := fill.get(field, fill.get("*"))) != "none":
            return filler
        # A category's own filler may be that very word.
        is_category = any(f.field == field and f.kind == "onehot" for f in self.features)
        return filler if is_category and field in fill else None


_filter = lru_cache(maxsize=64)(Filter)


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
    by: str | Sequence[str] | None = None,
    time_format: str | None = None,
    label: str | None = None,
    project: int | None = None,
    tz: str | None = None,
    decimal: DecimalMark | None = None,
) -> Schema:
    """A schema from options as users write them."""
    if features is not None and text is not None:
        raise UsageError(f"give {option('features')} or {option('text')}, not both")
    parsed = () if features is None else parse_features(features)
    kept, keys = field_names(keep), tuple(dict.fromkeys(field_names(by)))
    schema = Schema(parsed, text, time, weight, kept, where, _fill(fill), date_order, by=keys)
    if date_order not in (None, *get_args(DateOrder)):
        raise UsageError(f"{option('date_order')} must be dmy, mdy or ymd, not {date_order!r}")
    if time_format is not None:
        check_format(time_format)
    if decimal not in (None, *get_args(DecimalMark)):
        raise UsageError(f"{option('decimal')} must be '.' or ',', not {decimal!r}")
    if tz is not None:
        check_zone(tz)
    if project is not None:
        project = whole_number(project, "project", 1, MOST_COORDINATES)
    schema = replace(schema, time_format=time_format, label=label, project=project, tz=tz)
    schema = replace(schema, decimal=decimal, is_keep_given=keep is not None)
    schema.filter()
    return schema


def field_names(names: str | Sequence[str] | None) -> tuple[str, ...]:
    if isinstance(names, str):
        return tuple(unquote(name) for name in split_list(names))
    return tuple(map(str, names or ()))


def _fill(fill: float | str | Mapping[str, float | str] | None) -> tuple[tuple[str, str], ...]:
    if fill is None:
        return ()
    if isinstance(fill, Mapping):
        return tuple((str(field), str(value)) for field, value in fill.items())
    pairs = [item.rpartition("=") for item in split_list(str(fill))]
    return tuple((unquote(name.strip()) or "*", unquote(value.strip())) for name, _, value in pairs)
