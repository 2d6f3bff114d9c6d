"""The source for kafka:// addresses."""

import dataclasses
import time
import warnings
from collections.abc import Generator, Sequence
from contextlib import closing
from typing import Any

import msgspec

from streamcore import SourceError, StreamcoreWarning, UsageError
from streamcore.runtime import Batch, Fields, Predecessor, Progress, ReadOptions, Source
from streamcore.toolkit import UnavailableError

from ..decoders.framed import FramedDecoder
from ..messages import Messages, as_batch, decoder_for, needs_extras, split_fields
from ..remote.properties import Properties
from ..waiting import NO_RECORDS, still_trying
from .address import Address
from .clients.base import Consumer
from .clients.choice import client_library
from .position import Position, as_position
from .reader import TopicReader
from .shares import ShareEnds, inherited

_SAMPLE, _MOST_SAMPLED = 1000, 100_000


def open_topics(locations: Sequence[str], options: ReadOptions) -> list[Source]:
    addresses = [Address.parse(location) for location in locations]
    if len({address.topic for address in addresses}) < len(addresses):
        raise UsageError(
            "a topic's name is given twice. For two clusters, ingest each and merge the two"
        )
    return [KafkaSource(address, options) for address in addresses]


class KafkaSource(Source):
    def __init__(self, address: Address, options: ReadOptions) -> None:
        # Brokers come and go, so the position is saved by topic, with the cluster's id in it.
        self.name, self._topic, self._options = f"kafka:{address.topic}", address.topic, options
        self._decoder = decoder_for(options)
        self._properties = Properties.read(options.kafka_config)
        self._consumer: Consumer = client_library(options).Consumer(
            address, self._properties, options.commit_group
        )
        try:
            self._reader = TopicReader(self._consumer, options)
        except BaseException:
            self._consumer.close()
            raise
        self._durable: Any = None
        self._mirrored: Any = None
        self._start = self._reader.beginning

    def starting_position(self, saved: Any) -> Position:
        self._start = self._reader.resume_from(saved)
        return self._start

    def taking_over(self, earlier: Sequence[Predecessor], fellow: Any) -> Position | None:
        return inherited(earlier, self._reader.beginning) if earlier else None

    def sample(self, wanted: Fields) -> Batch | None:
        self._settle_format()
        parts, enough = [], _SAMPLE
        envelope = split_fields(wanted)[1]
        others = self._reader.first_offsets if self._options.shard else {}
        start = msgspec.structs.replace(self._start, offsets=others | self._start.offsets)
        for messages, _ in self._reader.read(start, False, needs_extras(envelope, self._decoder)):
            parts += [] if messages is None else [messages]
            if sum(map(len, parts)) >= enough:
                first = Messages.concat(parts).take(slice(enough))
                batch = as_batch(first, self._topic, self._decoder, None, envelope)
                if batch.records.num_rows or enough >= _MOST_SAMPLED:
                    break
                enough *= 10
        else:
            if not parts:
                for notice in self._reader.take_notices():  # No batch may come to carry it.
                    warnings.warn(notice, StreamcoreWarning, 1)
                return None
            batch = as_batch(Messages.concat(parts), self._topic, self._decoder, None, envelope)
            if self._options.follow and not batch.records.num_rows:
                self.progress = Progress(
                    trouble=f"no usable message yet. {batch.rejects[-1].place}: {batch.rejects[-1].cause}"
                )
                return None
        return dataclasses.replace(batch, place=lambda _: f"the topic {self._topic}")

    def read(self, fields: Fields, position: Any) -> Generator[Batch, None, None]:
        reader, (inner, envelope) = self._reader, split_fields(fields)
        reached = position if position is self._start else reader.resume_from(position)
        shard = self._options.own_shard
        ends = ShareEnds(shard, reader.ends_of_all, self._options.follow) if shard else None
        look = ends.after(reached.offsets, False) if ends else None
        yield Batch(NO_RECORDS, reached, notices=reader.take_notices(), look=look)
        for messages, after in reader.read(
            reached, self._options.follow, needs_extras(envelope, self._decoder)
        ):
            self.progress, batch = reader.progress, Batch(NO_RECORDS)
            while messages is not None:
                try:
                    self._settle_format()
                    batch = as_batch(messages, self._topic, self._decoder, inner, envelope)
                    break
                except UnavailableError as error:  # The schema registry is at fault.
                    trouble = still_trying(error, self._options.follow)
                    self.progress = reader.progress._replace(trouble=trouble)
                    yield Batch(NO_RECORDS, reached)
                    time.sleep(0.5)
            reached = after
            notices = reader.take_notices() + self._mirror()
            look = ends.after(reached.offsets, messages is not None) if ends else None
            yield dataclasses.replace(batch, position=reached, notices=notices, look=look)

    def commit(self, position: Any) -> None:
        self._durable = position

    def close(self) -> None:
        self._mirror()
        self._consumer.close()

    def _settle_format(self) -> None:
        """By the topic's oldest values, so that a run which resumes at a foreign one is not misled."""
        if not isinstance(self._decoder, FramedDecoder) or self._decoder.format is not None:
            return
        options = msgspec.structs.replace(self._options, start=None, stop=None, shard=None)
        consumer = client_library(options).Consumer(self._consumer.address, self._properties, None)
        with closing(consumer):
            reader = TopicReader(consumer, options)
            if oldest := next(
                filter(None, (each for each, _ in reader.read(reader.beginning, False, True))), None
            ):
                as_batch(oldest.take(slice(_SAMPLE)), self._topic, self._decoder, None, [])

    def _mirror(self) -> list[str]:
        """Tell the group how far the checkpoint has got. It is only for monitors, so it may fail."""
        durable = self._durable
        if self._options.commit_group is None or durable is self._mirrored or self.progress.trouble:
            return []
        self._mirrored = durable
        try:
            if offsets := as_position(durable).offsets:
                self._consumer.commit(offsets)
        except SourceError as error:
            return [
                f"could not mirror the offsets to the group {self._options.commit_group}: {error}"
            ]
        return []
