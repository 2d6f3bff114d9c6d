"""The served state: read from sources, posted to, or watched while another process writes it."""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

from ..errors import StateError, StreamcoreError
from ..intake.binding import Notify
from ..intake.rejects import Rejects
from ..questions.changes.drift import DriftMonitor
from ..records.encode import EncodedRecords
from ..runtime import Source
from ..runtime.checkpoints import Checkpointer
from ..runtime.ingest import ingest
from ..runtime.saved import Saved, written_at
from ..sketch.new_events import NewEvents
from ..state.notices import Announcer
from ..state.state import State
from ..store.files import sole_writer
from ..store.saving import UnsureSaveError
from .posting import MAY_HAVE_COUNTED, Posting
from .reject_samples import RejectSamples

_TICK = 0.25
_RATE_SECONDS = 5
_RETRY_SECONDS = 5


class ReadOnlyError(StreamcoreError):
    """This server may not write the state file."""


class NotYetError(ReadOnlyError):
    """It may be able to later."""


class ServedSummary:
    """It becomes the file's writer only when it first has something to write.

    Until then it shows each new version, so a Spark job or an `ingest` can be the writer.
    """

    def __init__(
        self,
        path: str,
        load: Callable[[], State],
        notify: Notify,
        remark: Notify,
        checkpoint_every: float,
        read_only: bool,
    ) -> None:
        self.path, self._load, self._notify = path, load, notify
        self.saved = Saved(path)
        self._interval, self._read_only = checkpoint_every, read_only or self.saved.is_folder
        self._version = self.saved.version()
        self.checkpointer = Checkpointer(self._loaded(self._version), remark, path)
        self.checkpointer.saved = self.checkpointer.state if self._version else None
        self._announce = Announcer(notify)
        self.checkpointer.on_saved.append(self._announce)
        if self.saved.is_folder:
            self._announce(self.state)
        self._held, self._is_writer = ExitStack(), False
        self._becoming, self._observing = threading.Lock(), threading.Lock()
        self._stop = threading.Event()
        self._sources: Sequence[Source] = ()
        self._rejects, self.reject_samples = Rejects(), RejectSamples()
        self._threads: list[threading.Thread] = []
        self._counts: deque[tuple[float, int]] = deque(maxlen=int(_RATE_SECONDS / _TICK))
        self._reading = False
        self._saved_at = time.monotonic()
        #: Why reading stopped for good, and why the file cannot be used just now.
        self._failure: str | None = None
        self._file_fault: str | None = None
        self.drift = DriftMonitor(
            lambda event: notify(f"drift: the stream changed at event {event['event']:,}")
        )

    @property
    def state(self) -> State:
        return self.checkpointer.state.whole

    def become_writer(self) -> None:
        with self._becoming:
            if self._read_only:
                why = ", since it shows a folder of states" * self.saved.is_folder
                raise ReadOnlyError(f"this server is read-only{why}")
            if not self._is_writer:
                with ExitStack() as trying:
                    try:
                        trying.enter_context(sole_writer(self.path))
                    except StateError as error:
                        raise NotYetError(str(error)) from None
                    self._reload()
                    self._held, self._is_writer = trying.pop_all(), True

    def start(self, sources: Sequence[Source], rejects: Rejects, follow: bool) -> None:
        self._sources, self._reading, self._rejects = sources, bool(sources), rejects
        rejects.on_rejected = self.reject_samples.take
        self._threads = [threading.Thread(target=self._tend, daemon=True)]
        if sources:
            reader = threading.Thread(target=self._read, args=(rejects, follow), daemon=True)
            self._threads.append(reader)
        for thread in self._threads:
            thread.start()

    def close(self) -> None:
        self._stop.set()
        for thread in self._threads:
            thread.join()
        with self._held:
            if self._is_writer and self.state.count:
                self.checkpointer.checkpoint(is_last=True)

    def post(self, posting: Posting, durable: bool) -> dict[str, Any]:
        self.become_writer()
        try:
            update = self.checkpointer.update_durably if durable else self.checkpointer.update
            update(partial(self._posted, posting))
        except UnsureSaveError as error:
            raise StateError(f"{error}. {MAY_HAVE_COUNTED}") from error
        except StateError as error:
            raise StateError(f"{error}. These events were not counted") from error
        self._observe(posting.rows)
        return posting.receipt | {"durable": durable, "events": self.state.count}

    def _posted(self, posting: Posting, state: State) -> State:
        is_open = not (state.schema.bound or state.schema.features or state.schema.text)
        if is_open and state.reading.get("sources"):
            raise NotYetError(
                "the first records of this server's source will settle what its events are like, "
                "and none has come yet. Post again later, or start it with --features or --text"
            )
        return posting.apply(state, self.reject_samples)

    def problems(self) -> list[str]:
        troubles = (source.progress.trouble for source in self._sources if self._reading)
        problems = (
            self._failure,
            self.checkpointer.fault,
            self._file_fault,
            *troubles,
            self._rejects.streak,
        )
        problems += (saved.history_fault if (saved := self.checkpointer.saved) else None,)
        return list(dict.fromkeys(filter(None, problems)))

    def health(self) -> dict[str, Any]:
        (then, before), (now, count) = (
            (self._counts[0], self._counts[-1]) if self._counts else ((0, 0), (0, 0))
        )
        lags = [lag for source in self._sources if (lag := source.progress.lag) is not None]
        problems, age = self.problems(), self._checkpoint_age()
        activity = "reading" if self._reading else "finished" if self._sources else "idle"
        return {
            "status": "failed" if self._failure else "waiting" if problems else activity,
            "problems": problems,
            "read_only": self._read_only,
            "events_per_second": max(0, count - before) / (now - then) if now > then else 0.0,
            "lag": sum(lags) if lags else None,
            "checkpoint_age_seconds": age,
            "unsaved_events": self._unsaved_events(),
            "drift": list(self.drift.events),
        }

    def unsaved_seconds(self) -> float:
        """How long the file has been behind, with no checkpoint. An idle stream's is not behind."""
        if not self._unsaved_events():
            self._saved_at = time.monotonic()
            return 0.0
        waited, age = time.monotonic() - self._saved_at, self._checkpoint_age()
        return waited if age is None else min(waited, age)

    def _checkpoint_age(self) -> float | None:
        version = self._version if self.saved.is_folder else self.saved.version()
        return None if version is None else max(0.0, time.time() - written_at(version))

    def _unsaved_events(self) -> int:
        saved = self.checkpointer.saved
        return self.state.count - (saved.whole.count if saved else 0)

    def _read(self, rejects: Rejects, follow: bool) -> None:
        def watch(encoded: EncodedRecords | None) -> None:
            self._observe(encoded and encoded.events)

        try:
            ingest(
                self.checkpointer,
                self._sources,
                rejects,
                self._notify,
                follow=follow,
                checkpoint_every=self._interval,
                stop=self._stop,
                watch=watch,
            )
            if rejects.counts and not self.state.count:
                self._failure = f"no usable events. {next(iter(rejects.firsts.values()))}"
        except Exception as error:  # Whatever it is, the answers so far are still served.
            is_expected = isinstance(error, StreamcoreError | OSError)
            self._failure = str(error) if is_expected else repr(error)
            self._notify(f"reading has stopped: {self._failure}")
        finally:
            self._reading = False

    def _observe(self, rows: NewEvents | None) -> None:
        if rows is not None:
            with self._observing:
                self.drift.observe(rows, self.state)

    def _tend(self) -> None:
        retry_at = 0.0
        while not self._stop.wait(_TICK):
            self._counts.append((time.monotonic(), self.state.count))
            self.unsaved_seconds()
            if self.checkpointer.fault is None:
                retry_at = time.monotonic() + _RETRY_SECONDS
            try:
                if not self._is_writer:
                    with self._becoming:
                        if not self._is_writer:
                            self._reload()
                elif self.checkpointer.fault is not None:
                    # A server that is not ready gets no posts, so nothing else would clear this.
                    if time.monotonic() >= retry_at:
                        retry_at = time.monotonic() + _RETRY_SECONDS
                        self.checkpointer.checkpoint()
                elif not self._reading and self.state.count:
                    self.checkpointer.checkpoint_if_due(self._interval)
                self._file_fault = None
            except (StreamcoreError, OSError) as error:
                self._file_fault = str(error)

    def _reload(self) -> None:
        if (version := self.saved.version()) not in (self._version, None):
            state = self._loaded(version)
            self.checkpointer.saved = self.checkpointer.update(lambda _: state)
            self._version = version
            if self.saved.is_folder:
                self._announce(state)

    def _loaded(self, version: object) -> State:
        return self.saved.load() if version and self.saved.is_folder else self._load()
