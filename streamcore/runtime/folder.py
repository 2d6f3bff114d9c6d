"""A folder of states as one state. Only those that have changed are read again."""

import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from ..errors import DataError
from ..logs.pattern_counts import Limits
from ..sketch.portion import is_too_large, portion_of, side_by_side
from ..spaces.metrics import Metric
from ..state.lag import Span, as_merged
from ..state.lineage import Lineage
from ..state.pooling import pooled
from ..state.state import State
from ..store.files import Version
from ..store.state_folder import StateFolder
from .merging import Member, needed_among, require_apart


class _Portion(NamedTuple):
    """One state, thinned to its share of the folder's sample."""

    version: Version
    state: State
    #: Without a log's patterns, which are slow to unite and say nothing of shares.
    plain: State
    member: Member
    span: Span


class _Unions:
    """Unites states by halves and remembers the halves, so that one state's change costs few unions."""

    def __init__(self, path_of: Callable[[str], str]) -> None:
        self._path_of = path_of
        #: For each run of names: its halves' unions, and its own.
        self._known: dict[tuple[str, ...], tuple[State, State, State]] = {}

    def of(self, names: tuple[str, ...], states: Mapping[str, State]) -> State | None:
        """A name with no state only holds its place."""
        if len(names) == 1:
            return states.get(names[0])
        halves = names[: len(names) // 2], names[len(names) // 2 :]
        first, second = (self.of(half, states) for half in halves)
        if first is None or second is None:
            return first or second
        known = self._known.get(names)
        if known is None or known[0] is not first or known[1] is not second:
            try:
                known = self._known[names] = first, second, pooled(first, second, side_by_side)
            except DataError as error:
                one, other = (next(name for name in half if name in states) for half in halves)
                raise DataError(
                    f"{self._path_of(one)} and {self._path_of(other)}: {error}"
                ) from None
        return known[2]


class FolderReader:
    def __init__(self, folder: StateFolder, metric: Metric | None, threads: int | None) -> None:
        self._folder, self._metric, self._threads = folder, metric, threads
        self._reading = threading.Lock()
        self._portions: dict[str, _Portion] = {}
        self._set_names(())

    def read(self, versions: dict[str, Version]) -> State:
        """`versions` are those of the folder's states, in order."""
        with self._reading:
            if tuple(versions) != self._names:
                self._set_names(tuple(versions))
            self._recall(versions)
            self._read_changed(versions)
            whole = self._plain_union()
            assert whole is not None
            for name, (version, state, *_) in self._needed().items():
                if state.stream and is_too_large(state.stream, state.count / max(1, whole.count)):
                    self._thin(name, version, state, whole.count, whole)
            return self._as_one()

    def _set_names(self, names: tuple[str, ...]) -> None:
        self._names = names
        self._plain_unions, self._log_unions = (_Unions(self._folder.path_of) for _ in range(2))

    def _recall(self, versions: dict[str, Version]) -> None:
        """Take up the portions that other readers have kept."""
        kept = self._folder.kept_portions()
        if (self._portions.keys() | kept.keys()) - versions.keys():
            # The rest would have too small a share of the sample.
            self._portions, kept = {}, {}
            self._folder.forget_portions()
        for name, version in kept.items():
            held = self._portions.get(name)
            if held is None or held.version != version == versions[name]:
                state = self._folder.portion(name, version, self._metric, self._threads)
                if state is not None:
                    self._hold(name, version, state)

    def _read_changed(self, versions: dict[str, Version]) -> None:
        """What the others hold is needed only roughly, so their older versions will do."""
        earlier = None
        for name, version in versions.items():
            if (held := self._portions.get(name)) is not None and held.version == version:
                continue
            if held is None or earlier is None:
                with suppress(DataError):  # If the new versions disagree too, that is told later.
                    earlier = self._plain_union()
            state = self._folder.load(name, self._metric, self._threads)
            others = (earlier.count if earlier else 0) - (held.state.count if held else 0)
            self._thin(name, version, state, max(0, others) + state.count, earlier)

    def _thin(
        self, name: str, version: Version, state: State, total: int, whole: State | None
    ) -> None:
        if (stream := state.stream) is not None:
            share = state.count / max(1, total)
            if state.has_patterns:
                counted = state.pattern_counts().under(Limits.of(stream))
                state = replace(state, patterns=counted.portion(share))
            state = replace(
                state, stream=portion_of(stream, share, whole.stream if whole else None)
            )
        self._folder.keep_portion(name, version, state)
        self._hold(name, version, state)

    def _hold(self, name: str, version: Version, state: State) -> None:
        plain = (
            replace(state, patterns=None, counts_patterns=False) if state.has_patterns else state
        )
        member = Member.of(self._folder.path_of(name), state)
        self._portions[name] = _Portion(version, state, plain, member, Span.of(name, state))

    def _needed(self) -> dict[str, _Portion]:
        """Not a copy of another, an older version of one, or a merge of the others."""
        held = [(name, self._portions[name]) for name in self._names if name in self._portions]
        return dict(held[at] for at in needed_among([portion.member for _, portion in held]))

    def _plain_union(self) -> State | None:
        return self._plain_unions.of(self._names, {n: p.plain for n, p in self._needed().items()})

    def _as_one(self) -> State:
        needed = self._needed()
        members = [portion.member for portion in needed.values()]
        require_apart(members)
        states = {name: portion.state for name, portion in needed.items()}
        is_log = any(state.has_patterns for state in states.values())
        state = (self._log_unions if is_log else self._plain_unions).of(self._names, states)
        assert state is not None
        shares = {origin: share for member in members for origin, share in member.shares.items()}
        lineage = Lineage().plus(shares, all(member.lineage.is_complete for member in members))
        # A shard's older copy may still vouch for another, but no other state's says anything.
        spans = [portion.span for portion in needed.values()]
        spans += [p.span for n, p in self._portions.items() if p.span.standing and n not in needed]
        return replace(as_merged(state, lineage, spans, are_all=True), positions={})
