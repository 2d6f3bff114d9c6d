"""Reading a question's options, as users write them."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, Unpack

import msgspec

from ...errors import UsageError
from ...records.periods import Step, period_step
from ...records.quantities import Duration, microseconds, whole_number
from ...records.times import moment
from ...state.shape import MOST_K
from ...state.state import State
from ...zones import check_zone
from ..clusters.fit import Question, require_answerable
from ..options import EventOptions, Option, QuestionOptions, RangeOptions, declared
from .where import Where, where_for
from .window import Window

_OPTIONS, _RANGE = declared(QuestionOptions), declared(RangeOptions)
_EVENTS = declared(EventOptions)


def parse_k(k: int | str) -> Any:
    if k in ("auto", "fastest"):
        return k
    if isinstance(k, str) and not (k.isascii() and k.removeprefix("-").isdigit() and len(k) < 20):
        raise UsageError(f"k must be a whole number, 'auto' or 'fastest', not {k[:40]!r}")
    return whole_number(int(k) if isinstance(k, str) else k, "k", 1, MOST_K)


_READERS: dict[str, Callable[[Any, str], Any]] = {
    "DURATION": microseconds,
    # Both are read once the summary's zone is known.
    "TIME": lambda value, _: value,
    "ZONE": lambda value, _: value,
    "N": lambda value, name: whole_number(value, name, 1, 2**62),
    "EXPR": lambda value, _: value,
    "N|auto|fastest": lambda value, _: parse_k(value),
}


def make_scope(state: State, **options: Unpack[EventOptions]) -> tuple[Window, Where | None]:
    return _scope(state, _asked(options, _EVENTS))


def zone_for(state: State, tz: str | None) -> str | None:
    """The question's, or else the summary's."""
    if tz is None:
        return state.schema.tz
    check_zone(tz)
    return tz


def step_for(state: State, every: Duration | None, tz: str | None) -> Step | None:
    return None if every is None else period_step(every)._replace(zone=zone_for(state, tz))


def _scope(state: State, asked: dict[str, Any]) -> tuple[Window, Where | None]:
    zone = zone_for(state, asked["tz"])
    for name, option in _RANGE.items():
        if option.form == "TIME" and asked[name] is not None:
            asked[name] = moment(asked[name], name, zone, state.schema.time_style)
    window = Window(**{name: asked[name] for name in _RANGE})
    if window.since is not None and window.until is not None and window.since >= window.until:
        raise UsageError("the range is empty: since must be earlier than until")
    local = replace(state, schema=msgspec.structs.replace(state.schema, tz=zone))
    return window, where_for(local, asked["where"])


def make_question(state: State, **options: Unpack[QuestionOptions]) -> Question:
    asked = _asked(options, _OPTIONS)
    window, subset = _scope(state, {name: asked.pop(name) for name in _EVENTS})
    if asked["method"] is None:
        by_mean = state.space.has_mean and asked["k"] != "fastest"
        asked["method"] = "kmeans" if by_mean else "kmedoids"
    question = Question(
        **asked, window=window, subset=subset, zone=zone_for(state, options.get("tz"))
    )
    require_answerable(state.space, question)
    return question


def _asked(options: Mapping[str, Any], known: Mapping[str, Option]) -> dict[str, Any]:
    for name in options.keys() - known.keys():
        raise TypeError(f"got an unexpected keyword argument {name!r}")
    return {n: _read(options.get(n, option.default), n, option) for n, option in known.items()}


def _read(value: Any, name: str, option: Option) -> Any:
    if value is None and option.default is None:
        return None
    if option.form in _READERS:
        return _READERS[option.form](value, name)
    if value not in (choices := option.form.split("|")):
        raise UsageError(f"{name} must be {' or '.join(choices)}, not {value!r}")
    return value
