"""Reading sources against a finished summary: to label their events, or to audit its answer."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec
import numpy as np

from ..errors import DataError, UsageError
from ..intake.binding import rebind
from ..intake.pieces import Piece
from ..intake.rejects import Rejects
from ..questions.clusters.fit import Fit
from ..questions.clusters.question import Question
from ..questions.range.window import Window
from ..records.batch import Batch
from ..records.schema import Schema
from ..sketch.stored import StoredEvents
from ..state.state import State
from .contracts import Source
from .feed import Feed, SourceBatch, starting_positions


@dataclass
class Rereading:
    state: State
    sources: Sequence[Source]
    rejects: Rejects
    follow: bool = False
    stop: threading.Event | None = None
    watch: Callable[[], None] = lambda: None
    notify: Callable[[str], None] = lambda notice: None
    #: The events so far.
    count: int = 0
    #: How many features the events must have, and the model that says so, if not the state.
    width: int | None = None
    owner: str | None = None
    #: Whether the records that `where` rules out must be read all the same.
    needs_filtered: bool = False
    #: Where each source has got to. They are true whenever `watch` is called.
    positions: dict[str, Any] = field(default_factory=dict)
    #: Called with each batch before its pieces are given.
    begin: Callable[[SourceBatch], None] = lambda read: None

    def start_from(self, saved: Mapping[str, Any]) -> None:
        self.positions = starting_positions(self.sources, saved)

    def pieces(self, adapt: Callable[[Schema, list[str]], Schema]) -> Iterator[Piece]:
        """`adapt` fits the schema to the fields that these sources have."""
        saved = self.state
        self.state = replace(saved, schema=msgspec.structs.replace(saved.schema, bound=False))

        def settle(sample: Batch) -> State:
            names, width = sample.records.column_names, self.width or len(saved.feature_names)
            try:
                self.state = rebind(saved, sample, lambda schema: adapt(schema, names), width)
            except (DataError, UsageError) as error:
                if self.owner is None:
                    raise
                raise type(error)(f"{self.owner} was made for other features: {error}") from None
            return self.state

        feed = Feed(
            self.sources,
            lambda: self.state,
            settle,
            dict(self.positions),
            self.follow,
            self.needs_filtered,
            adds=False,
        )
        with closing(feed):
            for read in feed:
                if read is not None:
                    yield from self._pieces_of(read)
                self.watch()
                if self.stop is not None and self.stop.is_set():
                    return

    def _pieces_of(self, read: SourceBatch) -> Iterator[Piece]:
        self.begin(read)
        for piece in read.pieces:
            self.rejects.take(*piece)
            yield piece
            self.count += 0 if piece.encoded is None else len(piece.encoded.places)
        for notice in read.batch.notices:
            self.notify(notice)
        if read.batch.position is not None:
            self.positions[read.source.name] = read.batch.position


def true_cost(reading: Rereading, fit: Fit, question: Question) -> tuple[float, float]:
    """The cost and the weight of the range, from every event in it."""
    state, (first, last) = reading.state, fit.selection.bounds
    window, where, _ = question.scope
    now = (state.now or 0) if window.now is None else window.now
    skipped = 0 if window.last_events is None else state.count - window.last_events
    cost, weight, find = 0.0, 0.0, fit.space.finder(fit.centres)

    def adapt(schema: Schema, _: list[str]) -> Schema:
        return schema if where else msgspec.structs.replace(schema, keep=(), by=(), apart=())

    for _, encoded in reading.pieces(adapt):
        if encoded is None or not len(encoded.places):
            continue
        points, weights, times, kept, *_ = encoded.events
        weights = np.ones(len(points)) if weights is None else weights
        if where is not None:
            events = StoredEvents.raw(points, weights, encoded.places, times, kept)
            weights = weights * where.of_events(events)
        weights = weights * (reading.count + np.arange(len(points)) >= skipped)
        if times is not None:
            weights *= (times >= first) & (times <= last)
            if window.half_life is not None:
                weights *= np.exp2(np.minimum(times - now, 0) / window.half_life)
        elif window._replace(last_events=None) != Window():
            raise DataError(
                "the summary does not say which field holds the time, so a range cannot be audited"
            )
        distances = find(points)[1]
        cost += float((weights * distances ** (2 if fit.method == "kmeans" else 1)).sum())
        weight += float(weights.sum())
    return cost, weight
