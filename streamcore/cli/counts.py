"""`streamcore counts`."""

from ..questions.clusters.wording import LEGEND, estimate, key_value
from ..questions.counts.report import counts_for
from ..questions.options import EventOptions
from ..store.statefile import load_state
from .terminal import print_json, print_table, warn


def counts(
    path: str, by: str | None, every: str | None, scope: EventOptions, as_json: bool
) -> None:
    rows, notices = counts_for(load_state(path), by, every, **scope)
    for notice in notices:
        warn(notice)
    if as_json:
        print_json({"counts": rows, "warnings": notices})
        return
    header = [*(rows[0]["key"] if rows else ()), *(["period"] if every else []), "count"]
    lines = [
        [
            *map(key_value, row["key"].values()),
            *([row["start"]] if every else []),
            estimate(row["count"], row["interval"]),
        ]
        for row in rows
    ]
    print_table(header, lines)
    if not all(row["exact"] for row in rows):
        print(f"\n{LEGEND}")
