"""The range that `changes` looks at when it is given none."""

from collections.abc import Mapping
from typing import Any

from ...errors import UsageError
from ...records.quantities import microseconds
from ...spelling import option
from ...state.shape import spelt_resolution
from ...state.state import State
from ..range.scope import stream_of
from ..range.window import Window, covered, time_bounds
from .baseline import duration_of
from .other_summary import OtherSummary

#: With fewer events than this in a usual range, only a vast change would show.
_ENOUGH_EVENTS = 500


def with_default_range(state: State, options: Mapping[str, Any]) -> dict[str, Any]:
    """The last hour, day or week, whichever first holds enough events; or else the later half."""
    is_named = any(options.get(name) is not None for name in ("last", "last_events", "since"))
    if is_named or isinstance(options.get("against"), OtherSummary):
        return dict(options)
    stream = stream_of(state)
    if stream.merged and not stream.timed:
        raise UsageError(
            "a merged summary with no times has no earlier part to compare with: name another "
            f"summary in {option('against')}"
        )
    if not stream.timed or options.get("until") is not None:
        half = {} if stream.timed else {"last_events": max(1, stream.count // 2)}
        return {**options, **half}
    first, last = covered(stream, time_bounds(stream, Window()))
    span, held = last + 1 - first, stream.retained_count
    finest = microseconds(spelt_resolution(state.shape), "resolution")
    lengths = (finest, *(microseconds(each, "last") for each in ("1h", "1d", "1w")))
    fitting = (n for n in lengths if finest <= n <= span / 2 and held * n / span >= _ENOUGH_EVENTS)
    length = next(fitting, max(1, span // 2))
    return {**options, "last": min(length, duration_of(options.get("against")) or length) / 1e6}
