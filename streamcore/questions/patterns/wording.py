"""Patterns as a table."""

import sys
from typing import Any

import numpy as np

from ...records.periods import Step, spelt_width
from ...records.times import iso, moment
from ..tables import Table
from ..wording import estimate, is_estimate, key_value, moment_text, record_text
from .report import PatternQuestion
from .slot_wording import slot_lines

_BARS, _MOST_BARS = "▁▂▃▄▅▆▇█", 16


_SECONDS = (60, 120, 300, 900, 1800, *(3600 * h for h in (1, 2, 3, 6, 12, 24, 48, 168)))


_LEGEND = "~ marks an estimate, and ± how far it may be out"


def patterns_lines(
    question: PatternQuestion, report: dict[str, Any], new: Any, room: int | None = None
) -> list[str]:
    """`new` is that option, as it was written. Patterns are left out until their lines fit the `room`."""
    found, shown = question.found, report["patterns"]
    zone = found.scope.zone
    headline = _headline(report, len(shown) + report["more"], new, zone)
    searched = [report["searched"]["summary"]] if "searched" in report else []
    if not shown:
        return [headline, *searched]

    fields = [f for f in found.catalogue.keys[0] if any(p["key"].get(f) is not None for p in shown)]
    header = ["id", "count", "first seen", "last seen", *fields, "template"]
    rows = [
        [
            each["id"],
            estimate(each["count"], each["interval"]),
            "~" * (not each["seen_exact"]) + _local(each["first_seen"], zone),
            _local(each["last_seen"], zone),
            *("-" if (v := each["key"].get(field)) is None else key_value(v) for field in fields),
            each["template"][:500],
        ]
        for each in shown
    ]
    if found.stream.timed:
        step, sparklines = _sparklines(question)
        header.insert(2, f"by {question.every or _spelt(step)}")
        rows = [[*row[:2], line, *row[2:]] for row, line in zip(rows, sparklines, strict=True)]
    is_close = bool(searched) or new is not None
    values = [slot_lines(each, is_close or "examples" in each) for each in shown]
    notes = [
        [*own, *_notes(each, new is not None, found.state.feature_names[0])]
        for own, each in zip(values, shown, strict=True)
    ]
    used = np.cumsum([1 + len(own) * (not is_close) for own in values])
    count = len(shown) if room is None else max(1, int((used <= room).sum()))
    lines = [headline, *searched, "", *Table(header, rows[:count], notes[:count]).lines()]
    if more := report["more"] + len(shown) - count:
        lines += ["", f"and {more:,} more: --limit 0 shows all"]
    is_exact = not any(is_estimate(each["interval"]) for each in shown[:count])
    is_exact &= not any(" ~" in line for own in values[:count] for line in own)
    return lines if is_exact else [*lines, "", _LEGEND]


def _local(seen: int | str, zone: str | None) -> str:
    return moment_text(seen if isinstance(seen, int) else iso(moment(seen, "seen"), zone))


def _headline(answer: dict[str, Any], total: int, new: str | None, zone: str | None) -> str:
    what = f"{total:,} {'pattern' if total == 1 else 'patterns'}"
    if new is not None:
        what = f"{what if total else 'no pattern'} first seen in the last {new}"
    events = f"{answer['events']:,} events"
    if total and answer["count"] != answer["events"]:
        events = f"{'' if answer['exact'] else '~'}{answer['count']:,} of {events}"
    counts = [f"{answer[name]:,} {name}" for name in ("rejected", "filtered") if answer[name]]
    end = f", up to {_local(answer['now'], zone)} {zone or 'UTC'}" if answer["now"] else ""
    return f"{what}; {', '.join([events + end, *counts])}"


def _notes(pattern: dict[str, Any], is_new: bool, text_field: str) -> list[str]:
    notes = pattern["example"][:2000].splitlines()[:12] if is_new else []
    notes += [record_text(each, text_field)[:1000] for each in pattern.get("examples", [])]
    periods = pattern.get("periods", [])
    notes += [f"{p['start']}  {estimate(p['count'], p['interval'])}" for p in periods[-_MOST_BARS:]]
    if len(periods) > _MOST_BARS:
        notes.append(f"and {len(periods) - _MOST_BARS:,} earlier periods, which --json gives")
    return notes


def _sparklines(question: PatternQuestion) -> tuple[Step, list[str]]:
    """Each is on its own scale, and blank where there was nothing."""
    found, rows = question.found, question.shown.groups
    first = max(found.bounds[0], int(found.seen[0].min()))
    span = np.array([first, max(first, min(found.bounds[1], found.state.now or first))])
    steps = [Step(1_000_000 * each) for each in _SECONDS] + [Step(m, True) for m in (1, 12, 1200)]
    steps = [step._replace(zone=found.scope.zone) for step in steps]
    fitting = (step for step in steps if np.ptp(step.numbers(span)) < _MOST_BARS)
    step = found.scope.step(question.every) or next(fitting, steps[-1])
    counts = found.counts(step, rows, may_be_rough=True)
    start, end = step.numbers(span).tolist()
    start = max(start, end + 1 - _MOST_BARS)
    bars = _BARS if (sys.stdout.encoding or "").lower().startswith("utf") else ".,:-=+*#"
    lines = []
    for row in rows:
        own = (counts.groups == row) & (counts.periods >= start) & (counts.periods <= end)
        sizes = np.bincount(counts.periods[own] - start, counts.counts[own], end - start + 1)
        heights = np.ceil(len(bars) * sizes / max(sizes.max(), 1e-9)).astype(int)
        lines.append("".join((" " + bars)[height] for height in heights))
    return step, lines


def _spelt(step: Step) -> str:
    return spelt_width(-step.length if step.is_months else step.length // 1_000_000)
