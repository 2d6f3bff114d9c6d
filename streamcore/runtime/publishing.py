"""Keeping a copy of a state in another folder, such as one on S3 that all shards share."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from ..errors import SourceError, UsageError
from ..intake.binding import Notify
from ..spelling import option
from ..state.state import State
from ..store.folders import folder_at
from ..store.s3 import is_s3
from ..store.saving import encode_state

# S3 gives times in whole seconds, and readers know a new version by its time.
_LEAST_REST = 1.1
# A large state is sent less often, so that sending takes a fifth of the time at most.
_REST_PER_SENDING = 4


class Publisher:
    def __init__(self, place: str, name: str, notify: Notify) -> None:
        if "://" in place and not is_s3(place):
            raise UsageError(f"{option('publish')} must be a folder, or s3://bucket/folder")
        self.place, self._name, self._notify = place, name, notify
        self._folder, self._sending = folder_at(place), threading.Lock()
        self._sent: State | None = None
        self._sent_at, self._rest = -_LEAST_REST, 0.0
        self._offered: State | None = None
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._keep_sending, daemon=True)

    def start(self) -> None:
        with self._reaching():
            self._folder.prepare()
        self._thread.start()

    def offer(self, saved: State) -> None:
        """It is sent in the background, unless a later one comes first."""
        self._offered = saved

    def send(self, saved: State) -> None:
        """Returns once the folder has it."""
        with self._sending:
            self._offered = saved
            self._send(saved)

    def write(self, state: State, name: str) -> None:
        """A shard goes by its number instead, since machines may all give theirs one name."""
        name = state.standing.shard.file_name if state.standing else name
        with self._reaching():
            self._folder.write(name, encode_state(state), state.access)

    def close(self) -> None:
        self._closed.set()
        if self._thread.is_alive():
            self._thread.join()

    def _send(self, state: State) -> None:
        if state is self._sent:
            return
        if is_s3(self.place):
            time.sleep(max(0, self._sent_at + _LEAST_REST - time.monotonic()))
        begun = time.monotonic()
        try:
            self.write(state, self._name)
        finally:
            self._sent_at = time.monotonic()
            self._rest = _REST_PER_SENDING * (self._sent_at - begun)
        self._sent = state

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise SourceError(f"cannot publish to {self.place}: {error.strerror}") from error

    def _keep_sending(self) -> None:
        is_failing = False
        while not self._closed.wait(max(0.2, self._sent_at + self._rest - time.monotonic())):
            try:
                with self._sending:
                    if self._offered is not None:
                        self._send(self._offered)
                is_failing = False
            except SourceError as error:
                if not is_failing:
                    self._notify(
                        f"{error}. The state is saved here, and is sent again until it arrives"
                    )
                is_failing = True
