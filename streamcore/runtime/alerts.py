"""What changed in a range that has closed, as alerts."""

import hashlib
from typing import Any, NamedTuple, TypeAlias

from ..errors import DataError
from ..questions.changes.comparison import answer_if_any, contrast
from ..questions.changes.of_counts import pattern_changes
from ..questions.changes.wording import change_text
from ..questions.clusters.answer import ask_by_key
from ..questions.clusters.fit import Question
from ..questions.clusters.identity import Identity
from ..questions.clusters.report import contrast_report
from ..questions.clusters.wording import key_text
from ..questions.patterns.in_range import PatternsInRange, pattern_question
from ..questions.range.scope import make_question
from ..questions.range.window import EmptyRangeError, Window
from ..records.times import iso
from ..state.state import State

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
        asked = pattern_question(state, None, None, watched.by, None, where=watched.where)
        found = Findings(
            list(pattern_changes(PatternsInRange.of(state, asked._replace(window=window)))), [], {}
        )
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
