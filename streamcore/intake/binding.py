"""Settling a state's schema and metric from the first records, whichever door they come by."""

import dataclasses
import difflib
from collections.abc import Callable, Mapping, Sequence

import pyarrow as pa
from msgspec.structs import replace

from ..errors import DataError, UsageError
from ..records.batch import Batch, DecimalMarks, Hints
from ..records.choice.roles import Role
from ..records.coordinates import feature_values
from ..records.encode import typed_columns
from ..records.faults import Faults
from ..records.features import MOST_COORDINATES, Feature, resolved
from ..records.field_types import FieldType
from ..records.frames import flattened, select, with_entries
from ..records.gaps import (
    FILL_ROWS,
    NEAREST,
    STATISTICS,
    check_fill,
    is_scalar,
    statistic_fillers,
    typical_records_of,
)
from ..records.names import comma_list, match_field
from ..records.schema import MESSAGE, Schema
from ..records.settling import with_types
from ..records.sparse import is_vector, list_length
from ..records.times import holds_times
from ..records.values import as_numbers, as_words, flat
from ..spaces.base import Space
from ..spelling import option, setting
from ..state.state import State
from .choosing import (
    SCALABLE,
    choose,
    every_number,
    free_columns,
    needs_scaling,
    place_of,
    spelt_choices,
    spelt_reasons,
)
from .logs import of_a_log
from .survey import Survey

Notify = Callable[[str], None]
SAMPLE_ROWS = 1000
_TIME_NAMES = "time", "timestamp", "ts", "datetime"
# In seconds. A smaller number in a field called time is more likely to be a duration.
_EPOCH_OF_2001 = 1e9


def frame_sample(table: pa.Table, name: str, whole: Callable[[], pa.Table] | None = None) -> Batch:
    """`whole` gives all the records, where the table has only the first."""
    return Batch(
        table,
        place=lambda _: name,
        hints=Hints(is_typed=True),
        spread=lambda: [whole() if whole else table],
    )


def bind(state: State, sample: Batch, notify: Notify = lambda _: None) -> State:
    """The state, ready to take records like these. One that is bound stays as it is."""
    if state.schema.bound:
        return state
    if not sample.records.num_rows:
        _, place, cause, _ = sample.rejects[0]
        raise DataError(f"no usable events: the first records are all bad. {place}: {cause}")
    survey = Survey(sample)
    has_given_time, state = state.schema.time is not None, _with_roles(state, survey)
    is_log = survey.hints.apart or (survey.hints.text and not survey.hints.time)
    if is_log and state.stream is None and state.space.is_text:
        state = dataclasses.replace(
            state, schema=of_a_log(state.schema, survey, has_given_time, notify)
        )
    if state.schema.finds_time and state.schema.time and not (has_given_time or survey.hints.time):
        notify(f"taking {state.schema.time} as the time")
    schema, space, is_new = state.schema, state.space, state.stream is None
    if survey.hints.is_open:
        survey.first = dataclasses.replace(
            sample, records=_with_optional_fields(sample.records, schema, notify)
        )
    is_measured = is_new and not (space.is_text or space.name == "callable" or schema.text)
    chooses = is_measured and not (schema.features or survey.hints.is_plain)
    left_out: dict[str, Role] = {}
    if must_judge(state) and not space.is_text:
        schema = _typed(schema, survey)[0]
        survey.narrow(schema)
    if chooses:
        schema, left_out = choose(schema, survey, space)
        survey.has_chosen = True
    schema, scale = _bound_schema(schema, survey, space), state.shape.scale
    if scale == "auto" or (chooses and scale is None):
        can_scale = is_measured and space.name in SCALABLE and not schema.project
        scale = "standard" if can_scale and needs_scaling(schema, survey) else "none"
        schema = replace(schema, chosen=(*schema.chosen, "scale") if can_scale else schema.chosen)
    bound = dataclasses.replace(state, schema=schema).with_scale(scale)
    if left_out:
        notify(f"leaving out {spelt_reasons(left_out)}")
    if schema.chosen and not space.is_text:
        notify(
            f"chose {spelt_choices(bound, list(free_columns(state.schema, survey.table, survey)))}"
        )
    elif schema.features and not state.schema.features:
        notify(f"using the numeric fields {comma_list([f.field for f in schema.features], 50)}")
    for name, own in schema.types:
        if own.gaps:
            notify(f"taking {comma_list(list(map(repr, own.gaps)))} in {name} for a gap")
    if fillers := _spelt_fillers(schema):
        notify(f"filling gaps by the first records: {comma_list(fillers, 50)}")
    return bound


def must_judge(state: State) -> bool:
    """Whether binding must judge the records' values, so that two samples could bind it differently."""
    schema = state.schema
    is_unnamed = not (schema.features or schema.text or state.space.is_text)
    is_asked = state.shape.scale == "auto" or NEAREST in dict(schema.fill).values()
    return not schema.bound and (is_unnamed or is_asked)


def _with_roles(state: State, survey: Survey) -> State:
    """The state with its metric settled, and with the text and time fields that the format suggests."""
    schema, table, hints = state.schema, survey.first.records, survey.hints
    text = schema.text or (None if schema.features else hints.text)
    state = state.with_metric("euclidean" if text is None else "tokens")
    if state.space.is_text:
        schema = replace(schema, text=text, apart=hints.apart if state.stream is None else ())
    if schema.time is None and state.stream is None:
        schema = replace(schema, time=hints.time or _found_time(schema, table, state.space))
    elif schema.time is None and state.stream is not None and state.stream.timed:
        schema = replace(schema, time=match_field("time", table.column_names))
    schema = with_formulas(_without_wildcards(schema, survey), table.column_names)
    return dataclasses.replace(state, schema=schema)


def _without_wildcards(schema: Schema, survey: Survey) -> Schema:
    """Replace a feature such as `pixel*` with the fields that it stands for."""
    names, features = survey.first.records.column_names, list[Feature]()
    for feature in schema.features:
        if feature.prefix is None or feature.field in names:
            features.append(feature)
        else:
            found = every_number(schema, _free(schema, survey), survey, feature.prefix)
            features += [replace(each, kind=feature.kind) for each in found]
    return replace(schema, features=tuple(dict.fromkeys(features)))


def _free(schema: Schema, survey: Survey) -> dict[str, pa.Array]:
    return free_columns(schema, flattened(survey.first.records).slice(0, SAMPLE_ROWS), survey)


def with_formulas(schema: Schema, available: Sequence[str]) -> Schema:
    known = set(available)
    features = (f if f.field in known else resolved(f, available) for f in schema.features)
    return replace(schema, features=tuple(features))


def _spelt_fillers(schema: Schema) -> list[str]:
    pairs = zip(schema.features, schema.fillers, strict=False)
    return [f"{feature.field}={own[0]:.6g}" for feature, own in pairs if len(own) == 1]


def _found_time(schema: Schema, sample: pa.Table, space: Space) -> str | None:
    """Text goes by a field's name. In a table, the field must plainly hold every record's time."""
    if not schema.finds_time:
        return None
    names = sample.column_names
    named = list(filter(None, (match_field(name, names) for name in _TIME_NAMES)))
    if space.is_text:
        return next((name for name in named if sample[name].null_count < len(sample)), None)
    timed = [
        name
        for name in names
        if name not in schema.fields().names
        and _are_times(flat(sample[name][:SAMPLE_ROWS]), is_named=name in named)
    ]
    return next((name for name in named if name in timed), timed[0] if len(timed) == 1 else None)


def _are_times(column: pa.Array, is_named: bool) -> bool:
    if as_words(column).null_count if column.type == pa.string() else column.null_count:
        return False
    if pa.types.is_timestamp(column.type) or (column.type == pa.string() and holds_times(column)):
        return True
    return (
        is_named
        and not pa.types.is_nested(column.type)
        and bool((as_numbers(column)[0] > _EPOCH_OF_2001).all())
    )


def rebind(state: State, sample: Batch, adapt: Callable[[Schema], Schema], width: int) -> State:
    """The state, bound to records that will be measured against it and not added.

    `adapt` picks what else to read.
    """
    schema = state.schema
    if not (schema.features or schema.text):  # The summary was built from plain arrays.
        schema = bound_schema(schema, sample, state.space)
    # A summary from before types were settled goes on reading its own fields as it did.
    numbers = schema.quantities
    given = FieldType("text", None, schema.date_order, schema.time_format)
    usual = {
        name: replace(given, kind="number") if name in numbers else given
        for name in schema.fields().names
    }
    types = usual | dict(schema.types)
    schema = bound_schema(adapt(replace(schema, types=tuple(types.items()))), sample, state.space)
    if schema.features and (found := len(schema.names)) != width:
        raise DataError(f"{sample.place(0)} has {found} features, and the summary {width}")
    return dataclasses.replace(state, schema=schema)


def bound_schema(schema: Schema, first: Batch, space: Space) -> Schema:
    """The schema checked against these records. If it names no features, they are all the numbers."""
    return _bound_schema(schema, Survey(first), space)


def _bound_schema(schema: Schema, survey: Survey, space: Space) -> Schema:
    if space.is_text:
        schema = _bind_text(schema, _free(schema, survey), space, survey.first.place(0))
    elif schema.text is not None and space.name != "callable":
        raise UsageError(
            f"{option('text')} needs {setting('metric', 'tokens')} or levenshtein, not {space.name}"
        )
    elif schema.text is None and not schema.features:
        free = _free(schema, survey)
        place = place_of(list(free)) if space.name == "haversine" else ()
        schema = replace(schema, features=place or every_number(schema, free, survey))
    schema, records = _typed(replace(schema, bound=True), survey)
    if schema.text is not None:
        return schema
    features = tuple(
        f if f.is_formula else _with_length(f, flat(records[f.field][: 20 * SAMPLE_ROWS]))
        for f in schema.features
    )
    schema = with_width(replace(schema, features=features), sum(f.width for f in features))
    if (width := sum(feature.width for feature in schema.axes)) > MOST_COORDINATES:
        raise DataError(
            f"the features have {width:,} coordinates; the limit is {MOST_COORDINATES:,}. "
            f"Give {setting('project', 256)}"
        )
    space.check_width(width)
    schema = with_fillers(schema, records.select(schema.inputs), survey.first.decimals)
    return with_typical_records(schema, survey)


def with_typical_records(schema: Schema, survey: Survey) -> Schema:
    if schema.typical is not None or NEAREST not in dict(schema.fill).values():
        return schema
    names = [feature.field for feature in schema.features if is_scalar(feature)]
    words = {n: survey.words_for_gaps(n) for n in names if schema.filler(n) == NEAREST}
    types = ((n, replace(own, gaps=words.get(n, ()))) for n, own in schema.types)
    return replace(
        schema, typical=typical_records_of(survey.values(schema), names), types=tuple(types)
    )


def _typed(schema: Schema, survey: Survey) -> tuple[Schema, pa.Table]:
    """The schema with a type for each of its fields, and the columns that showed those types."""
    first, fields = survey.first, schema.fields()
    records = select(
        survey.table if survey.has_chosen else first.records,
        fields.names,
        first.place(0),
        fields.optional,
    )
    # Converting all of a large frame would be slow.
    columns = {name: flat(records[name][: 100 * SAMPLE_ROWS]) for name in fields.names}
    return with_types(schema, columns, first.decimals, survey.column), records


def with_width(schema: Schema, width: int) -> Schema:
    if schema.project is None:
        return schema
    if schema.width not in (None, width):
        raise DataError(f"row 0: expected {schema.width} features, not {width}")
    return replace(schema, width=width)


def with_fillers(schema: Schema, sample: pa.Table, marks: DecimalMarks = None) -> Schema:
    """Each mean or median is fixed once, so that an event is the same point whenever it comes."""
    check_fill(schema)
    # Those of a plain array, whose columns now have names.
    if len(schema.fillers) == 1 < len(schema.features):
        return replace(schema, fillers=tuple((value,) for value in schema.fillers[0]))
    if schema.fillers or STATISTICS.keys().isdisjoint(dict(schema.fill).values()):
        return schema
    columns = typed_columns(sample.slice(0, 100 * FILL_ROWS), schema, marks, True)

    def filler(feature: Feature) -> tuple[float, ...]:
        statistic, first = schema.filler(feature.field), columns[next(iter(feature.inputs))]
        if statistic not in STATISTICS or feature.kind == "onehot" or is_vector(first.type):
            return ()
        values = feature_values(columns, schema, feature, Faults(len(first)))
        return statistic_fillers(values, statistic, feature.field)

    return replace(schema, fillers=tuple(map(filler, schema.features)))


def _bind_text(schema: Schema, free: Mapping[str, pa.Array], space: Space, place: str) -> Schema:
    if schema.text is not None:
        return schema
    if len(schema.features) == 1 and schema.features[0].kind == "number":
        return replace(schema, features=(), text=schema.features[0].field)
    names = [name for name, column in free.items() if pa.types.is_string(column.type)]
    text = names[0] if len(names) == 1 else match_field(MESSAGE, names)
    if text is None or schema.features:
        raise UsageError(
            f"the {space.name} metric needs one text field, named with {setting('text')}. {place} has "
            f"{comma_list(list(free))}"
        )
    return replace(schema, text=text)


def _with_length(feature: Feature, column: pa.Array) -> Feature:
    return feature if feature.kind == "onehot" else replace(feature, length=list_length(column))


def _with_optional_fields(table: pa.Table, schema: Schema, notify: Notify) -> pa.Table:
    """Add a null column for each optional field that the first records lack, since it may be rare.

    A name that is close to another field's is taken for a typo, and so stays an error.
    """
    table = with_entries(table, schema.fields().names)
    needed = {n for f in schema.features if schema.filler(f.field) is None for n in f.inputs}
    for name in schema.fields().names:
        is_needed = name in (*needed, schema.text, schema.time, schema.weight)
        if is_needed or match_field(name, table.column_names):
            continue
        if name in schema.fields().optional:
            table = table.append_column(name, pa.nulls(table.num_rows))
        elif not difflib.get_close_matches(name, table.column_names, cutoff=0.75):
            notify(f"none of the first records has the field {name!r}")
            table = table.append_column(name, pa.nulls(table.num_rows))
    return table
