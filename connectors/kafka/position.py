"""A position in a topic, and checking a saved one against the topic as it is now."""

from collections.abc import Callable, Iterator
from typing import Any

import msgspec

from streamcore.runtime import Extent, ReadOptions

from .clients.base import Consumer, Topic, Witness
from .history import History

#: Called with a fault and the place from which reading could go on. It raises, or returns to go on.
OnGap = Callable[[str, str], None]
THE_EARLIEST = "the earliest offset"


class Position(msgspec.Struct, frozen=True):
    cluster_id: str | None
    topic_id: str | None
    #: Each partition's next offset.
    offsets: dict[int, int]
    #: The last message fetched from each partition, by which a log that was cut back is known.
    epochs: dict[int, Witness] = {}


def as_position(saved: Any) -> Position:
    """From one that may have been through JSON."""
    return msgspec.convert(saved, Position, str_keys=True)


def extents(name: str, start: Any, position: Any, options: ReadOptions) -> Iterator[Extent]:
    at, topic = as_position(position), name.removeprefix("kafka:")
    if start is None:  # A state of an earlier release, which is sure only of its last message.
        firsts = {p: offset - 1 for p, offset in at.offsets.items() if options.start}
    else:
        begun = as_position(start)
        firsts = begun.offsets if begun.topic_id in (None, at.topic_id) else {}
    for partition, offset in at.offsets.items():
        yield Extent(
            f"{at.cluster_id} {topic} {partition}",
            f"partition {partition} of the topic {topic}",
            max(0, firsts.get(partition, 0)),
            offset,
            (at.topic_id,) if at.topic_id else (),
        )


def replacement(saved: Position, now: Topic, name: str) -> str | None:
    if saved.cluster_id and now.cluster_id and saved.cluster_id != now.cluster_id:
        return f"{name} was read from the cluster {saved.cluster_id}, and this is another, {now.cluster_id}"
    if saved.topic_id and now.topic_id and saved.topic_id != now.topic_id:
        return (
            f"the topic {name} was deleted and made again, so the saved offsets mean nothing in it"
        )
    return None


def checked(saved: Position, topic: Topic, consumer: Consumer, on_gap: OnGap) -> Position:
    """Where to go on in the partitions of `topic`."""
    name = consumer.address.topic
    if (replaced := replacement(saved, topic, name)) is not None:
        on_gap(replaced, THE_EARLIEST)
        saved = Position(topic.cluster_id, topic.topic_id, {})
    firsts, ends = consumer.log_ends(topic.partitions)
    offsets = {p: saved.offsets.get(p, first) for p, first in firsts.items()}
    history = History(consumer, firsts, ends)
    forks = history.divergences(offsets, saved.epochs)
    for partition, offset in offsets.items():
        where = f"{name} partition {partition}: the saved offset is {offset:,}, but the log"
        first, end = firsts[partition], ends[partition]
        if offset < first:
            gap = f"Retention removed a gap of {first - offset:,} unread offsets"
            on_gap(f"{where} now starts at {first:,}. {gap}", THE_EARLIEST)
            offsets[partition] = first
        elif offset > end and topic.topic_id is None:
            cause = "The topic was truncated or made again"
            on_gap(f"{where} now ends at {end:,}. {cause}", THE_EARLIEST)
            offsets[partition] = first
        elif (fork := forks.get(partition, end)) < offset:
            on_gap(
                f"{where} was truncated, and diverges at offset {fork:,} from the one that was "
                f"read. The {offset - fork:,} offsets that the broker lost stay counted",
                f"offset {fork:,}",
            )
            offsets[partition] = fork
    unmoved = {p for p, offset in offsets.items() if offset == saved.offsets.get(p)}
    kept = {p: w for p, w in saved.epochs.items() if p in unmoved and w.offset < offsets[p]}
    found = history.witnesses({p: offset for p, offset in offsets.items() if p not in kept})
    return Position(topic.cluster_id, topic.topic_id or saved.topic_id, offsets, kept | found)
