"""The partitions that a client is reading. It can lose its place, and is then told it again."""

import time
from collections.abc import Collection, Iterable

from streamcore.toolkit import UnavailableError

from .clients.base import Consumer, Polled


class Assignment:
    """The caller moves `offsets` on as it reads.

    `patience` has the seconds of silence that make each stall in turn. They should grow, since a
    stall may only be a slow link. After the last one the broker counts as unavailable.
    """

    def __init__(
        self, consumer: Consumer, offsets: dict[int, int], patience: Iterable[float]
    ) -> None:
        self._consumer, self._offsets, self._patience = consumer, offsets, iter(patience)
        self.renew()
        self._heard_at, self._longest_silence = time.monotonic(), next(self._patience)

    def renew(self) -> None:
        """Tell the client its place. That also ends every pause."""
        self._consumer.assign(self._offsets)
        self.paused: set[int] = set()

    def pause_only(self, partitions: set[int]) -> None:
        self._consumer.set_paused(partitions - self.paused, True)
        self._consumer.set_paused(self.paused - partitions, False)
        self.paused = partitions

    def renew_if_stalled(self, polled: Polled, awaited: Collection[int]) -> bool:
        """Call after each poll, with the partitions that are known to have more to give."""
        if polled.messages is not None or not awaited:
            self._heard_at = time.monotonic()
        if time.monotonic() - self._heard_at <= self._longest_silence:
            return False
        if (longer := next(self._patience, None)) is None:
            topic = self._consumer.address.topic
            raise UnavailableError(f"{topic} partition {min(awaited)} does not answer")
        self.renew()
        self._heard_at, self._longest_silence = time.monotonic(), longer
        return True
