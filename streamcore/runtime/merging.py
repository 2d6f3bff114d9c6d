"""Merging states so that each event counts once, or refusing with the overlap named."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import msgspec

from ..errors import DataError
from ..records.exclusion import exclude_each_other
from ..state.lag import Span, as_merged
from ..state.lineage import Extent, Extents, Lineage, Share
from ..state.pooling import pooled
from ..state.shards import WHOLE, Stint
from ..state.state import State
from .contracts import ReadOptions
from .plugins import extents_reader


class Member(NamedTuple):
    """What a merge must know of a state before it takes any of its events."""

    name: str
    lineage: Lineage
    #: Its own share, with what that has read.
    own: Share | None

    @classmethod
    def of(cls, name: str, state: State) -> "Member":
        if (own := state.lineage.own) is not None:
            extents = tuple(
                e
                for s in stints_of(state)
                for name in s.positions
                for e in _extents(state, name, s)
            )
            own = own._replace(name=name, where=state.schema.where, extents=extents)
        return cls(name, state.lineage, own)

    @property
    def shares(self) -> dict[str, Share]:
        return {**self.lineage.merged, **({self.own.origin: self.own} if self.own else {})}


def merged(states: Sequence[tuple[str, State]], are_all: bool = False) -> tuple[State, list[str]]:
    """The events of these named states under the first one's options, and the names of those that
    were left out because the others hold all of their events. `are_all` is as for `shortfall_of`."""
    (first_name, first), members = states[0], [Member.of(*each) for each in states]
    needed = needed_among(members)
    require_apart([members[index] for index in needed])
    # The first that is needed keeps its positions and its drafts, and so can go on reading.
    heir = states[needed[0]][1]
    heir = heir if heir.stream else heir.whole
    state, lineage = heir, heir.lineage
    if needed[0]:
        state = replace(first.emptied(), positions=heir.positions, reading=heir.reading)
        state = replace(state, drafts=heir.drafts)
    for index in filter(None, needed):
        name, other = states[index]
        try:
            state = pooled(state, heir if index == needed[0] else other.whole)
        except DataError as error:
            raise DataError(f"{first_name} and {name}: {error}") from error
    lineage, others = replace(lineage, tip={}), needed[1:]
    if heir.standing is not None:  # A shard's positions mean nothing without the other shards.
        state, lineage, others = replace(state.whole, standing=heir.standing), Lineage(), needed
    for member in (members[index] for index in others):
        lineage = lineage.plus(member.shares, member.lineage.is_complete)
    left_out = [member.name for index, member in enumerate(members) if index not in needed]
    spans = [Span.of(*states[index]) for index in needed]
    return as_merged(state, lineage, spans, are_all), left_out


def require_unread(state: State, source: str) -> None:
    """Refuse a position that takes in events which a merge has brought already."""
    if not (held := state.lineage.merged_extents):
        return
    for extent in _extents(state, source, stints_of(state)[-1]):
        for other, share in held.overlapping(extent):
            if not _are_exclusive(state.schema.where, share.where):
                raise DataError(
                    f"{extent.name} is in this state already, from {share.name}, which was merged "
                    f"into it{_also_called(extent, other)}. Ingest into {share.name}, and merge again"
                )


def stints_of(state: State) -> tuple[Stint, ...]:
    """Its present one is last."""
    read = dict(state.lineage.starts), dict(state.positions)
    if (standing := state.standing) is None:
        return (Stint(0, WHOLE, *read),)
    return *standing.stints, Stint(standing.turn, standing.shard, *read)


def _extents(state: State, source: str, stint: Stint) -> Iterator[Extent]:
    if (read := extents_reader(source.partition(":")[0])) is not None:
        shard = str(stint.shard) if stint.turn else None
        options = msgspec.convert({**state.reading, "shard": shard}, ReadOptions)
        yield from read(source, stint.starts.get(source), stint.positions[source], options)


def needed_among(members: Sequence[Member]) -> list[int]:
    """The places of the members that have events of their own. An earlier merge gives way to its parts."""
    shares = [member.shares for member in members]
    holders: defaultdict[str, set[int]] = defaultdict(set)
    for index, own in enumerate(shares):
        for origin in own:
            holders[origin].add(index)
    needed = set(range(len(members)))
    for index in sorted(needed, key=lambda at: (-len(shares[at]), -at)):
        is_held = (
            any(share.is_within(shares[at][origin]) for at in holders[origin] & needed - {index})
            for origin, share in shares[index].items()
        )
        if shares[index] and members[index].lineage.is_complete and all(is_held):
            needed.remove(index)
    return sorted(needed)


def require_apart(members: Sequence[Member]) -> None:
    holders: dict[str, tuple[str, Share]] = {}
    read = Extents()
    for member in members:
        for share in (shares := member.shares).values():
            if share.origin in holders:
                name, earlier = holders[share.origin]
                raise _overlap(name, member.name, _in_common(earlier, share))
            for extent in share.extents:
                for other, reader in read.overlapping(extent):
                    if not _are_exclusive(share.where, reader.where):
                        what = f"events of {extent.name}{_also_called(extent, other)}"
                        raise _overlap(holders[reader.origin][0], member.name, what)
        for share in shares.values():
            holders[share.origin] = member.name, share
            read.add(share)


def _in_common(first: Share, second: Share) -> str:
    totals = {run.token: run.total for run in first.runs}
    common = [min(run.total, totals[run.token]) for run in second.runs if run.token in totals]
    count = f"{max(common):,} events" if common else "the first events"
    if first.is_within(second) or second.is_within(first):
        return f"{count} of {(second if first.is_within(second) else first).name}"
    return f"{count} of a summary from which each went on in its own way"


def _overlap(first: str, second: str, what: str) -> DataError:
    return DataError(
        f"{first} and {second} both hold {what}, which a merge would count twice. Merge only "
        "summaries that have no events in common"
    )


def _also_called(extent: Extent, other: Extent) -> str:
    return "" if extent.name == other.name else f" (read there as {other.name})"


@cache
def _are_exclusive(first: str | None, second: str | None) -> bool:
    return first is not None and second is not None and exclude_each_other(first, second)
