"""The features, the categories, the filling and the scaling, where the user has named none."""

import shlex
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec.structs import replace

from ..errors import DataError
from ..records.choice.columns import Numbers, choose_categories, choose_features
from ..records.choice.roles import Role
from ..records.choice.units import differ_in_units, stem_of
from ..records.features import Feature, quoted, spelt_feature
from ..records.gaps import NEAREST, is_scalar
from ..records.names import comma_list, match_field
from ..records.schema import Schema
from ..records.sparse import list_length
from ..records.values import flat, is_numeric, mask, text_columns
from ..spaces.base import Space
from ..spelling import flag, for_commands, setting
from ..state.state import State
from .survey import Survey

SCALABLE = "euclidean", "manhattan"
_PLACES = ("latitude", "longitude"), ("lat", "lon"), ("lat", "lng"), ("lat", "long")
_MOST_IDLE, _MOST_LISTED, _FEWEST_TO_FILL_BY = 20, 12, 3


def free_columns(schema: Schema, table: pa.Table, survey: Survey) -> dict[str, pa.Array]:
    """The columns that are not the time, the weight, a key, kept, or a folder's partition."""
    roles = schema.time, schema.weight, schema.label, *schema.keep, *schema.by
    taken = {match_field(name, table.column_names) for name in roles if name}
    taken.update(survey.hints.partitions)
    return {name: flat(table[name]) for name in table.column_names if name not in taken}


def every_number(
    schema: Schema, columns: dict[str, pa.Array], survey: Survey, prefix: str = ""
) -> tuple[Feature, ...]:
    """What `--features 'prefix*'` means: the fields that hold a number in half of the records."""
    own = {name: column for name, column in columns.items() if name.startswith(prefix)}
    numbers = survey.numbers(own, schema)
    names = [name for name, each in numbers.items() if 2 * len(each.present) >= len(each.values)]
    names = [name for name in names if name not in _digits_as_text(own, survey)] or names
    if not (names := names or [name for name in own if list_length(own[name])]):
        raise _no_numbers(survey, list(columns), prefix)
    return tuple(map(Feature, names))


def place_of(names: Sequence[str]) -> tuple[Feature, ...]:
    """The latitude and the longitude among these fields, if both are there."""
    pairs = ([match_field(name, names) for name in pair] for pair in _PLACES)
    return next((tuple(Feature(str(name)) for name in pair) for pair in pairs if all(pair)), ())


def choose(schema: Schema, survey: Survey, space: Space) -> tuple[Schema, dict[str, Role]]:
    """The schema with what was chosen, and why each numeric field was left out."""
    table = survey.table
    parts = {
        f"{name}.{part}" for name in table.column_names for part in _parts_of(table[name].type)
    }
    columns = {n: c for n, c in free_columns(schema, table, survey).items() if n not in parts}
    numbers = survey.numbers(columns, schema)
    lists = {
        name: length
        for name, column in columns.items()
        if name not in numbers and (length := list_length(column))
    }
    codes = _digits_as_text(columns, survey) | _zero_padded({n: columns[n] for n in numbers})
    features, left_out = choose_features(
        numbers, lists, codes, survey.is_spread, space.name in SCALABLE
    )
    if space.name == "haversine" and (place := place_of(list(columns))):
        features, left_out = place, {}
    if not features:
        raise _no_numbers(survey, list(columns), "")
    schema = replace(schema, features=features, chosen=("features",), idle=_idle(numbers, left_out))
    if not schema.is_keep_given:
        others = {
            n: c for n, c in columns.items() if n in left_out or not (n in numbers or n in lists)
        }
        if kept := choose_categories(others, left_out):
            schema = replace(schema, keep=(*schema.keep, *kept), chosen=(*schema.chosen, "keep"))
    if "*" not in dict(schema.fill) and _can_fill(features, numbers, space):
        schema = replace(
            schema, fill=(*schema.fill, ("*", NEAREST)), chosen=(*schema.chosen, "fill")
        )
    return schema, left_out


def _can_fill(features: Sequence[Feature], numbers: Mapping[str, Numbers], space: Space) -> bool:
    """A place or a vector is of no use once made up. A stream's first few records are not typical."""
    if space.name == "haversine" or features[0].field not in numbers:
        return False
    values = [numbers[feature.field].values for feature in features]
    return len(values[0]) >= _FEWEST_TO_FILL_BY or any(np.isnan(each).any() for each in values)


def needs_scaling(schema: Schema, survey: Survey) -> bool:
    return is_unlike_in_units(list(filter(is_scalar, schema.features)), survey.values(schema))


def is_unlike_in_units(features: Sequence[Feature], values: np.ndarray) -> bool:
    is_seen = ~np.isnan(values).all(axis=0)
    names = [feature.field for feature, seen in zip(features, is_seen, strict=True) if seen]
    return differ_in_units(names, values[:, is_seen], any(f.kind == "log" for f in features))


def choices(state: State) -> dict[str, str]:
    """Each option that was chosen from the records, as the user would have given it."""
    schema = state.schema
    given = {
        "features": ",".join(map(spelt_feature, schema.features)),
        "scale": state.shape.scale or "none",
        "fill": ",".join(v if n == "*" else f"{quoted(n)}={v}" for n, v in schema.fill),
        "keep": ",".join(map(quoted, schema.keep)),
    }
    return {name: value for name, value in given.items() if name in schema.chosen}


def spelt_choices(state: State, free: Sequence[str]) -> str:
    """The choices as flags. A long series is `pixel*`, if no other `free` field begins that way."""
    options, features = choices(state), state.schema.features
    stem = stem_of(features[0].field) if features else None
    series = tuple(Feature(name) for name in free if stem is not None and name.startswith(stem))
    if "features" in options and len(features) > _MOST_LISTED and series == features:
        options["features"] = f"{stem}*"
    return " ".join(f"{flag(name)} {shlex.quote(value)}" for name, value in options.items())


def spelt_reasons(left_out: Mapping[str, Role]) -> str:
    by_role = {role: [n for n in left_out if left_out[n] is role] for role in Role}
    return "; ".join(
        f"{comma_list(names, 12)} ({role})" for role, names in by_role.items() if names
    )


def _parts_of(kind: pa.DataType) -> list[str]:
    """The fields of a Spark ML vector, which is the only struct that is not flattened."""
    return [field.name for field in kind] if pa.types.is_struct(kind) else []


def _digits_as_text(columns: Mapping[str, pa.Array], survey: Survey) -> set[str]:
    """In a frame that holds other numbers as numbers, someone meant these as text."""
    if not (survey.hints.is_typed and any(is_numeric(each.type) for each in columns.values())):
        return set()
    texts = text_columns(columns)
    return {name for name, column in texts.items() if pc.all(pc.utf8_is_decimal(column)).as_py()}


def _zero_padded(columns: Mapping[str, pa.Array]) -> set[str]:
    texts = text_columns(columns)
    padded = {n: mask(pc.match_substring_regex(c, r"^\s*0\d+\s*$")).sum() for n, c in texts.items()}
    return {name for name, count in padded.items() if count > max(1, len(texts[name]) // 1000)}


def _idle(
    numbers: Mapping[str, Numbers], left_out: Mapping[str, Role]
) -> tuple[tuple[str, float | None], ...]:
    """The fields that were left out for having one number or none, and so may yet come to vary."""
    firsts = {name: numbers[name].present[:1].tolist() for name in left_out}
    idle = [(n, firsts[n][0]) for n, role in left_out.items() if role is Role.CONSTANT]
    idle += [(name, None) for name in left_out if not firsts[name]]
    return tuple(idle[:_MOST_IDLE])


def _no_numbers(survey: Survey, names: list[str], prefix: str) -> DataError:
    which = f"whose name begins with {prefix!r}" if prefix else "to cluster"
    or_text = for_commands(f", or a text field with {setting('text')}")
    return DataError(
        f"{survey.first.place(0)} has no numeric field {which}. It has {comma_list(names)}. Name the "
        f"features with {setting('features')}{or_text}"
    )
