"""Which fields can name a cause, which are numbers to explain, and which tell an event's outcome."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ...._types import Floats, Mask
from ....records.choice.roles import Role, role_of
from ....records.names import words_of
from ....records.schema import Schema
from ....records.times import holds_times
from ....records.values import as_numbers, is_numeric, usable_or_nan
from ....sketch.grid import sums
from ....sketch.outcomes import names_an_outcome
from ...wording import key_value
from .condition import equality, name_in_condition
from .fields import Field
from .finding import Measure
from .sample import Sample

_MOST_OUTCOMES, _MOST_OUTCOMES_OF_FIELD = 16, 5
#: A whole number with more values than this is an amount, unless it is named as an id or a code.
_MOST_LEVELS = 24
#: Beyond so many values, a field's rarest are not searched.
_MOST_VALUES = 1500
#: With this share of one value, a field may be an outcome whatever its name; or, with less, by its name.
_NEARLY_ALWAYS, _MOSTLY = 0.85, 0.5
_FAILURES = {"error", "err", "fail", "failed", "failure", "fatal", "critical", "crit", "severe",
             "timeout", "exception", "denied", "refused"}  # fmt: skip
_VERSIONS = {"version", "ver", "release", "build"}


class Outcome(NamedTuple):
    measure: Measure
    has: Mask
    #: False for a rare value of any other field, which may as well be a segment that has grown.
    is_failure: bool = True


class Roles(NamedTuple):
    #: Those that say where an event came from, and those that say how it ended.
    fields: list[Field]
    endings: list[Field]
    #: With NaN for a gap.
    numbers: dict[str, Floats]
    outcomes: list[Outcome]


def roles_in(sample: Sample, schema: Schema) -> Roles:
    roles, features = Roles([], [], {}, []), {*schema.names, *schema.inputs} - set(_onehots(schema))
    for name, column in sample.columns.items():
        is_key = name in schema.pattern_keys
        if not is_key and _is_time(name, column):
            continue
        if not is_key and is_numeric(column.type):
            values = usable_or_nan(as_numbers(column)[0])
            if _is_amount(name, values, name in features):
                roles.numbers[name] = values
                continue
        field = Field.of(name, column)
        usual = sums(field.codes[sample.then], sample.weights[sample.then], len(field.values))
        if len(field.values) < 2 or _is_id(sample, field, usual):
            continue
        is_ending = _is_ending(field, usual / usual.sum(), name in features)
        (roles.endings if is_ending else roles.fields).append(field.commonest(_MOST_VALUES))
        if is_ending or usual.max() >= _NEARLY_ALWAYS * usual.sum():
            roles.outcomes.extend(_outcomes(sample, field, int(usual.argmax()), is_ending))
    for name in roles.numbers:
        if (gaps := np.isnan(as_numbers(sample.columns[name])[0]))[sample.now].any():
            condition = f"{name_in_condition(name)} == null"
            roles.outcomes.append(Outcome(Measure("share", name, condition, f"no {name}"), gaps))
    outcomes = sorted(roles.outcomes, key=lambda outcome: not outcome.is_failure)
    return roles._replace(outcomes=outcomes[:_MOST_OUTCOMES])


def _onehots(schema: Schema) -> Iterator[str]:
    return (feature.field for feature in schema.features if feature.kind == "onehot")


def _is_time(name: str, column: pa.Array) -> bool:
    """The day or the hour differs between any two ranges, and explains nothing."""
    if _VERSIONS.intersection(words_of(name)):
        return False
    if is_numeric(column.type):
        values = _some(as_numbers(column)[0])
        return bool(len(values)) and role_of(name, values) is Role.TIME
    if column.type != pa.string():
        return bool(pa.types.is_temporal(column.type))
    # A version such as 1.2.3 could be read as a date too.
    texts = column.drop_null()[:20]
    return all(len(text) >= 8 for text in texts.to_pylist()) and holds_times(texts)


def _some(values: Floats) -> Floats:
    """Without gaps, and out of order, since a sample's order says nothing of the records'."""
    values = values[np.isfinite(values)].astype(np.float64)
    return np.random.default_rng(0).permutation(values[:: len(values) // 2000 + 1])


def _is_amount(name: str, values: Floats, is_feature: bool) -> bool:
    some = _some(values)
    levels = np.unique(some)
    if len(levels) <= 2 and len(np.unique(values[np.isfinite(values)])) <= 2:
        return False
    if _VERSIONS.intersection(words_of(name)[-1:]) or _is_http_status(name, levels):
        return False
    if (levels != levels.round()).any():
        return True
    # One value shows only what the name says.
    if len(levels) and role_of(name, levels[-1:]) in (Role.ID, Role.CODE, Role.CATEGORY):
        return False
    return len(levels) > _MOST_LEVELS or (is_feature and role_of(name, some) is None)


def _is_http_status(name: str, levels: Floats) -> bool:
    is_named = not {"status", "code", "http", "response"}.isdisjoint(words_of(name)[-1:])
    return (
        (is_named or names_an_outcome(name))
        and 200 in levels
        and len(levels) <= 2 * _MOST_LEVELS
        and levels.max() < 600
    )


def _is_id(sample: Sample, field: Field, usual: Floats) -> bool:
    """Whether its values are too rare to say anything, or come and go as sessions do."""
    if len(field.values) <= _MOST_LEVELS:
        return False
    now = np.bincount(field.codes[sample.now], sample.weights[sample.now], len(usual))
    rows = np.bincount(field.codes)
    have_come, have_gone = now[usual == 0].sum() / now.sum(), usual[now == 0].sum() / usual.sum()
    return bool(rows.max() < 3 or min(have_come, have_gone) > _MOSTLY)


def _is_ending(field: Field, shares: Floats, is_feature: bool) -> bool:
    if len(shares) > _MOST_VALUES:
        return False
    numbers = as_numbers(field.values)[0]
    if _is_http_status(field.name, numbers[np.isfinite(numbers)]):
        return True
    if names_an_outcome(field.name) and shares.max() >= _MOSTLY:
        return True
    if len(shares) > _MOST_LEVELS:
        return False
    has_failures = any(str(value).lower() in _FAILURES for value in field.values.tolist())
    return has_failures or (is_feature and len(shares) == 2 and shares.max() >= _NEARLY_ALWAYS)


def _outcomes(sample: Sample, field: Field, usual: int, is_ending: bool) -> Iterator[Outcome]:
    """Its commonest values in the range, but for the usual one. A server's errors are one outcome."""
    rows = np.bincount(field.codes[sample.now], None, len(field.values))
    rows[usual] = 0
    numbers = as_numbers(field.values)[0]
    if _is_http_status(field.name, numbers[np.isfinite(numbers)]):
        errors = (numbers >= 500) & (rows > 0)
        if errors.sum() > 1:
            rows[errors], condition = 0, f"{name_in_condition(field.name)} >= 500"
            measure = Measure("share", field.name, condition, f"{field.name} >= 500")
            yield Outcome(measure, (numbers >= 500)[field.codes])
    for code in np.argsort(-rows, kind="stable")[:_MOST_OUTCOMES_OF_FIELD].tolist():
        if rows[code] >= 3:
            value = field.value(code)
            words = f"{field.name}={key_value(value)}"
            measure = Measure("share", field.name, equality(field, value), words)
            yield Outcome(measure, field.codes == code, is_ending)
