"""Warnings about fields that would decide the answer for the wrong reason."""

import re

import numpy as np

from .._types import Array
from ..coreset.stored import StoredEvents
from ..spaces.scaling import Moments
from .state import State

_ID_NAME = re.compile(r"(^|[\W_])(id|uuid|idx|index|seq|offset|row|key)$|[a-z]I[dD]$|^ID$")
_GLANCE = 2000
_MOST_COLUMNS = 200
# The years 2000 to 2050 as a spreadsheet counts days, once taken for seconds.
_SPREADSHEET_DAYS = 36_526_000_000, 54_789_000_000


def advise(state: State) -> list[str]:
    if state.stream is None or not (parts := state.stream.parts):
        return []
    return [*_about_time(state.schema.time, parts), *_about_features(state, parts)]


def _about_time(field: str | None, parts: list[StoredEvents]) -> list[str]:
    if field is None:
        return []
    first, last = _SPREADSHEET_DAYS
    if not all(first < part.clock.min() and part.clock.max() < last for part in parts):
        return []
    return [
        f"{field} is read as seconds since 1970, but looks like a spreadsheet's day numbers: "
        "if so, give --time-format excel"
    ]


def _about_features(state: State, parts: list[StoredEvents]) -> list[str]:
    features = state.schema.axes
    if not 2 <= len(features) <= _MOST_COLUMNS:
        return []
    if state.space.name == "haversine":
        return []
    starts = np.cumsum([0, *(feature.width for feature in features)])
    placed = zip(features, starts, strict=False)
    plain = {f.field: start for f, start in placed if f.kind == "number" and f.width == 1}
    recent = max(parts, key=len)
    recent = recent.take(np.argsort(recent.sequence)[:: len(recent) // _GLANCE + 1])
    advice = []
    for name, column in plain.items():
        values = recent.points[:, column].astype(np.float64)
        if _is_time_stamp(values):
            advice.append(
                f"{name} looks like a time stamp: pass it as --time, and leave it out of --features"
            )
        elif _is_id(name, values):
            advice.append(
                f"{name} looks like an id: pass it as --keep, and leave it out of --features"
            )
    if state.shape.scale is None:
        advice += _dominance(parts, plain)
    return advice


def _is_time_stamp(values: Array) -> bool:
    """Whether these are the years 2000 to 2050, in seconds, or in one of the finer units."""
    low, high = values.min(), values.max()
    units = 1, 1e3, 1e6, 1e9
    return low < high and any(9.4e8 * unit < low and high < 2.6e9 * unit for unit in units)


def _is_id(name: str, values: Array) -> bool:
    if len(values) < 2 or (values != np.round(values)).any() or np.ptp(values) == 0:
        return False
    counts_up = len(values) >= 20 and (np.diff(values) > 0).mean() > 0.99
    return bool(counts_up or _ID_NAME.search(name) or _ID_NAME.search(name.lower()))


def _dominance(parts: list[StoredEvents], plain: dict[str, int]) -> list[str]:
    moments = None
    for part in parts:
        moments = Moments.of(part.points, part.weights).plus(moments)
    assert moments is not None
    squares = moments.squares
    others = np.delete(squares, squares.argmax())
    # Among a few columns one may hold half by chance, but not many times the usual.
    if not others.any() or squares.max() < max(others.sum(), 10 * np.median(others[others > 0])):
        return []
    return [
        f"{name} alone holds {squares[column] / squares.sum():.0%} of the variance, so it decides the "
        f"clusters: use --scale standard, or log({name}), or leave it out of --features"
        for name, column in plain.items()
        if column == squares.argmax()
    ]
