"""The states of a shard's fellows and predecessors, as their headers describe them."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ..errors import UsageError
from ..state.lag import Span
from ..state.shards import Stint
from ..state.state import State
from ..store.state_folder import StateFolder
from .merging import stints_of


class Sibling(NamedTuple):
    path: str
    #: Without its events.
    state: State
    span: Span
    is_local: bool

    @property
    def seniority(self) -> tuple[bool, int]:
        """The least comes first. One that has events can no longer change its mind."""
        standing = self.state.standing
        return self.state.lineage.own is None, 0 if standing is None else standing.joined_at


def team_of(state: State, names: Sequence[str]) -> str:
    """`names` are the sources'. A topic's or a table's says which it is, however it is reached.
    Files are known by the last part of their location, which may be mounted anywhere."""
    if state.standing is not None:
        return state.standing.team
    locations = [] if all(":" in name for name in names) else state.reading.get("sources", [])
    places = sorted(os.path.basename(location.rstrip("/")) for location in locations)
    return hashlib.sha256(ascii((sorted(names), places)).encode()).hexdigest()[:8]


class Siblings(NamedTuple):
    """Of the state at `path`."""

    path: Path
    published_to: str | None
    team: str
    source_names: Sequence[str]
    #: Whether the folder is for this source alone, so that a state there which is no shard counts.
    owns_folder: bool

    def of(self, own: State) -> list[Sibling]:
        """Those on this disk, then those that are only published. Each is its state's latest version."""
        found = self._in(os.fspath(self.path.parent), is_local=True)
        found += [] if self.published_to is None else self._in(self.published_to, is_local=False)
        found.sort(key=lambda each: (not each.is_local, -_steps(each.state)))
        seen, siblings = {stint[:2] for stint in stints_of(own) if stint.turn}, []
        for each in found:
            stints = stints_of(each.state)
            if not stints[-1].turn or stints[-1][:2] not in seen:
                siblings.append(each)
                seen |= {stint[:2] for stint in stints}
        return siblings

    def _in(self, place: str, is_local: bool) -> list[Sibling]:
        folder, found = StateFolder(place), []
        for name in folder.versions() if folder.exists() else ():
            if is_local and name == self.path.name:
                continue
            try:
                state, span = folder.outline(name)
            except UsageError:  # It has a metric of the user's own, so no command wrote it.
                continue
            if self._is_sibling(state):
                found.append(Sibling(folder.path_of(name), state, span, is_local))
        return found

    def _is_sibling(self, state: State) -> bool:
        has_read = any(name in state.positions for name in self.source_names)
        may_count = state.standing or (self.owns_folder and has_read and not state.lineage.merged)
        return bool(may_count) and team_of(state, self.source_names) == self.team


def stints_before(turn: int, states: Sequence[State]) -> list[Stint]:
    """Oldest first. Where several of the states tell of one, the first of them counts."""
    found: dict[object, Stint] = {}
    for place, state in enumerate(states):
        for stint in stints_of(state):
            if stint.turn < turn and stint.positions:
                found.setdefault(stint[:2] if stint.turn else place, stint)
    return sorted(found.values(), key=lambda stint: stint.turn)


def _steps(state: State) -> int:
    return 0 if state.lineage.own is None else state.lineage.own.runs[-1].steps
