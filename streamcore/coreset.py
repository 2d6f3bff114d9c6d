"""`Coreset`, a summary's weighted sample; and the textbook construction that it is measured against."""

from typing import Any

import numpy as np

from ._types import Array, Floats
from .questions.range.events import as_frame, event_records, weighted_table
from .records.schema import Schema
from .sketch.stored import StoredEvents
from .sketch.textbook import (
    approximation_factor,
    best_seeding,
    d2_seeding,
    importance_sample,
    kmeans_cost,
    sensitivities,
    sufficient_size,
    textbook_coreset,
)
from .store.pickles_v0 import public_part, stored_part
from .store.pickles_v1 import Plain, events_from, plain_events

__all__ = [
    "Coreset",
    "approximation_factor",
    "best_seeding",
    "d2_seeding",
    "importance_sample",
    "kmeans_cost",
    "sensitivities",
    "sufficient_size",
    "textbook_coreset",
]


class Coreset:
    """Real events whose weighted cost is close to the whole stream's, under any centres."""

    def __init__(self, events: StoredEvents | None, schema: Schema) -> None:
        if events is None:
            events = StoredEvents.raw(
                np.empty((0, len(schema.names))), np.empty(0), np.empty(0, np.int64)
            )
        self._events, self._schema = events, schema
        #: (n, d) coordinates, before any scaling; or the n strings or objects.
        self.points: Array = events.points.copy()
        self.weights: Floats = events.weights.copy()
        #: How many events each point stands for.
        self.counts: Floats = np.array(events.counts)
        #: datetime64[us], UTC; None if the events have no times.
        self.times: Array | None = (
            None if events.times is None else events.times.astype("datetime64[us]")
        )

    def __getstate__(self) -> Plain:
        return public_part(vars(self)) | {"_stored": plain_events(self._events, self._schema)}

    def __setstate__(self, state: Plain) -> None:
        vars(self).update(public_part(state))
        self._events, self._schema = events_from(stored_part(state))

    def __len__(self) -> int:
        return len(self.points)

    def __repr__(self) -> str:
        return f"<Coreset of {len(self):,} events, weighing {self.weights.sum():,.6g}>"

    @property
    def events(self) -> list[dict[str, Any]]:
        """Each point as a record: its features, kept fields and time."""
        return event_records(self._events, self._schema)

    def to_frame(self, library: str = "pandas") -> Any:
        """The records with `weight` and `count`, for "pandas", "polars" or "arrow"."""
        return as_frame(weighted_table(self._events, self._schema), library)
