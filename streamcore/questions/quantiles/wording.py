"""Quantiles as a table."""

from itertools import groupby
from typing import Any

from ..tables import Table
from ..wording import key_value, number

_LEGEND = "~ marks an estimate, with its 90% interval in brackets"


def level_name(level: float) -> str:
    """
    >>> level_name(0.5), level_name(0.999)
    ('p50', 'p99.9')
    """
    return f"p{100 * level:.12g}"


def quantiles_lines(report: dict[str, Any]) -> list[str]:
    if not (figures := report["quantiles"]):
        return []
    lines = [list(own) for _, own in groupby(figures, lambda each: (each["key"], each["start"]))]
    has_periods = figures[0]["start"] is not None
    names = (level_name(each["q"]) for each in lines[0])
    header = [*figures[0]["key"], *["period"] * has_periods, *names]
    rows = [
        [
            *map(key_value, own[0]["key"].values()),
            *[own[0]["start"]] * has_periods,
            *map(_cell, own),
        ]
        for own in lines
    ]
    table = Table(header, rows).lines()
    return table if all(each["exact"] for each in figures) else [*table, "", _LEGEND]


def _cell(figure: dict[str, Any]) -> str:
    """A tail's interval is lopsided, so it is given by its ends."""
    value, (low, high) = figure["value"], figure["interval"]
    if figure["exact"]:
        return number(value)
    shown = "withheld" if value is None else f"~{number(value)}"
    if low is None:
        return f"{shown} [{'unbounded' if high is None else f'at most {number(high)}'}]"
    if high is None:
        return f"{shown} [at least {number(low)}]"
    return f"{shown} [{number(low)} to {number(high)}]"
