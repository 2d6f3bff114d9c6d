"""How far in time several states, taken together, are complete; and which of them hold that back."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from ..records.times import iso
from ..sketch.clock import Reading, Shortfall
from .lineage import Lineage
from .shards import SHARD_OPTIONS, USUAL_LAG, Course, Shard, Standing, latest
from .state import State

_MOST_NAMED = 5


class Span(NamedTuple):
    """What these sums need of one state."""

    name: str
    standing: Standing | None
    time: Reading
    shortfall: Shortfall | None

    @classmethod
    def of(cls, name: str, state: State) -> "Span":
        if (stream := state.stream) is None:
            return cls(name, state.standing, Reading(), None)
        return cls(name, state.standing, stream.own_time, stream.shortfall)


class _Lag(NamedTuple):
    complete_to: int | None
    #: None for one that is not worth naming.
    about: str | None


def as_merged(state: State, lineage: Lineage, states: Sequence[Span], are_all: bool) -> State:
    """The union of these states, with what it lacks. A merge of shards is none itself, and cannot go
    on where one of them stopped."""
    if (stream := state.stream) is not None:
        stream = replace(stream, shortfall=shortfall_of(states, are_all))
        standings = [each.standing for each in states if each.standing and are_all]
        if lost := _lost(standings, lineage):
            handed_over = latest(stream.lacks_to, *(each.begun_after for each in standings))
            stream = replace(stream, lost=lost, lacks_to=handed_over or 0)
    state = replace(state, stream=stream, lineage=lineage)
    if state.standing is None:
        return state
    reading = {name: v for name, v in state.reading.items() if name not in SHARD_OPTIONS}
    return replace(state, standing=None, reading=reading, positions={})


def _lost(standings: Sequence[Standing], lineage: Lineage) -> tuple[str, ...]:
    shares = [*lineage.merged.values(), *([lineage.own] if lineage.own else [])]
    held = {share.origin: share.runs[-1].total for share in shares}
    forebears = {forebear for standing in standings for forebear in standing.forebears}
    return tuple(
        sorted({each.name for each in forebears if held.get(each.origin, 0) < each.events})
    )


def shortfall_of(states: Sequence[Span], are_all: bool) -> Shortfall | None:
    """`are_all` says that these are meant to be the whole stream, as a folder's states are."""
    teams: defaultdict[str, list[Span]] = defaultdict(list)
    handed_over = latest(*(each.standing.begun_after for each in states if each.standing))
    # Shards have gone on from a state that ends by then, so it has nothing left to read.
    states = [
        each
        for each in states
        if each.standing or handed_over is None or (each.time.now or 0) > handed_over
    ]
    for each in states:
        teams[each.standing.team if each.standing else f" {each.name}"].append(each)
    lags = [lag for team in teams.values() for lag in _of_team(team, are_all)]
    lags += _of_peers(teams.values()) if are_all else ()
    for earlier in (each.shortfall for each in states if each.shortfall):
        lags += [_Lag(earlier.complete_to, about) for about in earlier.laggards or [None]]
    if not lags:
        return None
    lags.sort(key=lambda lag: (lag.complete_to is not None, lag.complete_to))
    named = list(dict.fromkeys(lag.about for lag in lags if lag.about))
    if len(named) > _MOST_NAMED + 1:
        named[_MOST_NAMED:] = [f"{len(named) - _MOST_NAMED:,} more are missing or behind"]
    return Shortfall(lags[0].complete_to, tuple(named))


def _of_team(team: Sequence[Span], are_all: bool) -> list[_Lag]:
    if not (standings := [each.standing for each in team if each.standing]):
        return []
    turn = max(each.turn for each in standings)
    current = [each for each in standings if each.turn == turn]
    newest, floor = latest(*(each.time.now for each in team)), latest(*(s.floor for s in current))
    names = {(s.turn, s.shard): each.name for each in reversed(team) if (s := each.standing)}
    lags = []
    for shard in (Shard(n, current[0].shard.among) for n in range(current[0].shard.among)):
        reach, waited = _reach_of(shard, current)
        reach, name = latest(reach, floor), names.get((turn, shard))
        is_running = any(each.is_running for each in current if each.shard == shard)
        is_late = waited is not None and (waited >= USUAL_LAG or not is_running)
        if name is None:
            lags += [_Lag(reach, f"shard {shard} is missing")] if are_all else []
        elif newest is None or reach is None:
            if is_late or newest is not None:
                lags.append(_Lag(None, f"shard {shard} ({name}) has not caught up"))
        elif reach < newest or is_late:
            about = f"shard {shard} ({name}) has read only as far as {iso(reach)}"
            lags.append(_Lag(reach, about if is_late or newest - reach > USUAL_LAG else None))
    return lags


def _reach_of(shard: Shard, current: Sequence[Standing]) -> tuple[int | None, int | None]:
    """The time up to which it has read its share; and for how long more has waited, if any has."""
    reaches, waits = [], []
    for source in {source for each in current for source in each.courses}:
        courses = [(each.shard, each.courses.get(source, Course())) for each in current]
        own = [course for other, course in courses if other == shard]
        reached = max((course.reached for course in own), default=0)
        vouched = (course.vouches_for(shard.number, reached) for _, course in courses)
        reaches.append(latest(*vouched, *(course.complete_to for course in own)))
        waits += [course.saw_waiting_for(shard.number, reached) for _, course in courses]
    known = [reach for reach in reaches if reach is not None]
    return min(known) if known and len(known) == len(reaches) else None, latest(*waits)


def _of_peers(teams: Iterable[Sequence[Span]]) -> list[_Lag]:
    """States that are not shards cannot say what they have left to read. One that ran beside another,
    and ends sooner than its usual wait for an event explains, is taken to lag. One that came before
    the other, as yesterday's does, is not."""
    spans = []
    for team in teams:
        ends = [(each.time.first, each.time.last, each.name) for each in team]
        if timed := [(first.time, last, name) for first, last, name in ends if first and last]:
            spans.append((min(timed)[0], *max(each[1:] for each in timed)))
    lags = []
    for first, last, name in spans:
        middle, reach = (first + last.time) // 2, last.time + USUAL_LAG + 3 * last.slack
        newest = max((end.time for begun, end, _ in spans if begun <= middle))
        if newest > reach:
            about = f"{name} ends at {iso(last.time)}, before the states beside it"
            lags.append(_Lag(last.time, about))
    return lags
