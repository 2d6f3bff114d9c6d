"""Warnings about fields that would decide the answer for the wrong reason."""

import numpy as np

from ..records.choice.roles import Role, role_of
from ..records.choice.units import is_position, stem_of
from ..sketch.stored import StoredEvents
from ..spaces.scaling import Moments
from ..spelling import setting
from ..state.notices import about_fields
from ..state.state import State

_GLANCE = 2000
_MOST_COLUMNS = 200
_BETTER_USES = {Role.TIME: ("a time stamp", "time"), Role.ID: ("an id", "keep")}


def advise(state: State) -> list[str]:
    """The warnings for a state. Even chosen features are checked, since the first records may have been very few."""
    if state.stream is None or not (parts := state.stream.parts):
        return []
    return [*about_fields(state).values(), *_about_features(state, parts)]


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
        if "features" in state.schema.chosen and (is_position(name) or stem_of(name) is not None):
            continue
        values = recent.points[:, column].astype(np.float64)
        role = role_of(name, values, is_nameless=True) if np.ptp(values) else None
        if role in _BETTER_USES:
            what, use = _BETTER_USES[role]
            advice.append(
                f"{name} looks like {what}: pass it as {setting(use)}, and leave it out of {setting('features')}"
            )
    if state.shape.scale is None and "scale" not in state.schema.chosen:
        advice += _dominance(parts, plain)
    return advice


def _dominance(parts: list[StoredEvents], plain: dict[str, int]) -> list[str]:
    moments = None
    for part in parts:
        moments = Moments.of(part.points, part.weights, moments)
    assert moments is not None
    squares = moments.squares
    others = np.delete(squares, squares.argmax())
    # Among a few columns one may hold half by chance, but not many times the usual.
    if not others.any() or squares.max() < max(others.sum(), 10 * np.median(others[others > 0])):
        return []
    return [
        f"{name} alone holds {squares[column] / squares.sum():.0%} of the variance, so it decides the "
        f"clusters: use {setting('scale', 'standard')}, or log({name}), or leave it out of {setting('features')}"
        for name, column in plain.items()
        if column == squares.argmax()
    ]
