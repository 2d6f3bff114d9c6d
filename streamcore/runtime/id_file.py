"""A state file's landmarks, kept beside it, so that its servers and watches give the same ids."""

import threading
import weakref
from contextlib import suppress
from pathlib import Path

from ..errors import StateError
from ..questions.clusters.landmarks import Landmarks
from ..questions.range.scope import stream_of
from ..state.state import State
from ..store import ids_v1
from ..store.files import file_version, replacing, sole_writer


class IdFile:
    """Losing this file costs only the continuity of ids, so no fault with it stops anything."""

    def __init__(self, state_path: str, inherited: ids_v1.SavedIdentity | None = None) -> None:
        """It goes on from the `inherited` ids, if there is no file yet."""
        self._path, self._inherited = f"{state_path}.ids", inherited
        self._lock = threading.Lock()
        self._features: list[str] = []
        self._version: object = None
        self._known: Landmarks | None = None
        #: The streams that the known landmarks are up to date with.
        self._followed = weakref.WeakSet[object]()

    def landmarks(self, state: State) -> Landmarks:
        stream = stream_of(state)
        with self._lock:
            known = self._latest(state)
            if stream in self._followed:
                return known
            if (found := known.following(state)) is not known:
                found = self._saved(found, state)
            self._known = found
            self._followed.add(stream)
            return found

    def _latest(self, state: State) -> Landmarks:
        like, features = stream_of(state).like, state.feature_names
        if features != self._features:
            self._features, self._known, self._version = features, None, None
        if (version := file_version(self._path)) != self._version:
            with suppress(OSError):
                self._known = (
                    ids_v1.decode(Path(self._path).read_bytes(), features, like) or self._known
                )
            self._version, self._followed = version, weakref.WeakSet()
        inherited = None if self._known or not self._inherited else self._inherited.migrated(like)
        return self._known or inherited or Landmarks.none(like)

    def _saved(self, found: Landmarks, state: State) -> Landmarks:
        with suppress(StateError, OSError), sole_writer(self._path, waits=True):
            # Another process may have given out ids since.
            if file_version(self._path) != self._version:
                found = self._latest(state).following(state)
            with replacing(self._path, state.access) as file:
                file.write(ids_v1.encode(found, state.feature_names))
            self._version = file_version(self._path)
        return found
