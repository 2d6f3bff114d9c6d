"""`streamcore patterns`."""

import shutil
import sys
from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import UsageError
from ..questions.clusters.wording import estimate, key_value, moment_text
from ..questions.options import EventOptions
from ..questions.patterns.in_range import PatternsInRange, pattern_question
from ..questions.patterns.report import about_reading, listed_rows, patterns_answer
from ..questions.range.scope import zone_for
from ..records.periods import Step, spelt_width
from ..records.quantities import whole_number
from ..records.times import iso, moment
from ..spelling import option
from ..state.state import State
from ..store.files import is_state_file
from ..store.statefile import load_state
from .flags import Choosing, Picking, given
from .job import Job, require_events
from .progress import announce_compiling
from .reading import read_to_the_end
from .terminal import print_json, print_table, warn

_BARS, _MOST_BARS = "▁▂▃▄▅▆▇█", 16
_SECONDS = (60, 120, 300, 900, 1800, *(3600 * h for h in (1, 2, 3, 6, 12, 24, 48, 168)))
# The lines of a screen that the heading, the foot and the prompt take.
_MARGIN = 7
_LEGEND = "~ marks an estimate, and ± how far it may be out"


def patterns(job: Job, scope: EventOptions, picking: Picking) -> None:
    limit = picking.limit
    if limit is None and not picking.json:
        limit = max(5, shutil.get_terminal_size().lines - _MARGIN)
    limit = whole_number(limit or 0, "limit", 0, 2**62) or None
    asked = picking.new, picking.every
    if any(map(is_state_file, job.locations)):
        state, by, scope["where"] = _saved(job), job.choosing.by, job.choosing.where
        scope["tz"] = job.choosing.tz
    else:
        job = _for_logs(job)
        state, by = job.new_state(finds_time=True), None
        pattern_question(state, *asked, by, picking.sort, **scope)
        state, now = read_to_the_end(job, state)
        if not state.count and state.tally.filtered:
            _print_no_match(state, picking)
            return
        require_events(state)
        if now is not None and now != state.now and (picking.new or scope["last"]):
            scope["now"] = scope["now"] or iso(now)
    listing = PatternsInRange.of(state, pattern_question(state, *asked, by, picking.sort, **scope))
    answer = patterns_answer(listing, limit)
    for notice in answer["warnings"]:
        warn(notice)
    if picking.json:
        print_json(answer)
    else:
        _print(listing, answer, picking, zone_for(state, job.choosing.tz))


def _print_no_match(state: State, picking: Picking) -> None:
    notice = "no line matches --where. Text is compared as it is written, capitals included"
    warn(notice)
    if picking.json:
        print_json(
            {
                "patterns": [],
                "more": 0,
                "count": 0,
                "exact": True,
                **about_reading(state),
                "now": None,
                "warnings": [notice],
            }
        )
    else:
        print(f"0 patterns; {state.tally.filtered:,} lines filtered")


def _saved(job: Job) -> State:
    if len(job.locations) > 1:
        raise UsageError("give one state file, or logs. Join summaries first with merge")
    choosing = replace(job.choosing, by=None, where=None, tz=None)
    for name in given(choosing) | given(job.reading) | given(job.rejecting) | given(job.shaping):
        raise UsageError(f"{option(name)} is for reading a log, not a saved summary")
    announce_compiling()
    return load_state(job.locations[0], threads=job.threads)


def _for_logs(job: Job) -> Job:
    layout = job.reading.layout or (None if job.reading.pattern else "auto")
    shaping = replace(job.shaping, metric=job.shaping.metric or "tokens")
    choosing: Choosing = replace(job.choosing, by=job.choosing.by or None)
    return replace(
        job, reading=replace(job.reading, layout=layout), shaping=shaping, choosing=choosing
    )


def _print(
    listing: PatternsInRange, answer: dict[str, Any], picking: Picking, zone: str | None
) -> None:
    shown, total = answer["patterns"], len(answer["patterns"]) + answer["more"]
    print(_headline(answer, total, picking.new, zone))
    if not shown:
        return
    fields = [
        f for f in listing.catalogue.keys[0] if any(p["key"].get(f) is not None for p in shown)
    ]
    header = ["id", "count", "first seen", "last seen", *fields]
    rows = [
        [
            each["id"],
            estimate(each["count"], each["interval"]),
            "~" * (not each["seen_exact"]) + _local(each["first_seen"], zone),
            _local(each["last_seen"], zone),
            *("-" if (v := each["key"].get(field)) is None else key_value(v) for field in fields),
        ]
        for each in shown
    ]
    if listing.stream.timed:
        step, lines = _sparklines(listing, len(shown), zone)
        header.insert(2, f"by {picking.every or _spelt(step)}")
        rows = [[*row[:2], line, *row[2:]] for row, line in zip(rows, lines, strict=True)]
    rows = [[*row, each["template"][:500]] for row, each in zip(rows, shown, strict=True)]
    print()
    print_table([*header, "template"], rows, [_notes(each, picking) for each in shown])
    if answer["more"]:
        print(f"\nand {answer['more']:,} more: --limit 0 shows all")
    if not all(each["exact"] for each in shown):
        print(f"\n{_LEGEND}")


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


def _notes(pattern: dict[str, Any], picking: Picking) -> list[str]:
    notes = pattern["example"][:2000].splitlines()[:12] if picking.new else []
    periods = pattern.get("periods", [])
    notes += [f"{p['start']}  {estimate(p['count'], p['interval'])}" for p in periods[-_MOST_BARS:]]
    if len(periods) > _MOST_BARS:
        notes.append(f"and {len(periods) - _MOST_BARS:,} earlier periods, which --json gives")
    return notes


def _sparklines(listing: PatternsInRange, count: int, zone: str | None) -> tuple[Step, list[str]]:
    """Each is on its own scale, and blank where there was nothing."""
    rows = listing.totals.groups[listed_rows(listing)[:count]]
    first = max(listing.bounds[0], int(listing.seen[0].min()))
    last = max(first, min(listing.bounds[1], listing.state.now or first))
    steps = [Step(1_000_000 * each) for each in _SECONDS] + [Step(m, True) for m in (1, 12, 1200)]
    steps = [step._replace(zone=zone) for step in steps]
    span = np.array([first, last])
    fitting = (step for step in steps if np.ptp(step.numbers(span)) < _MOST_BARS)
    step = listing.question.step or next(fitting, steps[-1])
    found = listing.tallies(step, np.isin(np.arange(len(listing.catalogue)), rows), True)
    start, end = step.numbers(span).tolist()
    start = max(start, end + 1 - _MOST_BARS)
    bars = _BARS if (sys.stdout.encoding or "").lower().startswith("utf") else ".,:-=+*#"
    lines = []
    for row in rows:
        own = (found.groups == row) & (found.periods >= start) & (found.periods <= end)
        counts = np.bincount(found.periods[own] - start, found.counts[own], end - start + 1)
        heights = np.ceil(len(bars) * counts / max(counts.max(), 1e-9)).astype(int)
        lines.append("".join((" " + bars)[height] for height in heights))
    return step, lines


def _spelt(step: Step) -> str:
    return spelt_width(-step.length if step.is_months else step.length // 1_000_000)
