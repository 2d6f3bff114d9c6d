"""A shard's run among the others. They have only their states in common, and no coordinator.

From those a shard takes the schema, and after a change of N, where to go on reading.
"""

import hashlib
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec

from ..errors import StateError, UsageError
from ..intake.binding import Notify, bind
from ..records.batch import Batch
from ..state.lag import Span, shortfall_of
from ..state.shards import Predecessor, Shard, Standing, Stint, latest
from ..state.state import State
from ..store.files import is_held, jointly_held, lock_of, sole_writer
from ..store.state_folder import StateFolder
from .checkpoints import Checkpointer
from .contracts import Source
from .feed import starting_positions
from .merging import current_stint
from .publishing import Publisher

#: From this shard's state, another's and its path to an empty one like that, if the user's options agree.
Imitate = Callable[[State, State, str], State]
# Long enough for what another machine published at the same moment to show.
_SETTLING_SECONDS = 1.5


class _Sibling(NamedTuple):
    path: str
    #: Without its events.
    state: State
    span: Span
    is_local: bool


class ShardRun:
    """`owns_folder` says that the folder is for this source, so that a state there which is no shard
    is what the shards go on from."""

    def __init__(
        self,
        checkpointer: Checkpointer,
        path: str,
        sources: Sequence[Source],
        publisher: Publisher | None,
        imitate: Imitate,
        owns_folder: bool,
    ) -> None:
        self._checkpointer, self._path, self._sources = checkpointer, Path(path), sources
        self._publisher, self._imitate, self._owns_folder = publisher, imitate, owns_folder
        self._shard = Shard.parse(checkpointer.state.reading["shard"])
        self._team = self._team_of(checkpointer.state)
        self._notify: Notify = checkpointer.notify

    @contextmanager
    def joined(self, accepts_gap: bool) -> Iterator[None]:
        with ExitStack() as held:
            with self._in_turn():
                self._require_stopped(siblings := self._siblings(), accepts_gap)
                held.enter_context(jointly_held(self._lock_of(self._shard.among)))
                self._settle(siblings, self._joining, lambda each: True)
            yield

    def bind(self, sample: Batch) -> State:
        """As the first shard to settle its schema did. The sample is of the whole source."""
        for remark in sample.remarks:
            self._notify(remark)
        with self._in_turn():
            if not self._checkpointer.state.schema.bound:
                step = partial(self._bound, sample)
                self._settle(self._siblings(), step, lambda each: each.state.schema.bound)
        return self._checkpointer.state

    def _settle(
        self,
        siblings: list[_Sibling],
        step: Callable[[State, list[_Sibling]], State],
        may_lead: Callable[[_Sibling], bool],
    ) -> None:
        """Take a step that depends on the others, and again if one that came first has now shown."""
        before = self._checkpointer.state
        self._save(step(before, siblings))
        own = self._checkpointer.state.standing
        assert own is not None
        is_resumed = before.standing and before.standing.turn == own.turn and before.schema.bound
        if self._publisher is None or is_resumed:
            return
        time.sleep(_SETTLING_SECONDS)
        known = {each.path for each in siblings if may_lead(each)}
        rivals = [
            each
            for each in self._siblings()
            if each.path not in known
            and may_lead(each)
            and _seniority(each) < (True, own.joined_at)
        ]
        if rivals:
            self._save(step(before, siblings + rivals))

    def _save(self, state: State) -> None:
        self._checkpointer.update(lambda _: state)
        self._checkpointer.checkpoint()
        if self._publisher is not None:
            self._publisher.send(state)

    def _bound(self, sample: Batch, state: State, siblings: list[_Sibling]) -> State:
        bound = [each for each in siblings if each.state.schema.bound]
        if not bound:
            return bind(state, sample, self._notify)
        leader = min(bound, key=_seniority)
        like = self._imitate(state, leader.state, leader.path)
        self._notify(f"taking the schema of {leader.path}")
        return replace(state, shape=like.shape, settings=like.settings, schema=like.schema)

    def _joining(self, state: State, siblings: list[_Sibling]) -> State:
        shard, own = self._shard, state.standing
        standings = [each for each in (own, *(s.state.standing for s in siblings)) if each]
        last = max(standings, key=lambda each: each.turn, default=None)
        turn = 1 if last is None else last.turn + (last.shard.among != shard.among)
        if own is not None and own.turn == turn:
            return replace(state, standing=msgspec.structs.replace(own, is_running=True))
        fellows = [s for s in siblings if s.state.standing and s.state.standing.turn == turn]
        for fellow in fellows:
            if current_stint(fellow.state).shard == shard:
                raise UsageError(f"{fellow.path} is shard {shard} already: go on with that state")
        first = min(fellows, key=_seniority, default=None)
        stints = self._stints_before(turn, [state, *(each.state for each in siblings)])
        starts = self._starts(stints, first)
        if stints:
            self._notify("going on from where the folder's earlier states stopped")
        spans = [Span.of(self._path.name, state), *(each.span for each in siblings)]
        past = () if own is None else (*own.stints, current_stint(state))
        standing = Standing(shard, turn, self._team, time.time_ns() // 1000, True, stints=past)
        if first is not None and (theirs := first.state.standing) is not None:
            times = theirs.begun_after, theirs.floor
        else:
            newest, shortfall = (
                latest(*(each.time.now for each in spans)),
                shortfall_of(spans, True),
            )
            times = newest, newest if shortfall is None else shortfall.complete_to
        standing = msgspec.structs.replace(standing, begun_after=times[0], floor=times[1])
        lineage = replace(state.lineage, starts=starts)
        return replace(state.whole, standing=standing, positions=starts, lineage=lineage)

    def _stints_before(self, turn: int, states: Sequence[State]) -> list[Stint]:
        """Oldest first. Where a state has several copies, the first of them counts."""
        found: dict[object, Stint] = {}
        for place, state in enumerate(states):
            for stint in (*(state.standing.stints if state.standing else ()), current_stint(state)):
                if stint.turn < turn and stint.positions:
                    found.setdefault((stint.turn, stint.shard) if stint.turn else place, stint)
        return sorted(found.values(), key=lambda stint: stint.turn)

    def _starts(self, stints: list[Stint], first: _Sibling | None) -> dict[str, object]:
        taken = {}
        for source in self._sources:
            earlier = [
                Predecessor(
                    stint.shard, stint.starts.get(source.name), stint.positions[source.name]
                )
                for stint in stints
                if source.name in stint.positions
            ]
            fellow = None if first is None else first.state.lineage.starts.get(source.name)
            taken[source.name] = source.taking_over(earlier, fellow)
        return starting_positions(self._sources, taken)

    def _siblings(self) -> list[_Sibling]:
        """Those on this disk, then those that are only published. Of each, the latest version first."""
        places = {os.fspath(self._path.parent): True}
        places |= {} if self._publisher is None else {self._publisher.place: False}
        found, own = [], self._checkpointer.state.standing
        for place, is_local in places.items():
            folder = StateFolder(place)
            for name in folder.versions() if folder.exists() else ():
                if not (is_local and name == self._path.name):
                    found += self._sibling(folder, name, is_local)
        found.sort(key=lambda each: (not each.is_local, -_steps(each.state)))
        stints = [*own.stints, current_stint(self._checkpointer.state)] if own else []
        seen, siblings = {(stint.turn, stint.shard) for stint in stints}, []
        for each in found:
            stint, standing = current_stint(each.state), each.state.standing
            if standing is None or (stint.turn, stint.shard) not in seen:
                siblings.append(each)
                seen |= {(s.turn, s.shard) for s in (stint, *(standing.stints if standing else ()))}
        return siblings

    def _sibling(self, folder: StateFolder, name: str, is_local: bool) -> list[_Sibling]:
        try:
            state, span = folder.outline(name)
        except UsageError:  # It has a metric of the user's own, so no command wrote it.
            return []
        if state.standing is not None:
            is_sibling = state.standing.team == self._team
        else:
            is_sibling = self._owns_folder and not state.lineage.merged
            is_sibling &= self._team_of(state) == self._team and _has_read(state, self._sources)
        return [_Sibling(folder.path_of(name), state, span, is_local)] if is_sibling else []

    def _require_stopped(self, siblings: list[_Sibling], accepts_gap: bool) -> None:
        own, among = self._checkpointer.state.standing, self._shard.among
        if own is not None and own.shard.among != among and own.is_running:
            # It was killed, and the others cannot go on until they know where it stopped.
            self._save(stopped(self._checkpointer.state))
        for each in siblings:
            standing = each.state.standing
            if standing is None:
                is_running = each.is_local and is_held(lock_of(each.path))
            elif standing.shard.among == among:
                continue
            elif each.is_local:
                is_running = is_held(self._lock_of(standing.shard.among))
            else:
                is_running = standing.is_running and not accepts_gap
            if is_running:
                raise StateError(_about_running(each))

    @contextmanager
    def _in_turn(self) -> Iterator[None]:
        with sole_writer(self._path.with_name(f"shards-{self._team}"), waits=True):
            yield

    def _lock_of(self, among: int) -> Path:
        return self._path.with_name(f".shards-{self._team}-{among}.lock")

    def _team_of(self, state: State) -> str:
        """A topic or a table is known by its name, however it is reached. Files are known by their place."""
        names = sorted(source.name for source in self._sources)
        places = (
            [] if all(":" in name for name in names) else sorted(state.reading.get("sources", ()))
        )
        return hashlib.sha256(ascii((names, [p.rstrip("/") for p in places])).encode()).hexdigest()[
            :8
        ]


def stopped(state: State) -> State:
    if state.standing is None:
        return state
    return replace(state, standing=msgspec.structs.replace(state.standing, is_running=False))


def _seniority(sibling: _Sibling) -> tuple[bool, int]:
    """One that has events comes first, since it can no longer change its mind."""
    standing = sibling.state.standing
    return sibling.state.lineage.own is None, 0 if standing is None else standing.joined_at


def _steps(state: State) -> int:
    return 0 if state.lineage.own is None else state.lineage.own.runs[-1].steps


def _has_read(state: State, sources: Sequence[Source]) -> bool:
    return any(source.name in state.positions for source in sources)


def _about_running(sibling: _Sibling) -> str:
    if (standing := sibling.state.standing) is None:
        return f"{sibling.path} is still being written from the same source. Stop that run first"
    among = standing.shard.among
    if sibling.is_local:
        return f"shards of {among} are still running on this source. Stop them all before N changes"
    return (
        f"{sibling.path} does not say that it has stopped. Stop all {among} shards before N changes; "
        "one that was killed must first be run again. If its own state is lost for good, --accept-gap "
        "goes on from what it published"
    )
