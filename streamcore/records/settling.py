"""Settling each field's type from a sample of the records."""

import re
from collections.abc import Callable, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec.structs import replace

from ..errors import DataError
from .batch import DecimalMarks
from .choice.roles import Role, role_of
from .field_types import FieldType, numbers_in
from .names import words_of
from .numbers import DecimalMark, decimal_marks
from .schema import Schema
from .times import TimeStyle, holds_times, settled_style
from .values import as_numbers, as_words, is_numeric, mask, text_columns

_GLANCE, _MOST_CELLS = 200, 4000
# 1.10 is a later version than 1.1.
_VERSIONS = {"version", "ver", "release", "build", "revision", "firmware"}
# 250.00 and 250.0 are two diagnoses.
_CODES = {"code", "icd", "diagnosis", "diag", "dx", "sku", "section", "account", "id"}
_PLAIN = r"^\s*[-+]?[\d.]+(?:[eE][-+]?\d+)?\s*$"


def with_types(
    schema: Schema,
    columns: Mapping[str, pa.Array],
    marks: DecimalMarks,
    wider: Callable[[str], pa.Array],
) -> Schema:
    """The schema with a type for each field that lacks one. `wider` gives more of a field's values."""
    types, quantities = dict(schema.types), schema.quantities
    # What is only passed on has the type that its format gave it, if that has types; and keeps its unit.
    read = replace(schema, carried=()).fields().names
    passed_on = set(schema.carried).difference(read)
    left = {schema.text, schema.label, schema.time, *schema.apart}
    left.update(name for each in schema.expressions for name in each.searched)
    fresh = {name: column for name, column in columns.items() if name not in types}
    shown = decimal_marks_of(columns, marks, schema.decimal) if fresh else {}
    for name, column in fresh.items():
        if name in quantities and name != schema.time:
            is_boolean = column.type == pa.string() and _are_truths(column)
            types[name] = FieldType("boolean" if is_boolean else "number", shown.get(name))
        elif name in left or (name in passed_on and (marks is None or _units_in(column))):
            types[name] = FieldType()
        else:
            types[name] = _type_shown(name, column, shown.get(name), marks is None)
    for name, style in _time_styles(schema, fresh, wider).items():
        types[name] = replace(types[name], order=style.order, form=style.form)
    return replace(schema, types=tuple(types.items()))


def decimal_marks_of(
    columns: Mapping[str, pa.Array], marks: DecimalMarks, given: DecimalMark | None
) -> Mapping[str, DecimalMark | None]:
    """Each column's decimal mark: the one `given`, or what the format found, or what its text shows."""
    texts = text_columns(columns)
    if given is not None or marks is not None:
        return {name: given or (marks or {}).get(name) for name in columns}
    rows = min(_GLANCE, max(3, _MOST_CELLS // max(1, len(texts))))
    cells = [column.drop_null()[:rows].to_pylist() for column in texts.values()]
    # Whatever read the other columns as floats would have read these too, had the comma been its mark.
    fractions = [["0.5"]] if any(pa.types.is_floating(c.type) for c in columns.values()) else []
    return dict(zip(texts, decimal_marks(cells + fractions, "."), strict=False))


def _type_shown(
    name: str, column: pa.Array, decimal: DecimalMark | None, has_types: bool
) -> FieldType:
    """If the source `has_types`, it could have held plain digits as a number, and chose not to."""
    if pa.types.is_boolean(column.type):
        return FieldType("boolean")
    if column.type != pa.string():
        return FieldType("number" if is_numeric(column.type) else "text", decimal)
    texts = pc.unique(column)
    words = as_words(texts)
    texts, words = texts.filter(words.is_valid()), words.drop_null()
    if not len(words):
        is_blank = not (has_types or pc.max(pc.utf8_length(column)).as_py())
        return FieldType("number" if is_blank else "text", decimal)
    if _are_truths(words):
        return FieldType("boolean")
    number = FieldType("number", decimal)
    is_meant = has_types and mask(pc.match_substring_regex(texts, _PLAIN)).all()
    if is_meant or _VERSIONS.intersection(words_of(name)) or not re.search(r"\d", words[0].as_py()):
        return FieldType()
    numbers = numbers_in(texts, number, None, False)
    is_code = _CODES.intersection(words_of(name)) and (as_numbers(numbers)[0] % 1).any()
    return FieldType() if numbers.null_count or is_code or len(_units_in(texts)) > 1 else number


def _units_in(column: pa.Array) -> set[str]:
    """The currencies and the like, which reading a number drops."""
    if column.type != pa.string():
        return set()
    words = as_words(pc.unique(column[:_MOST_CELLS])).drop_null()
    rest = pc.replace_substring_regex(
        words, r"""\de[-+]?\d|[\pN\pZ.,'\x{2019}\x{2212}"=()+-]""", ""
    )
    return set(pc.unique(rest).to_pylist()) - {"", "true", "false", "inf"}


def _are_truths(texts: pa.Array) -> bool:
    def are(cells: pa.Array) -> bool:
        return bool(mask(pc.is_in(as_words(cells).drop_null(), pa.array(["true", "false"]))).all())

    return are(texts[:20]) and are(texts) and as_words(texts).null_count < len(texts)


def _time_styles(
    schema: Schema,
    columns: Mapping[str, pa.Array],
    wider: Callable[[str], pa.Array],
) -> dict[str, TimeStyle]:
    """The style of each field that is read as a time, and of kept dates, which may be asked about later."""
    given = schema.field_types.given
    needed = {schema.time, *(name for each in schema.expressions for name in each.times)}
    compared = {name for each in schema.expressions for name in each.compared}
    condition = schema.filter()
    kept = {*schema.kept_fields, *(condition.fields if condition else ())}
    kept -= {schema.text, schema.label}
    styles: dict[str, TimeStyle] = {}
    unsure: dict[str, DataError] = {}
    for name, column in columns.items():
        may_be_asked = name in compared or name in kept
        if name not in needed and not (may_be_asked and _is_dated(name, column, name in compared)):
            continue
        # `--time-format` is about the fields that are named as times.
        own = given if name in needed else given._replace(form=None)
        try:
            styles[name] = _style(
                column, name, own, wider if name in (*needed, *compared) else None
            )
        except DataError as error:
            unsure[name] = error
    orders = {style.order for style in styles.values()} & {"dmy", "mdy"}
    for name, doubt in unsure.items():
        if len(orders) == 1 and columns[name].type == pa.string():
            styles[name] = TimeStyle(next(iter(orders)))
        elif name in (*needed, *compared):
            raise doubt
    return styles


def _is_dated(name: str, column: pa.Array, is_compared: bool) -> bool:
    """Whether a column holds dates. Numbers do if they are compared with one, or look like times."""
    if column.type == pa.string() and holds_times(column):
        return True
    if column.type != pa.string() and not is_numeric(column.type):
        return False
    values = as_numbers(column[:_GLANCE])[0].astype(float)
    values = values[np.abs(values) < 1e20]
    return len(values) > 0 and (is_compared or role_of(name, values) is Role.TIME)


def _style(
    column: pa.Array, name: str, given: TimeStyle, wider: Callable[[str], pa.Array] | None
) -> TimeStyle:
    try:
        return settled_style(column, name, given)
    except DataError:
        if wider is None:
            raise
        return settled_style(wider(name), name, given)
