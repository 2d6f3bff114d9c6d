"""The state of a running ingest, and the order in which it becomes durable."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from ..errors import StateError
from ..intake.binding import Notify, bind
from ..records.batch import Batch
from ..state.state import State
from ..store.container import FilePath
from ..store.saving import Saver, UnsureSaveError
from ..store.upkeep import has_expired_events, tidy, trimmed

Change = Callable[[State], State]
_IDLE_TIDYING = 60


class Checkpointer:
    """Holds the latest state. Any thread may read `state`, or change it through `update`.

    With a `path`, the caller must be that file's sole writer.
    """

    def __init__(self, state: State, notify: Notify, path: FilePath | None = None) -> None:
        self.state, self.notify, self._path = state, notify, path
        self._saver = None if path is None else Saver(path)
        #: The state that the file holds.
        self.saved: State | None = None
        #: Why the last save failed, until one succeeds.
        self.fault: str | None = None
        self._proposals: deque[tuple[Change, Future[State]]] = deque()
        #: Called with each state once it is durable.
        self.on_saved: list[Callable[[State], None]] = []
        self._changing, self._saving = threading.Lock(), threading.Lock()
        self._thread = ThreadPoolExecutor(1, "streamcore-checkpoint")
        self._background: Future[None] | None = None
        self._begun_at = time.monotonic()
        self._is_new = path is not None and not os.path.exists(path)

    @property
    def is_durable(self) -> bool:
        return self._path is not None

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
        for remark in sample.remarks:
            self.notify(remark)
        return self.update(lambda state: bind(state, sample, self.notify))

    def checkpoint(self, is_last: bool = False) -> None:
        """Return once every change made so far is on the disk. Concurrent callers share a write.

        The events and their positions are one value, written in one atomic save. Only then
        do the sources hear of it, so a crash at any step leaves nothing lost or doubled.
        """
        with self._saving:
            if (path := self._path) is not None and has_expired_events(self.state, path):
                self.update(lambda state: trimmed(state, path))
            self._save(self.state, is_last)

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
            self._background = self._thread.submit(self.checkpoint)
        elif due and time.monotonic() - self._begun_at >= _IDLE_TIDYING:
            self._begun_at = time.monotonic()
            self._background = self._thread.submit(self._tidy)

    def _tidy(self) -> None:
        """Expired events and retired segments must go even while no events come."""
        with self._saving:
            if self._path is not None and self.saved is not None:
                self._save(self.saved, is_last=True)
                tidy(self.saved, self._path)

    def _settle(self, proposals: list[tuple[Change, "Future[State]"]]) -> None:
        state, made = self.state, []
        for change, outcome in proposals:
            try:
                state = change(state)
                made.append(outcome)
            except Exception as error:
                outcome.set_exception(error)
        try:
            if made and self._path is not None:
                self._save(state := trimmed(state, self._path))
        except Exception as error:
            self.state = state if isinstance(error, UnsureSaveError) else self.state
            for outcome in made:
                outcome.set_exception(error)
        else:
            self.state = state
            for outcome in made:
                outcome.set_result(state)

    def _save(self, state: State, is_last: bool = False) -> None:
        if self._saver is None:
            return
        try:
            if state is self.saved and self.fault is None:
                if is_last:
                    self._saver.finish(state)
                return
            self._saver.save(state, is_last)
        except StateError as error:
            self.fault = str(error)
            raise
        if (fault := state.history_fault) and not (self.saved and self.saved.history_fault):
            self.notify(fault)
        self.saved, self.fault = state, None
        for listener in self.on_saved:
            listener(state)
