"""The little that streamcore needs from a Kafka client, so that either library can serve."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple, TypeVar

from streamcore import SourceError, UsageError
from streamcore.toolkit import UnavailableError

from ...bounds import EARLIEST, LATEST
from ...messages import Headers, Messages
from ...remote.oauth import Tokens
from ...remote.properties import Properties
from ..address import Address

Result = TypeVar("Result")

#: For a producer, unless its properties say otherwise. The broker has a limit of its own.
LARGEST_MESSAGE = 64 * 1024 * 1024
_BACKOFF = 0.1


class OutOfRangeError(SourceError):
    """A partition no longer has the offset that was asked for."""


class Topic(NamedTuple):
    cluster_id: str | None
    #: None from a broker too old to have them.
    topic_id: str | None
    partitions: list[int]


class Witness(NamedTuple):
    """A message's offset, and the leader epoch in which it was written: -1 if that is not told."""

    offset: int
    epoch: int


class Polled(NamedTuple):
    messages: Messages | None
    #: How far some partitions are now known to have been read. That can be past the last message,
    #: since transaction markers and compaction leave gaps.
    reached: dict[int, int]
    #: Each partition's last message among these.
    lasts: dict[int, Witness]


def once_settled(
    ask: Callable[[], Result], is_unsettled: Callable[[Exception], bool], patience: float
) -> Result:
    """Neither library waits for a leader or a coordinator that is starting or moving."""
    deadline = time.monotonic() + patience
    while True:
        try:
            return ask()
        except Exception as error:
            if not is_unsettled(error) or time.monotonic() + 2 * _BACKOFF >= deadline:
                raise
        time.sleep(_BACKOFF)


class Client:
    def __init__(self, address: Address, properties: Properties) -> None:
        self.address, self._properties = address, properties
        self._tokens = Tokens.for_broker(properties.values)
        if self._tokens is not None and "sasl.oauthbearer.client.secret" in properties.values:
            self._tokens.token()  # Either library would report a refusal only as a timeout.

    def _unavailable(self, cause: object) -> UnavailableError:
        return UnavailableError(
            f"cannot reach Kafka at {self.address.servers}: {self._properties.scrub(cause)}"
        )

    def _failure(self, cause: object) -> SourceError:
        where = f"kafka://{self.address.servers}/{self.address.topic}"
        return SourceError(f"{where}: {self._properties.scrub(cause)}")

    def _refusal(self, cause: object) -> UsageError:
        return UsageError(
            f"the Kafka client refuses --kafka-config: {self._properties.scrub(cause)}"
        )


class Consumer(Client, ABC):
    """Reads committed records of one topic, and never moves an offset by itself."""

    @abstractmethod
    def describe(self) -> Topic | None:
        """None if there is no such topic. Asking does not create it."""

    @abstractmethod
    def topic_names(self) -> list[str]: ...

    @abstractmethod
    def offsets_at(self, partitions: Collection[int], time: int) -> dict[int, int]:
        """The first offsets at or after a time in ms, `EARLIEST` or `LATEST`. -1 if there is none."""

    def log_ends(self, partitions: Collection[int]) -> tuple[dict[int, int], dict[int, int]]:
        """Where each partition's log starts, and where it ends."""
        return self.offsets_at(partitions, EARLIEST), self.offsets_at(partitions, LATEST)

    @abstractmethod
    def assign(self, offsets: Mapping[int, int]) -> None:
        """Read exactly these partitions, from these offsets."""

    @abstractmethod
    def poll(self, extras: bool, only_one: bool = False) -> Polled:
        """Some messages. Keys and headers come only with `extras`."""

    @abstractmethod
    def set_paused(self, partitions: Collection[int], paused: bool) -> None: ...

    @abstractmethod
    def commit(self, offsets: Mapping[int, int]) -> None: ...

    @abstractmethod
    def committed(self, partitions: Collection[int]) -> dict[int, tuple[int, str]]:
        """The group's offsets, each with its note, once no transaction is about to change them."""

    @abstractmethod
    def close(self) -> None: ...


class Producer(Client, ABC):
    """With a `group` it sends in transactions, and first ends any that its like left open."""

    #: How many the topic has.
    partitions: int

    def __init__(self, address: Address, properties: Properties, group: str | None) -> None:
        super().__init__(address, properties)
        self._group, self.is_in_transaction = group, False
        self._transactional_id = group and f"streamcore-{group}"

    @abstractmethod
    def begin(self) -> None:
        """Open a transaction, if there is a group and none is open."""

    @abstractmethod
    def commit(self, offsets: Mapping[tuple[str, int], tuple[int, str]]) -> None:
        """End the transaction, with each topic and partition's offset and note."""

    @abstractmethod
    def send(
        self,
        value: bytes | None,
        key: bytes | None,
        time: int | None,
        partition: int | None,
        headers: Headers,
    ) -> None: ...

    def send_plain(self, values: Sequence[bytes | None], keys: Sequence[bytes | None]) -> None:
        """Messages with no time, partition or headers of their own."""
        for value, key in zip(values, keys, strict=True):
            self.send(value, key, None, None, None)

    @abstractmethod
    def finish(self) -> None:
        """Wait until the broker has everything, or raise. An open transaction is undone."""
