"""The stored events with the highest anomaly scores."""

from typing import Any

import numpy as np

from ...sketch.new_events import NewEvents
from ...sketch.stored import StoredEvents
from ..range.events import event_records, plain_data
from ..tables import Table
from ..wording import number, record_text
from .assigner import Assigner


def oddest(scorer: Assigner, events: StoredEvents, count: int) -> list[dict[str, Any]]:
    columns = scorer.columns(NewEvents.of(events))
    rows = np.argsort(-columns["anomaly_score"], kind="stable")[:count]
    columns = {name: column[rows].tolist() for name, column in columns.items()}
    records = plain_data(event_records(events.take(rows), scorer.schema))
    return [
        {"event": record, **{name: column[row] for name, column in columns.items()}}
        for row, record in enumerate(records)
    ]


def oddest_table(report: list[dict[str, Any]], text_field: str | None) -> Table:
    rows = [
        [
            number(odd["anomaly_score"]),
            str(odd["cluster"]),
            odd["anomaly_reason"] or "",
            record_text(odd["event"], text_field)[:1000],
        ]
        for odd in report
    ]
    return Table(["score", "cluster", "reason", "event"], rows)
