"""Merging partitions by time stamp, so that a bounded read has one order however it is fetched."""

from collections.abc import Collection

import numpy as np

from streamcore._types import Integers

from .messages import Messages

# A partition that is this far ahead of the others is paused.
_MOST_WAITING = 200_000


class Interleaver:
    """Always releases the earliest of the partitions' next messages, the lowest partition in a tie.

    That rule has no memory, so a read that resumes from any offsets goes on in the same order. It
    equals sorting by each partition's running maximum of time, which is what is done here.
    """

    def __init__(self) -> None:
        self._waiting: dict[int, list[tuple[Messages, Integers]]] = {}
        self._latest: dict[int, int] = {}

    def add(self, partition: int, messages: Messages) -> None:
        keys = np.maximum.accumulate(np.maximum(messages.times, self._latest.get(partition, -1)))
        self._latest[partition] = int(keys[-1])
        self._waiting.setdefault(partition, []).append((messages, keys))

    def first_waiting(self, partition: int) -> int | None:
        runs = self._waiting.get(partition)
        return int(runs[0][0].offsets[0]) if runs else None

    def crowded(self) -> set[int]:
        sizes = {p: sum(len(keys) for _, keys in runs) for p, runs in self._waiting.items()}
        return {
            partition for partition, size in sizes.items() if size > _MOST_WAITING // len(sizes)
        }

    def release(self, unfinished: Collection[int]) -> Messages | None:
        """The messages that nothing still to come from the `unfinished` partitions can precede."""
        limit, tie = min(((self._latest.get(p, -2), p) for p in unfinished), default=(2**62, 0))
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
