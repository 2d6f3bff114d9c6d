"""Reading sources against a finished summary: to label their events, or to audit its answer."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

import msgspec
import numpy as np
import pyarrow as pa

from ..coreset.stored import StoredEvents
from ..engine.assigner import Assigner
from ..engine.binding import rebind
from ..engine.rejects import Rejects
from ..engine.state import State
from ..errors import DataError
from ..query.fit import Fit, Question
from ..query.window import Window
from ..records.batch import Batch
from ..records.encode import EncodedRecords
from ..records.names import match_field
from ..records.schema import Schema
from ..records.values import as_numbers, flat
from ..results.tables import with_columns
from .contracts import Source
from .feed import Feed


@dataclass
class Rereading:
    state: State
    sources: Sequence[Source]
    rejects: Rejects
    follow: bool = False
    stop: threading.Event | None = None
    watch: Callable[[], None] = lambda: None
    #: The events so far.
    count: int = 0

    def batches(
        self, adapt: Callable[[Schema, list[str]], Schema]
    ) -> Iterator[tuple[Batch, EncodedRecords]]:
        """`adapt` fits the schema to the fields that these sources have."""
        saved = self.state
        self.state = replace(saved, schema=msgspec.structs.replace(saved.schema, bound=False))

        def settle(sample: Batch) -> State:
            names = sample.records.column_names
            self.state = rebind(saved, sample, lambda schema: adapt(schema, names))
            return self.state

        with closing(Feed(self.sources, lambda: self.state, settle, {}, self.follow)) as feed:
            for read in feed:
                for batch, encoded in read.pieces if read else ():
                    self.rejects.take(batch, encoded)
                    if encoded is not None and len(encoded.places):
                        yield batch, encoded
                        self.count += len(encoded.places)
                self.watch()
                if self.stop is not None and self.stop.is_set():
                    return


def labelled(
    reading: Rereading, assigner: Assigner, keep: Sequence[str] | None
) -> Iterator[pa.Table]:
    """The records with `cluster`, `distance` and `outlier_score`: all their fields, or `keep`."""

    def adapt(schema: Schema, available: list[str]) -> Schema:
        used = {match_field(name, available): name for name in schema.fields().names}
        carried = tuple(used.get(name, name) for name in available) if keep is None else tuple(keep)
        # Labelling needs neither times nor weights.
        condition = schema.filter()
        time = schema.time if condition is not None and schema.time in condition.fields else None
        return msgspec.structs.replace(schema, time=time, weight=None, keep=carried, by=())

    for batch, encoded in reading.batches(adapt):
        schema, table = reading.state.schema, batch.records.take(encoded.places)
        numbers = {f.field for f in schema.features if f.kind != "onehot" and f.length is None}
        # A block with a bad cell comes as text, and the output needs one type throughout.
        columns = {name: table[name] for name in (*schema.keep, *table.column_names)}
        for name in numbers:
            columns[name] = pa.array(as_numbers(flat(table[name]))[0], from_pandas=True)
        yield with_columns(columns, assigner.assign(encoded.events.points)._asdict())


def true_cost(reading: Rereading, fit: Fit, question: Question) -> tuple[float, float]:
    """The cost and the weight of the range, from every event in it."""
    state, (first, last) = reading.state, fit.selection.bounds
    window, subset = question.window, question.subset
    now = (state.now or 0) if window.now is None else window.now
    skipped = 0 if window.last_events is None else state.count - window.last_events
    cost = weight = 0.0

    def adapt(schema: Schema, _: list[str]) -> Schema:
        return schema if subset else msgspec.structs.replace(schema, keep=(), by=(), apart=())

    for _, encoded in reading.batches(adapt):
        points, weights, times, kept, *_ = encoded.events
        weights = np.ones(len(points)) if weights is None else weights
        if subset is not None:
            events = StoredEvents.raw(points, weights, encoded.places, times, kept)
            weights = weights * subset.of_events(events)
        weights = weights * (reading.count + np.arange(len(points)) >= skipped)
        if times is not None:
            weights *= (times >= first) & (times <= last)
            if window.half_life is not None:
                weights *= np.exp2(np.minimum(times - now, 0) / window.half_life)
        elif window._replace(last_events=None) != Window():
            raise DataError(
                "the summary does not say which field holds the time, so a range cannot be audited"
            )
        distances = fit.space.nearest(points, fit.centres)[1]
        cost += float((weights * distances ** (2 if fit.method == "kmeans" else 1)).sum())
        weight += float(weights.sum())
    return cost, weight
