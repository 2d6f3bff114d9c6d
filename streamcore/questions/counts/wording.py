"""Counts as a table."""

from typing import Any

from ..tables import Table
from ..wording import LEGEND, estimate, is_estimate, key_value


def counts_lines(report: dict[str, Any]) -> list[str]:
    counts = report["counts"]
    has_periods = any(each["start"] for each in counts)
    header = [*(counts[0]["key"] if counts else ()), *["period"] * has_periods, "count"]
    rows = [
        [
            *map(key_value, each["key"].values()),
            *[each["start"]] * has_periods,
            estimate(each["count"], each["interval"]),
        ]
        for each in counts
    ]
    lines = Table(header, rows).lines()
    are_estimates = any(is_estimate(each["interval"]) for each in counts)
    return [*lines, "", LEGEND] if are_estimates else lines
