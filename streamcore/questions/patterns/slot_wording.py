"""The values of a pattern's slots as text."""

from typing import Any

from ..wording import estimate, number

_SHOWN, _LONGEST = 3, 60
#: A value stands out with so many lines, such a share of them, and so many times the next one's.
_FEWEST_LINES, _LEAST_SHARE, _LEAD = 20, 0.2, 3
_MOST_STANDING_OUT = 2


def slot_lines(pattern: dict[str, Any], shows_all: bool) -> list[str]:
    """A line for each slot and origin; or only for the few in which one value stands out."""
    slots = [
        (s["name"] and f"{s['name']} <*>") or f"slot {n}" for n, s in enumerate(pattern["slots"], 1)
    ]
    named = [*zip(slots, pattern["slots"], strict=True), *pattern["origins"].items()]
    if not shows_all:
        named = [each for each in named if _stands_out(each[1], pattern["count"])]
        named = named[:_MOST_STANDING_OUT]
    return [f"{name}: {_text(values)}" for name, values in named if values["top_values"]]


def _stands_out(values: dict[str, Any], lines: int) -> bool:
    top = values["top_values"]
    # An amount or a count that is mostly the same says little.
    if len(top) < _SHOWN or values.get("unit") or top[0]["value"] in ("0", "1", "-1"):
        return False
    least = max(_FEWEST_LINES, _LEAST_SHARE * lines, _LEAD * top[1]["count"])
    return bool(top[0]["interval"][0] >= least)


def _text(values: dict[str, Any]) -> str:
    top, (low, high) = values["top_values"][:_SHOWN], values["distinct_interval"]
    distinct = (
        f"at least {low:,}"
        if values["distinct"] is None
        else estimate(values["distinct"], (low, high))
    )
    parts = [
        ", ".join(f"{v['value'][:_LONGEST]} ({estimate(v['count'], v['interval'])})" for v in top)
    ]
    if high > len(top):
        parts.append(f"{distinct} distinct")
    if high > len(top) and "quantiles" in values:
        levels = ", ".join(
            f"p{100 * each['q']:.0f} {_quantile(each)}" for each in values["quantiles"]
        )
        parts.append(f"{levels} {values['unit'] or ''}".rstrip())
    return "; ".join(parts)


def _quantile(quantile: dict[str, Any]) -> str:
    low, high = quantile["interval"]
    if low is not None and high is not None:
        return estimate(quantile["value"], (low, high))
    if low is None and high is None:
        return "unknown"
    return f"at least {number(low)}" if high is None else f"at most {number(high)}"
