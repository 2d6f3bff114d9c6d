"""`every=auto`: a period that cuts a range into as many bars as a chart can show."""

from typing import Any

from ...records.periods import period_step
from ...records.times import iso
from ...state.state import State
from .window import Window, covered, time_bounds

_PERIODS = "1s", "5s", "15s", "1m", "5m", "15m", "1h", "3h", "6h", "1d", "1w", "1mo", "1y", "100y"
_MOST_BARS, _FEWEST_BARS = 160, 6
_MONTH = 2_630_000_000_000


def fitting_periods(state: State, window: Window, most: int = _MOST_BARS) -> list[str]:
    """The finest first, then the coarser ones that still make a chart. None without times."""
    if (ends := _ends(state, window)) is None:
        return []
    fitting: list[str] = []
    for name in _PERIODS:
        step = period_step(name)
        bars = (ends[1] - ends[0]) / (step.length * (_MONTH if step.is_months else 1))
        if bars <= most and (not fitting or bars >= _FEWEST_BARS):
            fitting.append(name)
    return fitting


def chosen_period(state: State, window: Window, every: Any, most: int) -> Any:
    return next(iter(fitting_periods(state, window, most)), None) if every == "auto" else every


def about_periods(state: State, window: Window, every: str | None) -> dict[str, Any]:
    """The period that was chosen, and the part of the range that the stream has."""
    if (ends := _ends(state, window)) is None:
        return {}
    return {"every": every, "since": iso(ends[0]), "until": iso(ends[1] + 1)}


def _ends(state: State, window: Window) -> tuple[int, int] | None:
    if (stream := state.stream) is None or not (stream.timed and stream.parts):
        return None
    first, last = time_bounds(stream, window)
    first = max(first, covered(stream, time_bounds(stream, Window()))[0])
    return first, max(first, min(last, last if state.now is None else state.now))
