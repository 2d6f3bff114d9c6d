"""The last answer to each question, kept beside the state file so that ids survive a restart."""

import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from ..access import Access
from ..questions.clusters.fit import Question
from ..questions.clusters.identity import Identity
from ..questions.range.where import Where
from ..store.files import replacing
from ..store.identities import SavedIdentity

_MOST = 32


class Identities:
    """Losing this file costs only the continuity of ids, so no fault with it stops anything."""

    def __init__(self, state_path: str) -> None:
        self._path, self._lock = Path(f"{state_path}.ids"), threading.Lock()
        self._entries: dict[str, SavedIdentity] = {}
        with suppress(OSError, msgspec.DecodeError, UnicodeError):
            self._entries = msgspec.json.decode(
                self._path.read_bytes(), type=dict[str, SavedIdentity]
            )

    def previous(self, question: Question, like: Any) -> Identity | None:
        """The last answer to this question, or else to the same method and k on another range."""
        with self._lock:
            family = _family(question)
            similar = [entry for key, entry in self._entries.items() if key.startswith(family)]
            entry = self._entries.get(_key(question), similar[-1] if similar else None)
        return None if entry is None else entry.restored(like)

    def remember(self, question: Question, identity: Identity, access: Access) -> None:
        entry = SavedIdentity.of(identity)
        with self._lock:
            unchanged = self._entries.pop(_key(question), None) == entry
            self._entries = dict([*self._entries.items(), (_key(question), entry)][-_MOST:])
            if not unchanged:
                with suppress(OSError), replacing(self._path, access) as file:
                    file.write(msgspec.json.encode(self._entries))


def _family(question: Question) -> str:
    return f"{question.method} {question.k} "


def _key(question: Question) -> str:
    where = f" {question.subset.text}" if isinstance(question.subset, Where) else ""
    return f"{_family(question)}{question.solver} {tuple(question.window)}{where}"
