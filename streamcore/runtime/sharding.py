"""A shard's run among the others. They have only their states in common, and no coordinator.

From those a shard takes the schema, and after a change of N, where to go on reading.
"""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import msgspec

from ..errors import StateError, UsageError
from ..intake.binding import bind
from ..records.batch import Batch
from ..state.lag import Span, shortfall_of
from ..state.shards import Forebear, Predecessor, Shard, Standing, Stint, latest
from ..state.state import State
from ..store.files import is_held, jointly_held, lock_of, sole_writer
from ..store.statefile import load_to_resume
from .checkpoints import Checkpointer
from .contracts import Source
from .feed import starting_positions
from .merging import stints_of
from .publishing import Publisher
from .siblings import Sibling, Siblings, stints_before, team_of

#: From this shard's state, another's and its path to an empty one like that, if the user's options agree.
Imitate = Callable[[State, State, str], State]
# Long enough for what another machine published at the same moment to show.
_SETTLING_SECONDS = 1.5


class ShardRun:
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
        self._publisher, self._imitate, self._notify = publisher, imitate, checkpointer.notify
        self._shard = Shard.parse(checkpointer.state.reading["shard"])
        names, place = [source.name for source in sources], publisher.place if publisher else None
        self._team = team_of(checkpointer.state, names)
        self._siblings = Siblings(self._path, place, self._team, names, owns_folder)

    @contextmanager
    def joined(self, accepts_gap: bool) -> Iterator[None]:
        with ExitStack() as held:
            with self._one_at_a_time():
                siblings = self._siblings.of(self._checkpointer.state)
                self._publish_predecessors(siblings)
                self._require_stopped(siblings, accepts_gap)
                held.enter_context(jointly_held(self._lock_of(self._shard.among)))
                self._settle(self._joining, siblings)
            yield

    def bind(self, sample: Batch) -> State:
        """As the first shard to settle its schema did. The sample is of the whole source."""
        for remark in sample.remarks:
            self._notify(remark)

        def bound(state: State, siblings: list[Sibling]) -> State:
            return bind(self._like_the_first(state, siblings), sample, self._notify)

        with self._one_at_a_time():
            if not (state := self._checkpointer.state).schema.bound:
                self._settle(bound, self._siblings.of(state))
        return self._checkpointer.state

    def _settle(
        self, step: Callable[[State, list[Sibling]], State], siblings: list[Sibling]
    ) -> None:
        """Take a step that depends on the others. Locks do not reach other machines, so it is taken
        again if one of those that comes first turns out to have taken it at the same time."""
        before = self._checkpointer.state
        self._save(state := step(before, siblings))
        assert state.standing is not None
        if self._publisher is None or _settled(before) == _settled(state):
            return
        time.sleep(_SETTLING_SECONDS)
        known = {each.path: _settled(each.state) for each in siblings}
        rivals = [
            each
            for each in self._siblings.of(state)
            if each.seniority < (True, state.standing.joined_at)
            and known.get(each.path) != _settled(each.state)
        ]
        if rivals:
            self._save(step(before, rivals + siblings))

    def _save(self, state: State) -> None:
        self._checkpointer.update(lambda _: state)
        self._checkpointer.checkpoint()
        if self._publisher is not None:
            self._publisher.send(state)

    def _like_the_first(self, state: State, siblings: list[Sibling]) -> State:
        bound = [each for each in siblings if each.state.schema.bound]
        if state.schema.bound or not bound:
            return state
        first = min(bound, key=lambda each: each.seniority)
        like = self._imitate(state, first.state, first.path)
        self._notify(f"taking the schema of {first.path}")
        return replace(state, shape=like.shape, settings=like.settings, schema=like.schema)

    def _joining(self, state: State, siblings: list[Sibling]) -> State:
        own = state.standing
        standings = [each for each in (own, *(s.state.standing for s in siblings)) if each]
        last = max(standings, key=lambda each: each.turn, default=None)
        turn = 1 if last is None else last.turn + (last.shard.among != self._shard.among)
        if own is None or own.turn != turn:
            state = self._taking_over(state, siblings, turn)
        return self._like_the_first(with_running(state, True), siblings)

    def _taking_over(self, state: State, siblings: list[Sibling], turn: int) -> State:
        fellows = [each for each in siblings if stints_of(each.state)[-1].turn == turn]
        for fellow in fellows:
            if stints_of(fellow.state)[-1].shard == self._shard:
                raise UsageError(
                    f"{fellow.path} is shard {self._shard} already: go on with that state"
                )
        first = min(fellows, key=lambda each: each.seniority, default=None)
        if stints := stints_before(turn, [state, *(each.state for each in siblings)]):
            self._notify("going on from where the folder's earlier states stopped")
        if first is not None and (theirs := first.state.standing) is not None:
            begun_after, floor, forebears = theirs.begun_after, theirs.floor, theirs.forebears
        else:
            own = Sibling(os.fspath(self._path), state, Span.of(self._path.name, state), True)
            begun_after, floor, forebears = _left_by([own, *siblings])
        standing = Standing(
            self._shard,
            turn,
            self._team,
            joined_at=time.time_ns() // 1000,
            begun_after=begun_after,
            floor=floor,
            forebears=forebears,
            stints=stints_of(state) if state.standing else (),
        )
        starts = starting_positions(self._sources, self._inherited(stints, first))
        lineage = replace(state.lineage, starts=starts)
        return replace(state.whole, standing=standing, positions=starts, lineage=lineage)

    def _inherited(self, stints: list[Stint], first: Sibling | None) -> dict[str, object]:
        positions = {}
        for source, name in ((source, source.name) for source in self._sources):
            earlier = [
                Predecessor(stint.shard, stint.starts.get(name), stint.positions[name])
                for stint in stints
                if name in stint.positions
            ]
            fellow = None if first is None else first.state.lineage.starts.get(name)
            positions[name] = source.taking_over(earlier, fellow)
        return positions

    def _publish_predecessors(self, siblings: list[Sibling]) -> None:
        """Those on this disk that were killed, or were no shards. Other machines cannot go on until
        they know where those stopped."""
        own, among = self._checkpointer.state.standing, self._shard.among
        if self._publisher is None or (own is not None and own.shard.among == among):
            return
        if own is not None and own.is_running:
            self._save(with_running(self._checkpointer.state, False))
        for path, state, span, is_local in siblings:
            standing = state.standing
            is_untold = standing is None or (standing.is_running and standing.shard.among != among)
            if is_local and is_untold and not is_held(lock_of(path)):
                self._publisher.write(with_running(load_to_resume(path), False), span.name)

    def _require_stopped(self, siblings: list[Sibling], accepts_gap: bool) -> None:
        among = self._shard.among
        for path, state, _, is_local in siblings:
            if (standing := state.standing) is None:
                if is_local and is_held(lock_of(path)):
                    raise StateError(
                        f"{path} is still being written from this source. Stop that run first"
                    )
            elif (theirs := standing.shard.among) == among:
                continue
            elif is_local and is_held(self._lock_of(theirs)):
                raise StateError(
                    f"shards of {theirs} are still running on this source. Stop them all before N changes"
                )
            elif not is_local and standing.is_running and not accepts_gap:
                raise StateError(
                    f"{path} does not say that it has stopped. Stop all {theirs} shards before N "
                    "changes; one that was killed must first be run again. If its own state is lost "
                    "for good, --accept-gap goes on from what it published"
                )

    def _one_at_a_time(self) -> AbstractContextManager[None]:
        return sole_writer(self._path.with_name(f"shards-{self._team}"), waits=True)

    def _lock_of(self, among: int) -> Path:
        return self._path.with_name(f".shards-{self._team}-{among}.lock")


def with_running(state: State, is_running: bool) -> State:
    if state.standing is None:
        return state
    return replace(state, standing=msgspec.structs.replace(state.standing, is_running=is_running))


def _settled(state: State) -> tuple[int, bool]:
    return stints_of(state)[-1].turn, state.schema.bound


def _left_by(earlier: Sequence[Sibling]) -> tuple[int | None, int | None, tuple[Forebear, ...]]:
    """The newest event of the earlier turns, the time up to which they are complete, and their states."""
    spans = [each.span for each in earlier]
    newest, shortfall = latest(*(each.time.now for each in spans)), shortfall_of(spans, True)
    forebears = {f.origin: f for each in spans if each.standing for f in each.standing.forebears}
    for each in earlier:
        if (own := each.state.lineage.own) is not None:
            found = Forebear(each.span.name, own.origin, own.runs[-1].total)
            forebears[own.origin] = max(
                found, forebears.get(own.origin, found), key=lambda f: f.events
            )
    return newest, newest if shortfall is None else shortfall.complete_to, tuple(forebears.values())
