"""The state of a running ingest, and the order in which it becomes durable."""

import difflib
import os
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

import msgspec
import pyarrow as pa

from ..errors import DataError, StateError
from ..events.names import listing, match_field
from ..events.schema import Schema, bind
from ..storage.container import FilePath
from ..storage.state import State
from ..storage.statefile import UnsureSaveError, save_state
from .contracts import Batch

Notify = Callable[[str], None]
Change = Callable[[State], State]


class Ledger:
    """Holds the latest state. Any thread may read `state`, or change it through `update`.

    With a `path`, the caller must be that file's sole writer.
    """

    def __init__(self, state: State, notify: Notify, path: FilePath | None = None) -> None:
        self.state, self._notify, self._path = state, notify, path
        #: The state that the file holds.
        self.saved: State | None = None
        #: Why the last save failed, until one succeeds.
        self.fault: str | None = None
        self._proposals: deque[tuple[Change, Future[State]]] = deque()
        #: Called with each state once it is durable.
        self.on_saved: list[Callable[[State], None]] = []
        self._changing, self._saving = threading.Lock(), threading.Lock()
        self._saver = ThreadPoolExecutor(1, "streamcore-checkpoint")
        self._background: Future[None] | None = None
        self._begun_at = time.monotonic()
        self._is_new = path is not None and not os.path.exists(path)

    def update(self, change: Change) -> State:
        with self._changing:
            self.state = change(self.state)
            return self.state

    def update_durably(self, change: Change) -> State:
        """The change counts only once it is on the disk. Concurrent callers share a write.

        After any error but `UnsureSaveError`, it has not been made.
        """
        outcome: Future[State] = Future()
        self._proposals.append((change, outcome))
        with self._saving, self._changing:
            if not outcome.done():
                self._settle([self._proposals.popleft() for _ in range(len(self._proposals))])
        return outcome.result()

    def bind(self, sample: Batch) -> State:
        """Settle the schema and the metric, unless another source's records already have."""
        return self.update(
            lambda state: state if state.schema.bound else settled(state, sample, self._notify)
        )

    def checkpoint(self) -> None:
        """Return once every change made so far is on the disk. Concurrent callers share a write.

        The events and their positions are one value, written in one atomic replacement. Only then
        do the sources hear of it, so a crash at any step leaves nothing lost or doubled.
        """
        with self._saving:
            self._save(self.state)

    def withdraw(self) -> None:
        """Remove a file that this run made, if it holds only where the sources were to start."""
        with self._saving:
            saved = self.saved
            if self._path and self._is_new and saved and not (saved.schema.bound or saved.count):
                os.unlink(os.path.realpath(self._path))
                self.saved = None

    def checkpoint_if_due(self, interval: float) -> None:
        """Start one in the background. The failure of the last one is raised here."""
        if self._background is not None and self._background.done():
            finished, self._background = self._background, None
            finished.result()
        due = self._background is None and time.monotonic() - self._begun_at >= interval
        if due and self._path is not None and self.state is not self.saved:
            self._begun_at = time.monotonic()
            self._background = self._saver.submit(self.checkpoint)

    def _settle(self, proposals: list[tuple[Change, "Future[State]"]]) -> None:
        state, made = self.state, []
        for change, outcome in proposals:
            try:
                state = change(state)
                made.append(outcome)
            except Exception as error:
                outcome.set_exception(error)
        try:
            if made:
                self._save(state)
        except Exception as error:
            self.state = state if isinstance(error, UnsureSaveError) else self.state
            for outcome in made:
                outcome.set_exception(error)
        else:
            self.state = state
            for outcome in made:
                outcome.set_result(state)

    def _save(self, state: State) -> None:
        if self._path is None or (state is self.saved and self.fault is None):
            return
        try:
            save_state(state, self._path)
        except StateError as error:
            self.fault = str(error)
            raise
        self.saved, self.fault = state, None
        for listener in self.on_saved:
            listener(state)


def settled(state: State, sample: Batch, notify: Notify) -> State:
    """The state with what was left open decided from these first records."""
    schema, table, place = state.schema, sample.records, sample.place(0)
    if not table.num_rows:
        first = sample.rejects[0]
        raise DataError(
            f"no usable events: the first records are all bad. {first.place}: {first.cause}"
        )
    natural = {key.decode(): value.decode() for key, value in (table.schema.metadata or {}).items()}
    is_text = schema.text is not None or ("text" in natural and not schema.features)
    state = state.with_metric("tokens" if is_text else "euclidean")
    if state.space.is_text and schema.text is None and not schema.features and "text" in natural:
        schema = msgspec.structs.replace(schema, text=natural["text"])
    if schema.time is None and "time" in natural and state.stream is None:
        schema = msgspec.structs.replace(schema, time=natural["time"])
    if state.stream is not None and state.stream.timed and schema.time is None:
        schema = msgspec.structs.replace(schema, time=match_field("time", table.column_names))
    if "open" in natural:
        table = _with_optional_fields(table, schema, notify)
    bound = bind(schema, table, state.space, place)
    if bound.features and not schema.features:
        notify(f"using the numeric fields {listing([f.field for f in bound.features], 50)}")
    return replace(state, schema=bound)


def _with_optional_fields(table: pa.Table, schema: Schema, notify: Notify) -> pa.Table:
    """A field that an event can do without may be rare, unless it looks like a slip for another."""
    needed = {f.field for f in schema.features if schema.filler(f.field) is None}
    for name in schema.fields().names:
        if name in (*needed, schema.text, schema.time, schema.weight) or match_field(
            name, table.column_names
        ):
            continue
        if not difflib.get_close_matches(name, table.column_names, cutoff=0.75):
            notify(f"none of the first records has the field {name!r}")
            table = table.append_column(name, pa.nulls(table.num_rows))
    return table
