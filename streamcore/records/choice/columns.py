"""Choosing the features and the categories among a table's columns."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..._types import Floats
from ...sketch.outcomes import names_an_outcome
from ..features import Feature
from ..names import words_of
from ..times import holds_times
from ..values import as_words
from .roles import ENOUGH_RECORDS, Role, is_counter, role_of
from .units import FEWEST_IN_SERIES, are_coordinates, has_heavy_tail, is_position, stem_of

_MOST_KEPT, _MOST_LEVELS, _LONGEST_LEVEL = 8, 50, 40
_MOST_UNREADABLE = 0.1
#: A list or a series of this many numbers is what the table is about.
_VECTOR = 32
_SECRETS = {"password", "passwd", "secret", "token", "key", "email", "ssn", "authorization", "cookie"}  # fmt: skip
#: Which of the fields that were left out to cluster after all, if there is no measurement.
_LAST_RESORTS = Role.CATEGORY, Role.MIXED, Role.CONSTANT, Role.TIME, Role.CODE, Role.ID, Role.EMPTY


class Numbers(NamedTuple):
    #: With NaN for a gap, and for a cell that is no number.
    values: Floats
    unreadable: int

    @property
    def present(self) -> Floats:
        return self.values[~np.isnan(self.values)]


class FeatureChoice(NamedTuple):
    features: tuple[Feature, ...]
    left_out: dict[str, Role]


def choose_features(
    numbers: Mapping[str, Numbers],
    lists: Mapping[str, int],
    codes: set[str],
    is_spread: bool,
    may_log: bool,
) -> FeatureChoice:
    """Choose among columns of numbers, and of lists with these lengths. `codes` are never measures.

    Only a sample that `is_spread` shows a column to be constant. A column with a heavy tail is
    logged only if the metric `may_log`.
    """
    if vectors := [name for name, length in lists.items() if length >= _VECTOR]:
        return FeatureChoice(
            tuple(map(Feature, vectors)), dict.fromkeys(numbers, Role.BESIDE_VECTOR)
        )
    series = _series(numbers)
    roles = {
        name: Role.CODE if name in codes else _role(name, own, is_spread, numbers)
        for name, own in numbers.items()
        if name not in series
    }
    if len(series) >= max(_VECTOR, 9 * sum(role is None for role in roles.values())):
        roles = {name: role or Role.BESIDE_VECTOR for name, role in roles.items()}
    roles = {name: roles.get(name) for name in numbers}
    names = _measurements(roles, numbers, has_lists=bool(lists))
    used = set(names)
    left_out = {name: role for name, role in roles.items() if role and name not in used}
    if not names:
        return FeatureChoice(tuple(map(Feature, lists)), left_out)
    may_log = may_log and not are_coordinates(names, _matrix(numbers, names))
    logged = {
        n for n in names if may_log and not is_position(n) and has_heavy_tail(numbers[n].present)
    }
    return FeatureChoice(
        tuple(Feature(n, "log" if n in logged else "number") for n in names), left_out
    )


def choose_categories(
    columns: Mapping[str, pa.Array], left_out: Mapping[str, Role]
) -> tuple[str, ...]:
    """The columns to keep: those with a few short values, a status first, and then words."""
    numbered = [name for name, role in left_out.items() if role in (Role.CATEGORY, Role.CODE)]
    worded = [
        name
        for name, column in columns.items()
        if name not in left_out and column.type in (pa.string(), pa.bool_())
    ]
    chosen = [
        n
        for n in (*worded, *numbered)
        if not _SECRETS.intersection(words_of(n)) and _is_short(columns[n])
    ]
    chosen.sort(key=lambda name: not names_an_outcome(name))
    return tuple(name for name in columns if name in chosen[:_MOST_KEPT])


def _role(name: str, own: Numbers, is_spread: bool, others: Mapping[str, Numbers]) -> Role | None:
    values = own.present
    if own.unreadable > max(min(2, len(values) / 2), _MOST_UNREADABLE * len(values)):
        return Role.MIXED
    if 2 * len(values) < len(own.values) - own.unreadable or not len(values):
        return Role.EMPTY
    role = role_of(name, values, is_nameless=stem_of(name) is not None)
    # R numbers its rows in X, and a lone y may be a class.
    if is_position(name) and name.islower() and (name == "x" or sum(map(is_position, others)) > 1):
        role = None
    is_constant = is_spread and len(values) >= ENOUGH_RECORDS and np.ptp(values) == 0
    return role or (Role.CONSTANT if is_constant else None)


def _series(numbers: Mapping[str, Numbers]) -> set[str]:
    """Pixels and the like, each of which counts, however little it varies."""
    stems = Counter(stem for stem in map(stem_of, numbers) if stem is not None)
    names = [
        name
        for stem, count in stems.most_common(1)
        if count >= FEWEST_IN_SERIES
        for name, own in numbers.items()
        if stem_of(name) == stem
        and len(own.present) > own.unreadable
        and not is_counter(own.present)
    ]
    return set(names) if names and are_coordinates(names, _matrix(numbers, names)) else set()


def _measurements(
    roles: Mapping[str, Role | None], numbers: Mapping[str, Numbers], has_lists: bool
) -> list[str]:
    """In a table of little else, levels such as a rating or a flag are what was measured."""
    names = [name for name, role in roles.items() if role is None]
    levels = [
        name
        for name, role in roles.items()
        if role is Role.CATEGORY and role_of(name, numbers[name].present[:1]) is None
    ]
    if len(names) < 2 and not has_lists:
        names = [name for name in roles if name in names or name in levels]
    for resort in _LAST_RESORTS:
        if not (names or has_lists):
            names = [n for n, role in roles.items() if role is resort and len(numbers[n].present)]
    return names


def _matrix(numbers: Mapping[str, Numbers], names: list[str]) -> Floats:
    return np.column_stack([numbers[name].values for name in names])


def _is_short(column: pa.Array) -> bool:
    levels = as_words(pc.unique(column)).drop_null()
    if not 2 <= len(levels) <= min(_MOST_LEVELS, len(column) / 2):
        return False
    is_dated = column.type == pa.string() and holds_times(levels)
    return pc.max(pc.utf8_length(levels)).as_py() <= _LONGEST_LEVEL and not is_dated
