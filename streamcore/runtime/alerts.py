"""What changed in a range that has closed, as alerts."""

import hashlib
from collections.abc import Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..engine.asking import ask_by_key, make_question
from ..engine.contrast import answer_if_any, contrast
from ..engine.listing import Listing, pattern_question
from ..engine.state import State
from ..errors import DataError
from ..query.fit import Question
from ..query.identity import Identity
from ..query.rates import FALSE_ALARMS, Rates, are_clear, direction
from ..query.window import EmptyRangeError, Window
from ..records.times import iso
from ..results.changes import change_text
from ..results.layout import key_text
from ..results.patterns import described
from ..results.report import contrast_report

Alert: TypeAlias = dict[str, Any]


class Watched(NamedTuple):
    k: str
    by: str | None
    where: str | None


class Findings(NamedTuple):
    alerts: list[Alert]
    notices: list[str]
    #: The range's clusters, by key.
    identities: dict[str, Identity]


def findings(
    state: State, watched: Watched, start: int, end: int, earlier: dict[str, Identity]
) -> Findings:
    """A log is compared by its patterns, and anything else by its clusters."""
    window = Window(since=start, until=end)
    if state.has_patterns:
        found = Findings(list(_of_patterns(state, watched, start, end)), [], {})
    else:
        question = make_question(state, k=watched.k, where=watched.where)._replace(window=window)
        found = _of_clusters(state, question, watched.by, earlier)
    for alert in found.alerts:
        what = "pattern" if state.has_patterns else "cluster"
        known = {name: value for name, value in alert["key"].items() if value is not None}
        key = f" ({key_text(known)})" if known else ""
        verdict = f"is new: {alert['after']:,.0f} lines" if alert.get("new") else change_text(alert)
        line = f"{what} {alert['id']}{key} {verdict}; {alert['description']}"
        alert.update(since=iso(start), until=iso(end), summary=line)
    return found


def named(alert: Alert, watch: str) -> Alert:
    """With an id that is the same if it has to be sent again."""
    parts = watch, alert["since"], alert["change"], alert.get("id"), alert.get("key")
    return {"alert_id": hashlib.sha256(ascii(parts).encode()).hexdigest()[:24], **alert}


def _of_clusters(
    state: State, question: Question, by: str | None, earlier: dict[str, Identity]
) -> Findings:
    found = Findings([], [], {})
    try:
        asked = (
            [({}, question)]
            if by is None
            else [(k, q) for k, q, _ in ask_by_key(state, question, by, True)]
        )
    except EmptyRangeError:
        return found
    for key, own in asked:
        name = key_text(key)
        try:
            after = answer_if_any(state, own, earlier.get(name))
            compared = contrast(state, own, after, len(asked), earlier.get(name))
        except DataError as error:
            found.notices.append(f"{name}: {error}".removeprefix(": "))
            continue
        found.notices.extend(f"{name}: {notice}".removeprefix(": ") for notice in compared.notices)
        found.alerts.extend(each | {"key": key} for each in contrast_report(compared)["changes"])
        if (identity := after.identity if after else earlier.get(name)) is not None:
            found.identities[name] = identity
    return found


def _of_patterns(state: State, watched: Watched, start: int, end: int) -> Iterator[Alert]:
    question = pattern_question(state, None, None, watched.by, None, where=watched.where)
    windows = Window(since=2 * start - end, until=start), Window(since=start, until=end)
    before, after = (Listing.of(state, question._replace(window=w)) for w in windows)
    then, now = _rates(before), _rates(after)
    are_new = (after.seen[0] >= start) & (now.weights > 0)
    rows = np.flatnonzero((are_new | are_clear(then, now, FALSE_ALARMS))[:-1])
    for row, about in zip(rows.tolist(), described(after, rows), strict=True):
        counts = {
            "before": float(then.weights[row].round()),
            "after": float(now.weights[row].round()),
        }
        if verdict := "appeared" if are_new[row] else direction(**counts):
            is_exact = bool(then.dispersions[row] == now.dispersions[row] == 1)
            about = {name: about[name] for name in ("id", "key", "template", "example")}
            figures = {**counts, "exact": is_exact, "new": bool(are_new[row])}
            yield {"change": verdict, **about, "description": about["template"], **figures}


def _rates(listing: Listing) -> Rates:
    totals, size = listing.totals, len(listing.catalogue)
    counts, doubts = np.zeros(size), np.zeros(size)
    counts[totals.groups], doubts[totals.groups] = totals.counts, (totals.highs - totals.lows) / 2
    return Rates(counts, 1 + doubts**2 / np.maximum(counts, 1), 1.0)
