"""The client on kafka-python."""

import logging
import ssl
import threading
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from operator import attrgetter
from typing import Any

import kafka
import numpy as np
from kafka import TopicPartition, errors
from kafka.cluster import ClusterMetadata
from kafka.net.compat import KafkaNetClient
from kafka.net.manager import KafkaConnectionManager
from kafka.net.selector import NetworkSelector
from kafka.structs import OffsetAndMetadata

from ...messages import Headers, Messages, objects
from ...remote.properties import TIMEOUT, Properties
from ..address import Address
from . import base
from .base import OutOfRangeError, Polled, Result, Topic, Witness
from .pure_settings import translated

_MS = int(TIMEOUT * 1000)
_UNKNOWN_TOPIC = 3
# Its failures reach the user as our own errors.
logging.getLogger("kafka").addHandler(logging.NullHandler())


class _Connections(KafkaConnectionManager):  # type: ignore[misc]
    """The library's own drops `allow_auto_create_topics`, and never says why a connection failed."""

    def __init__(self, net: Any, on_failure: Callable[[Exception], None], **config: Any) -> None:
        super().__init__(net, **config)
        self._on_failure, self.cluster = on_failure, ClusterMetadata(**config)
        self.cluster.attach(self)

    def get_connection(self, *arguments: Any, **options: Any) -> Any:
        try:
            connection = super().get_connection(*arguments, **options)
        except errors.UnknownBrokerIdError:
            # A partition has no leader, or one that joined since this client last asked.
            self.cluster.request_update()
            raise errors.NodeNotReadyError("a partition's leader is not known") from None
        if not connection.init_future.is_done:
            connection.init_future.add_errback(self._on_failure)
        return connection


class _Client(base.Client):
    #: Why the last connection failed. A request itself only says that it timed out.
    _reported: Exception | None = None

    def _network(self, **config: Any) -> Any:
        net = NetworkSelector(**config)
        return KafkaNetClient(net, _Connections(net, self._note, **config))

    def _note(self, error: Exception) -> None:
        if not _is_refusal(self._reported):
            self._reported = error

    def _open(self, kind: Any, **fixed: Any) -> Any:
        config: dict[str, Any] = {"client_id": "streamcore", "reconnect_backoff_max_ms": 2000}
        try:
            if "max_request_size" in kind.DEFAULT_CONFIG:
                config["max_request_size"] = base.LARGEST_MESSAGE
            config |= translated(self._properties.for_client, kind.DEFAULT_CONFIG, self._tokens)
            with self._asking():
                return kind(
                    **config | fixed,
                    bootstrap_servers=self.address.servers.split(","),
                    bootstrap_timeout_ms=_MS,
                    kafka_client=self._network,
                )
        except (AssertionError, ValueError, TypeError, errors.KafkaConfigurationError) as error:
            raise self._refusal(error) from None

    def _in_time(self, request: Callable[[], Result], timeouts: int = 1) -> Result:
        """The admin client's calls, and those of a transaction, take no timeout."""
        answer: Future[Result] = Future()

        def run() -> None:
            try:
                answer.set_result(request())
            except Exception as error:
                answer.set_exception(error)

        threading.Thread(target=run, daemon=True).start()
        with self._asking():
            return answer.result(timeouts * TIMEOUT)

    @contextmanager
    def _asking(self) -> Iterator[None]:
        self._reported = None
        try:
            yield
        except (errors.OffsetOutOfRangeError, errors.LogTruncationError):
            raise OutOfRangeError from None
        except errors.KafkaConfigurationError:
            raise
        except (errors.KafkaError, OSError) as error:
            if _is_refusal(self._reported):
                raise self._failure(self._reported) from None
            # kafka-python drops a broker's refusal if it reads the end of the connection with it.
            if self._reported is not None and "sasl.mechanism" in self._properties.for_client:
                cause = f"{self._reported}. A broker also hangs up when authentication fails"
                raise self._unavailable(cause) from None
            passing = getattr(error, "retriable", False) or isinstance(
                error, errors.KafkaTimeoutError | TimeoutError
            )
            raise (self._unavailable if passing else self._failure)(
                str(error) or "no answer in time"
            ) from None


def _is_refusal(error: BaseException | None) -> bool:
    """Whether a login or a TLS handshake failed, which waiting will not mend."""
    refusals = errors.SaslAuthenticationFailedError, errors.UnsupportedSaslMechanismError
    is_cut_off = isinstance(error, ssl.SSLEOFError | ssl.SSLZeroReturnError)
    if error is None or is_cut_off:
        return False
    return isinstance(error, (*refusals, ssl.SSLError)) or _is_refusal(error.__context__)


class Consumer(_Client, base.Consumer):
    def __init__(self, address: Address, properties: Properties, group: str | None) -> None:
        super().__init__(address, properties)
        self._admin = self._open(kafka.KafkaAdminClient)
        self._consumer = self._open(
            kafka.KafkaConsumer,
            group_id=group,
            enable_auto_commit=False,
            auto_offset_reset="none",
            isolation_level="read_committed",
            fetch_max_wait_ms=100,
            metrics_enabled=False,
            max_poll_records=20_000,
            allow_auto_create_topics=False,
        )
        self._cluster_id: str | None = self._in_time(self._admin.describe_cluster)["cluster_id"]

    def describe(self) -> Topic | None:
        (topic,) = self._in_time(lambda: self._admin.describe_topics([self.address.topic]))
        if topic["error_code"] == _UNKNOWN_TOPIC:
            return None
        with self._asking():
            if topic["error_code"]:
                raise errors.for_code(topic["error_code"])(self.address.topic)
        topic_id = str(topic.get("topic_id") or "").replace("-", "")
        partitions = sorted(partition["partition_index"] for partition in topic["partitions"])
        return Topic(self._cluster_id, topic_id if topic_id.strip("0") else None, partitions)

    def topic_names(self) -> list[str]:
        return list(self._in_time(self._admin.list_topics))

    def offsets_at(self, partitions: Collection[int], time: int) -> dict[int, int]:
        # Not the consumer's calls: they pass over a partition that is new to it or has no leader.
        times = dict.fromkeys(self._places(partitions), time)

        def ask() -> dict[int, int]:
            found = self._admin.list_partition_offsets(times, "read_committed", _MS)
            return {place.partition: first.offset for place, first in found.items()}

        def is_unsettled(error: Exception) -> bool:
            return isinstance(error, errors.RetriableError)

        return self._in_time(lambda: base.once_settled(ask, is_unsettled, TIMEOUT))

    def assign(self, offsets: Mapping[int, int]) -> None:
        self._consumer.assign(places := self._places(offsets))
        self._consumer.resume(*places)
        for place in places:
            self._consumer.seek(place, offsets[place.partition])

    def poll(self, extras: bool, only_one: bool = False) -> Polled:
        with self._asking():
            runs = self._consumer.poll(200, 1 if only_one else None).values()
            places = self._consumer.assignment()
            positions = {place.partition: self._consumer.position(place, 0) for place in places}
        reached = {p: offset for p, offset in positions.items() if offset is not None}
        if not (records := [record for run in runs for record in run]):
            return Polled(None, reached, {})
        partitions, offsets, times = (
            np.fromiter(map(attrgetter(name), records), np.int64, len(records))
            for name in ("partition", "offset", "timestamp")
        )
        values = objects([record.value for record in records])
        keys = objects([record.key for record in records]) if extras else None
        headers = objects([record.headers for record in records]) if extras else None
        lasts = {run[-1].partition: _witness(run[-1]) for run in runs if run}
        return Polled(Messages(partitions, offsets, times, values, keys, headers), reached, lasts)

    def set_paused(self, partitions: Collection[int], paused: bool) -> None:
        (self._consumer.pause if paused else self._consumer.resume)(*self._places(partitions))

    def commit(self, offsets: Mapping[int, int]) -> None:
        marks = {p: OffsetAndMetadata(offsets[p.partition], "", -1) for p in self._places(offsets)}
        with self._asking():
            self._consumer.commit(marks, _MS)

    def committed(self, partitions: Collection[int]) -> dict[int, tuple[int, str]]:
        with self._asking():
            found = {
                p: self._consumer.committed(p, True, 6 * _MS) for p in self._places(partitions)
            }
        return {p.partition: (at.offset, at.metadata or "") for p, at in found.items() if at}

    def close(self) -> None:
        with suppress(errors.KafkaError, OSError):
            self._consumer.close(autocommit=False, timeout_ms=1000)
            self._admin.close()

    def _places(self, partitions: Collection[int]) -> list[TopicPartition]:
        return [TopicPartition(self.address.topic, partition) for partition in partitions]


def _witness(record: Any) -> Witness:
    return Witness(record.offset, -1 if record.leader_epoch is None else record.leader_epoch)


class Producer(_Client, base.Producer):
    def __init__(self, address: Address, properties: Properties, group: str | None) -> None:
        super().__init__(address, properties, group)
        named = {"transactional_id": self._transactional_id} if group else {}
        self._producer = self._open(
            kafka.KafkaProducer, linger_ms=20, batch_size=256_000, max_block_ms=2 * _MS, **named
        )
        self._errors: list[Exception] = []
        self._unflushed = 0
        with self._asking():
            self.partitions = len(self._producer.partitions_for(address.topic))
            if group is not None:
                self._in_time(self._producer.init_transactions, 6)

    def begin(self) -> None:
        if self._group is not None and not self.is_in_transaction:
            with self._asking():
                self._producer.begin_transaction()
            self.is_in_transaction = True

    def commit(self, offsets: Mapping[tuple[str, int], tuple[int, str]]) -> None:
        marks = {TopicPartition(*at): OffsetAndMetadata(*mark, -1) for at, mark in offsets.items()}
        self._flush()
        with self._asking():
            self._in_time(lambda: self._producer.send_offsets_to_transaction(marks, self._group), 6)
            self._in_time(self._producer.commit_transaction, 6)
        self.is_in_transaction = False

    def send(
        self,
        value: bytes | None,
        key: bytes | None,
        time: int | None,
        partition: int | None,
        headers: Headers,
    ) -> None:
        with self._asking():
            # This client sends no null value without a key, and no null header.
            key = b"" if value is None and key is None else key
            pairs = [(name, data or b"") for name, data in headers or ()]
            self._producer.send(self.address.topic, value, key, pairs, partition, time).add_errback(
                self._errors.append
            )
        self._unflushed += 1
        if self._unflushed >= 50_000 or self._errors:  # Its own buffer has no limit.
            self._flush()

    def finish(self) -> None:
        if self.is_in_transaction:
            with self._asking():
                self._in_time(self._producer.abort_transaction)
        else:
            self._flush()
        self._producer.close(TIMEOUT)

    def _flush(self) -> None:
        with self._asking():
            self._producer.flush(60)
        self._unflushed = 0
        if self._errors:
            raise self._failure(self._errors[0])
