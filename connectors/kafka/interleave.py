"""Merging partitions by time stamp, so that a bounded read has one order however it is fetched."""

from collections.abc import Collection

import numpy as np

from ..arrays import Integers
from ..bounds import ENDLESS
from ..messages import Messages

# A partition that has more than its share of these bytes waiting for the others is paused.
_MOST_WAITING = 48 * 1024 * 1024
_MESSAGE_OVERHEAD = 100


class Interleaver:
    """Always releases the earliest of the partitions' next messages, the lowest partition in a tie.

    That rule has no memory, so a read that resumes from any offsets goes on in the same order. It
    equals sorting by each partition's running maximum of time, which is what is done here.
    """

    def __init__(self) -> None:
        self._waiting: dict[int, list[tuple[Messages, Integers]]] = {}
        self._latest: dict[int, int] = {}
        #: The mean bytes of each partition's waiting messages.
        self._sizes: dict[int, float] = {}

    def add(self, partition: int, messages: Messages) -> None:
        keys = np.maximum.accumulate(np.maximum(messages.times, self._latest.get(partition, -1)))
        self._latest[partition] = int(keys[-1])
        size = sum(map(len, filter(None, messages.values))) + _MESSAGE_OVERHEAD * len(messages)
        size_before = self._bytes_waiting(partition)
        self._waiting.setdefault(partition, []).append((messages, keys))
        self._sizes[partition] = (size_before + size) / self._count_waiting(partition)

    def first_waiting(self, partition: int) -> int | None:
        runs = self._waiting.get(partition)
        return int(runs[0][0].offsets[0]) if runs else None

    def crowded(self) -> set[int]:
        share = _MOST_WAITING / max(1, len(self._waiting))
        return {p for p in self._waiting if self._bytes_waiting(p) > share}

    def release(self, unfinished: Collection[int]) -> Messages | None:
        """The messages that nothing still to come from the `unfinished` partitions can precede."""
        limit, tie = min(((self._latest.get(p, -2), p) for p in unfinished), default=(ENDLESS, 0))
        parts = []
        for partition, runs in sorted(self._waiting.items()):
            while runs and (
                count := int(
                    np.searchsorted(runs[0][1], limit, "right" if partition <= tie else "left")
                )
            ):
                messages, keys = runs.pop(0)
                parts.append((messages.take(slice(count)), keys[:count]))
                if count < len(keys):
                    runs.insert(0, (messages.take(slice(count, None)), keys[count:]))
        if not parts:
            return None
        order = np.argsort(np.concatenate([keys for _, keys in parts]), kind="stable")
        return Messages.concat([messages for messages, _ in parts]).take(order)

    def _count_waiting(self, partition: int) -> int:
        return sum(len(keys) for _, keys in self._waiting.get(partition, ()))

    def _bytes_waiting(self, partition: int) -> float:
        return self._sizes.get(partition, 0) * self._count_waiting(partition)
