"""The state that a question is asked of: the latest, or one that a caller has had held."""

import asyncio
import secrets
from dataclasses import replace
from functools import partial
from typing import Any

from ..errors import StreamcoreError
from ..records.times import iso
from ..runtime.id_file import IdFile
from ..state.state import State
from .queries import Answerer
from .served import ServedSummary

# A held state keeps whatever the stream has since let go of, so few are held, and not for long.
_MOST_HELD, _HELD_SECONDS = 3, 3600


class MomentGoneError(StreamcoreError):
    """It has been let go, or was never held."""


class Moments:
    def __init__(self, served: ServedSummary) -> None:
        self._served, self._ids = served, IdFile(served.saved.stem)
        self._held: dict[str, Answerer] = {}

    def of(self, state: State) -> Answerer:
        return Answerer(state, partial(self._ids.landmarks, state), self._served.drift)

    def at(self, moment: str | None) -> Answerer:
        if moment is None:
            return self.of(self._served.state)
        if (held := self._held.get(moment)) is None:
            raise MomentGoneError(
                f"that moment is no longer held. The server holds the latest {_MOST_HELD}, each "
                "for an hour or until it restarts"
            )
        return held

    def frozen(self) -> Answerer:
        """With its landmarks as they are now, since an old state must not move the stream's."""
        latest = self.at(None)
        landmarks = latest.ids()
        return replace(latest, ids=lambda: landmarks)

    def hold(self, frozen: Answerer) -> dict[str, Any]:
        """Call it on the event loop."""
        moment, state = secrets.token_hex(8), frozen.state
        self._held = dict([*self._held.items(), (moment, frozen)][-_MOST_HELD:])
        asyncio.get_running_loop().call_later(_HELD_SECONDS, self.release, moment)
        newest = None if state.now is None else iso(state.now)
        return {"moment": moment, "events": state.count, "newest": newest}

    def release(self, moment: str) -> None:
        self._held.pop(moment, None)
