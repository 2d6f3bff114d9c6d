"""A topic under `--shard`: partition P is shard P mod N's."""

import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence

from streamcore.runtime import Look, Predecessor, Shard
from streamcore.toolkit import UnavailableError

from .position import Position, as_position

_LOOK_EVERY, _MOST_AWAITED = 1.0, 4096
# A look that fails takes seconds, and another shard's partition may be the cause.
_REST_AFTER_FAILURE = 20.0


def is_own(partition: int, shard: Shard) -> bool:
    return partition % shard.among == shard.number


def inherited(earlier: Sequence[Predecessor], beginning: Position) -> Position:
    """Each of the beginning's partitions, from where its last reader stopped."""
    positions = [as_position(each.position) for each in earlier]
    # One that its earlier shard never knew is new, and is read whole whatever `--start` says.
    offsets = {
        partition: offset
        for partition, offset in beginning.offsets.items()
        if not any(is_own(partition, each.shard) for each in earlier)
    }
    epochs, last = {}, positions[-1]
    for position in (each for each in positions if each.topic_id == last.topic_id):
        for partition in position.offsets.keys() & beginning.offsets.keys():
            offsets[partition] = position.offsets[partition]
            epochs[partition] = position.epochs.get(partition)
    witnesses = {partition: each for partition, each in epochs.items() if each is not None}
    return Position(last.cluster_id, last.topic_id, offsets, witnesses)


class ShareEnds:
    """Looks at where all the topic's partitions end, and knows when this shard has got that far."""

    def __init__(self, shard: Shard, ends_now: Callable[[], dict[int, int]], follows: bool) -> None:
        self._shard, self._ends_now, self._follows = shard, ends_now, follows
        self._ends: tuple[int, ...] | None = None
        self._reached: int | None = None
        #: This shard's own ends at each look that it has yet to reach.
        self._awaited: deque[dict[int, int]] = deque()
        self._looked_at, self._has_read_since = 0.0, False
        self._rests_until = 0.0

    def after(self, offsets: Mapping[int, int], has_read: bool) -> Look | None:
        """A follower's look must come after the messages that it is to vouch for. Whatever a
        bounded read takes was there at its first look."""
        is_due = time.monotonic() - self._looked_at >= _LOOK_EVERY
        is_due |= self._has_read_since and not has_read
        self._has_read_since |= has_read
        if self._follows and (not is_due or time.monotonic() < self._rests_until):
            return None
        if self._follows or self._ends is None:
            self._ends, self._looked_at, self._has_read_since = None, time.monotonic(), False
            try:
                self._look()
            except UnavailableError:
                self._rests_until = time.monotonic() + _REST_AFTER_FAILURE
        while self._awaited and all(
            offsets.get(p, 0) >= end for p, end in self._awaited[0].items()
        ):
            self._reached = sum(self._awaited.popleft().values())
        return None if self._ends is None else Look(self._ends, self._reached)

    def _look(self) -> None:
        ends, sums = self._ends_now(), [0] * self._shard.among
        for partition, end in ends.items():
            sums[partition % len(sums)] += end
        self._ends = tuple(sums)
        if len(self._awaited) < _MOST_AWAITED:
            self._awaited.append({p: end for p, end in ends.items() if is_own(p, self._shard)})
