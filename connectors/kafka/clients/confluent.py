"""The client on confluent-kafka, which is several times faster."""

import logging
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from operator import itemgetter
from typing import Any

import confluent_kafka
import numpy as np
from confluent_kafka import KafkaError, KafkaException, Message, TopicCollection, TopicPartition
from confluent_kafka.admin import AdminClient

from ...arrays import Array
from ...bounds import LATEST
from ...messages import Headers, Messages
from ...remote.properties import TIMEOUT, Properties
from ..address import Address
from . import base
from .base import OutOfRangeError, Polled, Topic, Witness

_OUT_OF_RANGE = (
    KafkaError._AUTO_OFFSET_RESET,
    KafkaError.OFFSET_OUT_OF_RANGE,
    KafkaError._LOG_TRUNCATION,
)
_REFUSED = (KafkaError._AUTHENTICATION, KafkaError._SSL, KafkaError.TOPIC_AUTHORIZATION_FAILED)
# A request was cut short because its broker left the cluster's list. Older clients have no name for it.
_BROKER_LEFT = -137
_NO_LEADER = (KafkaError._UNKNOWN_PARTITION, KafkaError.UNKNOWN_TOPIC_OR_PART, KafkaError.LEADER_NOT_AVAILABLE,
              KafkaError.NOT_LEADER_FOR_PARTITION, KafkaError.OFFSET_NOT_AVAILABLE,
              KafkaError.FENCED_LEADER_EPOCH, KafkaError.UNKNOWN_LEADER_EPOCH)  # fmt: skip
_PASSING = (KafkaError._TRANSPORT, KafkaError._TIMED_OUT, KafkaError._ALL_BROKERS_DOWN, KafkaError._RESOLVE,
            KafkaError._UNKNOWN_TOPIC, KafkaError.UNKNOWN_TOPIC_ID, KafkaError._WAIT_COORD, _BROKER_LEFT,
            *_NO_LEADER)  # fmt: skip
_NO_COORDINATOR = (KafkaError.NOT_COORDINATOR, KafkaError.COORDINATOR_NOT_AVAILABLE,
                   KafkaError.COORDINATOR_LOAD_IN_PROGRESS)  # fmt: skip
# In seconds: as long as the broker lets a transaction run.
_PATIENCE = 60
_STEP, _STEPS = 500, 40
_MOST_BYTES = 16 * 1024 * 1024
_LOG = logging.getLogger("streamcore.kafka")
_LOG.addHandler(logging.NullHandler())


class _Client(base.Client):
    #: Why the last connection failed. A request itself only says that it timed out.
    _reported: Any = None

    def _open(self, kind: Any, defaults: dict[str, Any]) -> Any:
        given = self._properties.for_client
        given.pop("api.version", None)
        if kind is not confluent_kafka.Producer:
            # There it would have to agree with the fetch sizes.
            given.pop("message.max.bytes", None)
        config = {"client.id": "streamcore", "reconnect.backoff.max.ms": 2000, **defaults, **given}
        try:
            config |= {"bootstrap.servers": self.address.servers, "error_cb": self._note}
            return kind(config | {"logger": _LOG})
        except KafkaException as error:
            raise self._refusal(error.args[0].str()) from None

    def _note(self, error: Any) -> None:
        if error.code() != KafkaError._ALL_BROKERS_DOWN:
            self._reported = error

    @contextmanager
    def _asking(self, asked: Any) -> Iterator[None]:
        try:
            yield
        except KafkaException as exception:
            error = exception.args[0]
            if error.code() not in _PASSING and not error.retriable():
                raise self._failure(error.str()) from None
            if asked is not None:
                asked.poll(0)
            cause = self._reported or error
            raise (self._failure if cause.code() in _REFUSED else self._unavailable)(
                cause.str()
            ) from None
        self._reported = None


class Consumer(_Client, base.Consumer):
    def __init__(self, address: Address, properties: Properties, group: str | None) -> None:
        super().__init__(address, properties)
        self._admin = self._open(AdminClient, {"allow.auto.create.topics": False})
        self._consumer = self._open(
            confluent_kafka.Consumer,
            {
                "group.id": group or "streamcore",  # Required, though nothing joins it.
                "enable.auto.commit": False,
                "enable.auto.offset.store": False,
                "auto.offset.reset": "error",
                "isolation.level": "read_committed",
                "enable.partition.eof": True,
                "fetch.queue.backoff.ms": 10,
                "fetch.wait.max.ms": 100,
            },
        )
        self._cluster_id: str | None = None
        self._partition_count = 0

    def describe(self) -> Topic | None:
        with self._asking(self._admin):
            self._cluster_id = (
                self._cluster_id or self._admin.list_topics(timeout=TIMEOUT).cluster_id
            )
            cluster = self._admin.list_topics(self.address.topic, TIMEOUT)
            known = cluster.topics[self.address.topic]
            if known.error is not None:
                if known.error.code() == KafkaError.UNKNOWN_TOPIC_OR_PART:
                    return None
                raise KafkaException(known.error)
            if len(known.partitions) > (self._partition_count or len(known.partitions)):
                # The consumer would not hear of the new ones for minutes.
                self._consumer.list_topics(self.address.topic, TIMEOUT)
            self._partition_count = len(known.partitions)
            # librdkafka asks only the controller for a topic's id, and would wait for one.
            if cluster.controller_id not in cluster.brokers:
                return Topic(self._cluster_id, None, sorted(known.partitions))
            (answer,) = self._admin.describe_topics(
                TopicCollection([self.address.topic]), request_timeout=TIMEOUT
            ).values()
            uuid = answer.result().topic_id
        halves = uuid.get_most_significant_bits(), uuid.get_least_significant_bits()
        topic_id = "".join(f"{half % 2**64:016x}" for half in halves) if any(halves) else None
        return Topic(self._cluster_id, topic_id, sorted(known.partitions))

    def topic_names(self) -> list[str]:
        with self._asking(self._admin):
            return list(self._admin.list_topics(timeout=TIMEOUT).topics)

    def offsets_at(self, partitions: Collection[int], time: int) -> dict[int, int]:
        places = self._places(dict.fromkeys(partitions, time))
        with self._asking(self._admin):
            found = _answered(self._consumer.offsets_for_times, places, _NO_LEADER, TIMEOUT)
        return {place.partition: max(place.offset, -1) for place in found}

    def assign(self, offsets: Mapping[int, int]) -> None:
        # In this order: a resume just after an assign can overtake it, and librdkafka then never
        # starts to fetch the partition (confluentinc/librdkafka#2190).
        self._consumer.resume(self._consumer.assignment())
        self._consumer.assign(self._places(offsets))

    def poll(self, extras: bool, only_one: bool = False) -> Polled:
        parts: list[Messages] = []
        found, size = Polled(None, {}, {}), 0
        # A few at a time, so that each is unpacked and freed while it is in the processor's cache.
        for _ in range(_STEPS):
            with self._asking(None):
                polled = self._consumer.consume(1 if only_one else _STEP, 0 if parts else 0.05)
            if messages := self._unpack(polled, extras, found):
                parts.append(messages)
            size += sum(map(len, polled))
            if len(polled) < _STEP or size > _MOST_BYTES:
                break
        return found._replace(messages=Messages.concat(parts)) if parts else found

    def _unpack(self, polled: list[Any], extras: bool, found: Polled) -> Messages:
        if any(errors := list(map(Message.error, polled))):
            for message, error in zip(polled, errors, strict=True):
                if error is not None:
                    self._handle(message, error, found.reached)
            polled = [
                message for message, error in zip(polled, errors, strict=True) if error is None
            ]
        times_sent = map(itemgetter(1), map(Message.timestamp, polled))
        numbers = map(Message.partition, polled), map(Message.offset, polled), times_sent
        partitions, offsets, times = (np.fromiter(each, np.int64, len(polled)) for each in numbers)
        # Messages come in long runs from one partition, and only the last of each matters.
        for place in np.flatnonzero(partitions != np.append(partitions[1:], -1)).tolist():
            last = polled[place]
            epoch = last.leader_epoch()
            found.lasts[last.partition()] = Witness(last.offset(), -1 if epoch is None else epoch)

        def column(part: Callable[[Any], Any]) -> Array:
            return np.fromiter(map(part, polled), object, len(polled))

        keys, headers = (column(Message.key), column(Message.headers)) if extras else (None, None)
        return Messages(partitions, offsets, times, column(Message.value), keys, headers)

    def _handle(self, message: Any, error: Any, reached: dict[int, int]) -> None:
        if error.code() == KafkaError._PARTITION_EOF:
            reached[message.partition()] = message.offset()
        elif error.code() in _OUT_OF_RANGE:
            raise OutOfRangeError
        elif (
            error.code() not in (*_PASSING, KafkaError.GROUP_AUTHORIZATION_FAILED)
            and not error.retriable()
        ):
            raise self._failure(error.str())

    def set_paused(self, partitions: Collection[int], paused: bool) -> None:
        (self._consumer.pause if paused else self._consumer.resume)(
            self._places(dict.fromkeys(partitions, 0))
        )

    def commit(self, offsets: Mapping[int, int]) -> None:
        self.offsets_at(offsets, LATEST)  # A commit has no timeout, so see first that it can go.
        with self._asking(None):
            self._consumer.commit(offsets=self._places(offsets), asynchronous=False)

    def committed(self, partitions: Collection[int]) -> dict[int, tuple[int, str]]:
        places = self._places(dict.fromkeys(partitions, 0))
        with self._asking(self._admin):
            found = _answered(self._consumer.committed, places, _NO_COORDINATOR, _PATIENCE)
        return {p.partition: (p.offset, p.metadata or "") for p in found if p.offset >= 0}

    def close(self) -> None:
        self._consumer.close()

    def _places(self, offsets: Mapping[int, int]) -> list[TopicPartition]:
        return [TopicPartition(self.address.topic, *place) for place in offsets.items()]


def _answered(
    ask: Callable[[list[TopicPartition], float], list[TopicPartition]],
    places: list[TopicPartition],
    unsettled: Collection[int],
    patience: float,
) -> list[TopicPartition]:
    def answer() -> list[TopicPartition]:
        found = ask(places, patience)
        if errors := [place.error for place in found if place.error is not None]:
            raise KafkaException(errors[0])
        return found

    def is_unsettled(error: Exception) -> bool:
        return isinstance(error, KafkaException) and error.args[0].code() in unsettled

    return base.once_settled(answer, is_unsettled, patience)


class Producer(_Client, base.Producer):
    def __init__(self, address: Address, properties: Properties, group: str | None) -> None:
        super().__init__(address, properties, group)
        self._errors: list[Any] = []
        defaults = {"enable.idempotence": True, "linger.ms": 20, "message.max.bytes": base.LARGEST_MESSAGE,
                    "message.timeout.ms": 60_000, "partitioner": "murmur2_random",
                    "delivery.report.only.error": True, "on_delivery": lambda error, _: self._errors.append(error)}  # fmt: skip
        if group is not None:
            defaults |= {"transactional.id": self._transactional_id}
        self._producer = self._open(confluent_kafka.Producer, defaults)
        with self._asking(self._producer):
            for _ in range(20):  # A broker that makes topics on demand takes a moment to.
                topic = self._producer.list_topics(address.topic, TIMEOUT).topics[address.topic]
                if topic.partitions:
                    break
                self._producer.poll(0.25)
        self.partitions = len(topic.partitions)
        if not self.partitions:
            raise self._failure("there is no such topic, and the broker does not create them")
        if group is not None:
            # The client gives a group's identity only through a consumer.
            with closing(self._open(confluent_kafka.Consumer, {"group.id": group})) as consumer:
                self._identity = consumer.consumer_group_metadata()
            with self._asking(self._producer):
                # If no connection is up, librdkafka waits half a second before it tries again.
                self._producer.list_topics(address.topic, TIMEOUT)
                self._producer.init_transactions(_PATIENCE)

    def begin(self) -> None:
        with self._asking(None):  # Or a run that follows would hear of a loss only at its end.
            self._producer.poll(0)
        self._raise_any()
        if self._group is not None and not self.is_in_transaction:
            with self._asking(self._producer):
                self._producer.begin_transaction()
            self.is_in_transaction = True

    def commit(self, offsets: Mapping[tuple[str, int], tuple[int, str]]) -> None:
        places = [TopicPartition(*place, offset, note) for place, (offset, note) in offsets.items()]
        with self._asking(self._producer):
            self._producer.send_offsets_to_transaction(places, self._identity, _PATIENCE)
            self._producer.commit_transaction(_PATIENCE)
        self.is_in_transaction = False

    def send(
        self,
        value: bytes | None,
        key: bytes | None,
        time: int | None,
        partition: int | None,
        headers: Headers,
    ) -> None:
        while True:
            try:
                where = -1 if partition is None else partition
                self._producer.produce(
                    self.address.topic, value, key, where, timestamp=time or 0, headers=headers
                )
                return
            except BufferError:
                self._producer.poll(0.05)
                self._raise_any()
            except KafkaException as error:
                raise self._failure(error.args[0].str()) from None

    def send_plain(self, values: Sequence[bytes | None], keys: Sequence[bytes | None]) -> None:
        # The client takes twice as long over a call with keywords.
        produce, topic = self._producer.produce, self.address.topic
        for value, key in zip(values, keys, strict=True):
            try:
                produce(topic, value, key)
            except (BufferError, KafkaException):
                self.send(value, key, None, None, None)  # Which waits for room, or says why not.

    def finish(self) -> None:
        if self.is_in_transaction:
            with self._asking(self._producer):
                self._producer.abort_transaction(TIMEOUT)
            return
        self._producer.flush()
        self._raise_any()

    def _raise_any(self) -> None:
        if self._errors:
            raise self._failure(f"messages were not delivered: {self._errors[0].str()}")
