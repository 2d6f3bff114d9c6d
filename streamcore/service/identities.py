"""The last answer to each question, kept beside the state file so that ids survive a restart."""

import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from ..engine.subsets import Where
from ..query.fit import Question
from ..query.identity import Identity
from ..store.files import replacing

_MOST = 32


class _Entry(msgspec.Struct):
    centres: list[Any]
    ids: list[int]
    next_id: int


class Identities:
    """Losing this file costs only the continuity of ids, so no fault with it stops anything."""

    def __init__(self, state_path: str) -> None:
        self._path, self._lock = Path(f"{state_path}.ids"), threading.Lock()
        self._entries: dict[str, _Entry] = {}
        with suppress(OSError, msgspec.DecodeError, UnicodeError):
            self._entries = msgspec.json.decode(self._path.read_bytes(), type=dict[str, _Entry])

    def previous(self, question: Question, like: Any) -> Identity | None:
        """The last answer to this question, or else to the same method and k on another range."""
        with self._lock:
            family = _family(question)
            similar = [entry for key, entry in self._entries.items() if key.startswith(family)]
            entry = self._entries.get(_key(question), similar[-1] if similar else None)
        if entry is None or like is None or len(entry.ids) != len(entry.centres):
            return None
        with suppress(ValueError, TypeError):
            centres = np.array(entry.centres, object if like.ndim == 1 else float)
            if centres.shape[1:] == like.shape[1:] and (
                like.ndim == 2 or isinstance(centres[0], str)
            ):
                return Identity(centres, np.array(entry.ids), entry.next_id)
        return None

    def remember(self, question: Question, identity: Identity) -> None:
        entry = _Entry(identity.centres.tolist(), identity.ids.tolist(), identity.next_id)
        with self._lock:
            unchanged = self._entries.pop(_key(question), None) == entry
            self._entries = dict([*self._entries.items(), (_key(question), entry)][-_MOST:])
            if not unchanged:
                with suppress(OSError), replacing(self._path) as file:
                    file.write(msgspec.json.encode(self._entries))


def _family(question: Question) -> str:
    return f"{question.method} {question.k} "


def _key(question: Question) -> str:
    where = f" {question.subset.text}" if isinstance(question.subset, Where) else ""
    return f"{_family(question)}{question.solver} {tuple(question.window)}{where}"
