"""Whether columns share a unit, and whether one is better measured by its log."""

import re
from collections.abc import Sequence

import numpy as np

from ..._types import Floats
from ..features import signed_log
from ..names import unnumbered_words, words_of
from .roles import ENOUGH_RECORDS

_PLACES = {"lat", "latitude", "lon", "lng", "long", "longitude", "easting", "northing"}
_AXES = {"x", "y", "z"}
_POSITIONS = {"", "pos", "position", "coord", "coordinate", "center", "centre", "centroid", "loc",
              "location", "start", "end", "utm", "grid"}  # fmt: skip
_LENGTHS = {"length", "width", "height", "depth", "diameter", "radius"}
#: From this many on, numbered columns may be a picture, a spectrum or an embedding.
FEWEST_IN_SERIES = 8
# How many times the narrowest column's spread the widest may have, and yet be in its unit.
_FOR_AXES, _FOR_A_PLANE, _FOR_ONE_KIND, _FOR_ANY = 100, 30, 10, 3
# In log likelihood for each value. A log-normal gains 0.4 once its 95th percentile is 3.3 times its median.
_GAIN, _GAIN_IF_SIGNED = 0.4, 1.5


def stem_of(name: str) -> str | None:
    """What the names of a series share.

    >>> stem_of("pixel_3_4"), stem_of("17"), stem_of("b"), stem_of("age")
    ('pixel_', '', '', None)
    """
    if len(name) == 1 and name.isascii():
        return ""
    found = re.fullmatch(r"(\D*)\d+(?:[\W_x]\d+)*\W?", name)
    return found and found[1]


def is_position(name: str) -> bool:
    """Whether the name alone says so, as `pickup_lat` and `pos_x` do, but not `price_x` or `x7`."""
    return _is_place(name) or (_space_of(name) in _POSITIONS and not stem_of(name))


def _is_place(name: str) -> bool:
    words = unnumbered_words(name)
    return words[-1] in _PLACES or words[0] in _PLACES - {"long"}


def _space_of(name: str) -> str | None:
    """What an axis is of.

    >>> _space_of("acc_x"), _space_of("x1"), _space_of("age")
    ('acc', '', None)
    """
    words = unnumbered_words(name)
    if words[-1] in _AXES:
        return " ".join(words[:-1])
    return " ".join(words[1:]) if words[0] in _AXES else None


def are_coordinates(names: Sequence[str], values: Floats) -> bool:
    """Whether these are the axes of one space, which scaling or a log would bend."""
    if all(map(_is_place, names)):
        return True
    spaces, stems = set(map(_space_of, names)), set(map(stem_of, names))
    is_series = len(stems) == 1 and None not in stems
    are_axes = len(names) > 1 and len(spaces) == 1 and None not in spaces and not is_series
    if are_axes or all(map(is_position, names)):
        return _ratio(values) <= _FOR_AXES
    if not is_series:
        return False
    return _ratio(values) <= _FOR_A_PLANE if len(names) == 2 else _are_alike(values)


def differ_in_units(names: Sequence[str], values: Floats, has_logs: bool) -> bool:
    if len(names) < 2 or (not has_logs and are_coordinates(names, values)):
        return False
    words = [words_of(name) or [""] for name in names]
    is_one_kind = len({each[-1] for each in words}) == 1 or all(map(_LENGTHS.intersection, words))
    if is_one_kind and not has_logs:
        return not _are_alike(values)
    # A few records show little of a spread, and different names mean different things.
    return has_logs or len(values) < 2 or _ratio(values) > _FOR_ANY


def has_heavy_tail(values: Floats) -> bool:
    """Whether a normal fits the logs much better than the values, by Box and Cox's likelihood (1964).

    With both signs a log parts the values at zero, so it must gain more. Zeros, and the few smallest
    values, say nothing of the tail.
    """
    if len(values := values[values != 0]) < ENOUGH_RECORDS:
        return False
    logs = signed_log(values).clip(signed_log(np.quantile(values, 0.01)))
    if logs.std() < 1e-9:
        return False
    gain = np.log(values.std() / logs.std()) - np.abs(logs).mean()
    is_signed = min((values < 0).mean(), (values > 0).mean()) > 0.05
    return bool(gain > (_GAIN_IF_SIGNED if is_signed else _GAIN))


def _spreads(values: Floats) -> Floats:
    deviations = np.nanstd(values, axis=0)
    return np.asarray(deviations[deviations > 0])


def _ratio(values: Floats) -> float:
    return float(spreads.max() / spreads.min()) if len(spreads := _spreads(values)) else 1.0


def _are_alike(values: Floats) -> bool:
    if len(spreads := _spreads(values)) < FEWEST_IN_SERIES:
        return _ratio(values) <= _FOR_ONE_KIND
    # A picture's edges hardly vary, but most of its pixels do reach the same brightness.
    reaches = np.nanmax(np.abs(values), axis=0)
    return bool(
        spreads.max() <= 4 * np.median(spreads)
        or (reaches.max() <= 2 * np.median(reaches) < 2 * 2**16 and np.nanmin(values) == 0)
    )
