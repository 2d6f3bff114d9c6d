"""A folder of states as one state. Only those that have changed are read again."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from ..errors import DataError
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
    member: Member
    span: Span


class FolderReader:
    def __init__(self, folder: StateFolder, metric: Metric | None, threads: int | None) -> None:
        self._folder, self._metric, self._threads = folder, metric, threads
        self._reading = threading.Lock()
        self._portions: dict[str, _Portion] = {}
        #: The union of each run of names that was last united, with the states that it was made of.
        self._unions: dict[tuple[str, ...], tuple[State, State, State]] = {}

    def read(self, versions: dict[str, Version]) -> State:
        """`versions` are those of the folder's states, in order."""
        with self._reading:
            return self._read(versions)

    def _read(self, versions: dict[str, Version]) -> State:
        self._recall(versions)
        names, earlier = list(versions), None
        for name, version in versions.items():
            if (known := self._portions.get(name)) is None or known.version != version:
                # What the others hold is needed only roughly, so their older versions will do.
                if known is None or earlier is None:
                    with suppress(
                        DataError
                    ):  # If their new versions disagree too, that is told below.
                        earlier = self._united(names)
                state = self._folder.load(name, self._metric, self._threads)
                others = (
                    0 if earlier is None else earlier.count - (known.state.count if known else 0)
                )
                self._thin(name, version, state, max(0, others) + state.count, earlier)
        whole = self._united(names)
        assert whole is not None
        for name in self._needed(names):
            version, state, *_ = self._portions[name]
            if state.stream and is_too_large(state.stream, state.count / max(1, whole.count)):
                self._thin(name, version, state, whole.count, whole)
        return self._finished(names)

    def _recall(self, versions: dict[str, Version]) -> None:
        kept = self._folder.kept_portions()
        if (self._portions.keys() | kept.keys()) - versions.keys():
            # The rest would have too small a share of the sample.
            self._portions, self._unions, kept = {}, {}, {}
            self._folder.forget_portions()
        for name, version in kept.items():
            is_wanted = (
                name not in self._portions
                or self._portions[name].version != version == versions[name]
            )
            if is_wanted and (
                state := self._folder.portion(name, version, self._metric, self._threads)
            ):
                self._hold(name, version, state)

    def _thin(
        self, name: str, version: Version, state: State, total: int, whole: State | None
    ) -> None:
        if state.stream is not None:
            share = state.count / max(1, total)
            state = replace(
                state, stream=portion_of(state.stream, share, whole.stream if whole else None)
            )
        self._folder.keep_portion(name, version, state)
        self._hold(name, version, state)

    def _hold(self, name: str, version: Version, state: State) -> None:
        member = Member.of(self._folder.path_of(name), state)
        self._portions[name] = _Portion(version, state, member, Span.of(name, state))

    def _needed(self, names: Sequence[str]) -> list[str]:
        """Not a copy of another, an older version of one, or a merge of the others."""
        known = [name for name in names if name in self._portions]
        return [known[at] for at in needed_among([self._portions[name].member for name in known])]

    def _united(self, names: Sequence[str], needed: set[str] | None = None) -> State | None:
        """By halves, so that one state's change costs few unions."""
        needed = set(self._needed(names)) if needed is None else needed
        if len(names) == 1:
            return self._portions[names[0]].state if names[0] in needed else None
        halves = names[: len(names) // 2], names[len(names) // 2 :]
        first, second = (self._united(half, needed) for half in halves)
        if first is None or second is None:
            return first or second
        known = self._unions.get(key := tuple(names))
        if known is None or known[0] is not first or known[1] is not second:
            try:
                known = self._unions[key] = first, second, pooled(first, second, side_by_side)
            except DataError as error:
                which = (next(filter(needed.__contains__, half)) for half in halves)
                raise DataError(
                    f"{' and '.join(map(self._folder.path_of, which))}: {error}"
                ) from None
        return known[2]

    def _finished(self, names: Sequence[str]) -> State:
        needed = [self._portions[name] for name in self._needed(names)]
        require_apart([portion.member for portion in needed])
        state = self._united(names)
        assert state is not None
        known = set(names)
        self._unions = {key: union for key, union in self._unions.items() if known.issuperset(key)}
        shares = {origin: s for portion in needed for origin, s in portion.member.shares.items()}
        lineage = Lineage().plus(shares, all(p.member.lineage.is_complete for p in needed))
        # A shard's older copy may still vouch for another, but no other state's says anything.
        spans = [portion.span for portion in needed]
        spans += [
            p.span for p in self._portions.values() if p.span.standing and p.span not in spans
        ]
        return replace(as_merged(state, lineage, spans, are_all=True), positions={})
