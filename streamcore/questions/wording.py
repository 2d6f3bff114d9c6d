"""Figures, keys and events as text, in the same words for every question."""

import math
from collections.abc import Sequence
from typing import Any

LEGEND = "~ marks an estimate, and ± how far its 90% interval reaches"


def number(value: float) -> str:
    """Four significant digits, or all the digits of a whole part that has more.

    >>> [number(value) for value in (0.012345, 12.0, 1234.56, 1e20)]
    ['0.01235', '12', '1,235', '1e+20']
    """
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


def is_estimate(interval: Sequence[Any]) -> bool:
    """Whether `estimate` marks its figure with ~. One that is only a least has no such mark."""
    return interval[1] not in (None, interval[0])


def estimate(value: float, interval: Sequence[Any]) -> str:
    """A figure, and unless it is exact, how far its interval reaches.

    >>> estimate(52, (52, 52)), estimate(51.7, (43.2, 60.1)), estimate(0.5, (0.25, 0.75))
    ('52', '~52 ±9', '~0.5 ±0.25')
    """
    if interval[1] is None:
        return f"at least {number(interval[0])}"
    if interval[0] == interval[1]:
        return number(value)
    reach = max(value - interval[0], interval[1] - value)
    if reach < 1:
        return f"~{number(value)} ±{reach:.2g}"
    return f"~{number(round(value))} ±{number(_whole_reach(round(value), *interval))}"


def _whole_reach(shown: int, low: float, high: float) -> int:
    """Rounding may widen an interval, but never narrow it."""
    return math.ceil(round(max(shown - low, high - shown), 9))


def share_text(share: float, interval: Sequence[float]) -> str:
    """`interval` is that of the weight, which says whether the share is exact."""
    return "~" * (interval[0] != interval[1]) + (f"{share:.1%}" if share >= 0.001 else "<0.1%")


def whole_percent(share: float, interval: Sequence[float]) -> str:
    """
    >>> whole_percent(0.384, (0.384, 0.384)), whole_percent(0.384, (0.366, 0.402))
    ('38%', '~38% ±3')
    """
    shown, (low, high) = round(100 * share), (100 * end for end in interval)
    if low == high:
        return f"{shown}%"
    return f"~{shown}% ±{_whole_reach(shown, low, high)}"


def key_text(key: dict[str, Any]) -> str:
    return " ".join(f"{name}={key_value(value)}" for name, value in key.items())


def key_value(value: Any) -> str:
    return "(missing)" if value is None else str(value)[:300]


def record_text(record: dict[str, Any], text_field: str | None = None) -> str:
    fields = [
        value if name == text_field else f"{name}={value_text(value)}"
        for name, value in record.items()
    ]
    return " ".join(fields if len(fields) <= 24 else [*fields[:12], "...", *fields[-12:]])


def value_text(value: Any) -> str:
    if value is None:
        return key_value(None)
    if isinstance(value, list):
        return f"[{', '.join(map(value_text, value[:3]))}{', ...' if len(value) > 3 else ''}]"
    return number(value) if isinstance(value, float) else str(value)[:300]


def moment_text(seen: int | str) -> str:
    return f"#{seen:,}" if isinstance(seen, int) else seen[:19].replace("T", " ")
