"""What changed in a range that has closed, as alerts."""

import hashlib
from typing import NamedTuple

from ..questions.changes.comparison import comparison_for
from ..records.times import as_datetime, iso
from ..state.state import State
from ..store.watch_record import Alert
from .id_file import IdFile


class Watched(NamedTuple):
    k: str
    by: str | None
    where: str | None


def alerts_for(
    state: State, watched: Watched, start: int, end: int, id_file: IdFile
) -> tuple[list[Alert], list[str]]:
    """And the warnings."""
    report = comparison_for(
        state,
        None if state.has_patterns else id_file.landmarks(state),
        k=watched.k,
        by=watched.by,
        where=watched.where,
        since=as_datetime(start),
        until=as_datetime(end),
    ).report()
    span = {"since": iso(start), "until": iso(end)}
    return [change | span for change in report["changes"]], report["warnings"]


def named(alert: Alert, watch: str) -> Alert:
    """With an id that is the same if it has to be sent again."""
    parts = watch, alert["since"], alert["change"], alert.get("id"), alert.get("key")
    return {"alert_id": hashlib.sha256(ascii(parts).encode()).hexdigest()[:24], **alert}
