"""Whether a partition's log is still the one that was read.

A log that is cut back and written again has the same offsets, but its new messages carry a later
leader epoch. The epochs are read from the messages, which works alike under both clients.
"""

from collections.abc import Mapping

from ..remote.properties import TIMEOUT
from .assignment import Assignment
from .clients.base import Consumer, Witness

# Transaction markers take offsets too, so the last message may be a few before the end.
_STEPS_BACK = (1, 2, 8)


class History:
    """`firsts` and `ends` are the extent of each log. Asking changes the consumer's assignment."""

    def __init__(
        self, consumer: Consumer, firsts: Mapping[int, int], ends: Mapping[int, int]
    ) -> None:
        self._consumer, self._firsts, self._ends = consumer, firsts, ends

    def witnesses(self, offsets: Mapping[int, int]) -> dict[int, Witness]:
        """For each partition that has one, a message from just before its offset."""
        found: dict[int, Witness] = {}
        for back in _STEPS_BACK:
            asked = {p: offset - back for p, offset in offsets.items() if p not in found}
            found |= self._next({p: at for p, at in asked.items() if at >= self._firsts[p]})
        return {partition: each for partition, each in found.items() if each.epoch >= 0}

    def divergences(
        self, offsets: Mapping[int, int], witnesses: Mapping[int, Witness]
    ) -> dict[int, int]:
        """Where each log stops being the witnessed one, if that is before its offset."""
        witnesses = {p: witness for p, witness in witnesses.items() if p in offsets}
        present = self._next({p: max(w.offset, self._firsts[p]) for p, w in witnesses.items()})
        found = {}
        for partition, witness in witnesses.items():
            first, stop = self._firsts[partition], min(offsets[partition], self._ends[partition])
            now = present.get(partition)
            # A witness that compaction or retention removed says nothing against the log.
            is_doubted = witness.offset >= self._ends[partition] or (
                now is not None and now.offset <= witness.offset and now != witness
            )
            start = first if is_doubted else max(first, witness.offset + 1)
            offset = self._first_after(partition, witness.epoch, start, stop)
            if is_doubted:
                offset = min(offset, witness.offset)
            if offset < offsets[partition]:
                found[partition] = offset
        return found

    def _first_after(self, partition: int, epoch: int, start: int, stop: int) -> int:
        """The first offset with a later epoch, or `stop`. Epochs only rise along a log."""
        found = stop
        while start < stop:
            middle = (start + stop) // 2
            message = self._next({partition: middle}).get(partition)
            if message is not None and message.epoch <= epoch:
                start = message.offset + 1
            else:
                stop, found = middle, found if message is None else min(found, message.offset)
        return found

    def _next(self, offsets: Mapping[int, int]) -> dict[int, Witness]:
        """The first message at or after each offset, where there is one."""
        asked = {p: offset for p, offset in offsets.items() if offset < self._ends[p]}
        if not asked:
            return {}
        assignment = Assignment(self._consumer, asked, patience=(TIMEOUT, 6 * TIMEOUT))
        waiting, found = set(asked), dict[int, Witness]()
        while waiting:
            polled = self._consumer.poll(False, only_one=True)
            found |= {p: first for p, first in polled.lasts.items() if p in waiting}
            ended = {p for p in waiting if polled.reached.get(p, -1) >= self._ends[p]}
            waiting -= found.keys() | ended
            assignment.renew_if_stalled(polled, waiting)
            assignment.pause_only(asked.keys() - waiting)
        return found
