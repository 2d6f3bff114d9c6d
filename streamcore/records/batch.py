"""Records as a source hands them over."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import pyarrow as pa

from .numbers import DecimalMark

DecimalMarks: TypeAlias = Mapping[str, DecimalMark | None] | None


class Fields(NamedTuple):
    """What to read from each record."""

    names: tuple[str, ...]
    #: Those that are only ever used as numbers, which a source may parse as float64.
    numbers: frozenset[str] = frozenset()
    #: The one that is clustered as text. A line of a log that fits no layout is given whole in it.
    text: str | None = None
    #: Those that nobody asked for by name. Where a file lacks one, it is null and no error.
    optional: frozenset[str] = frozenset()


class Hints(NamedTuple):
    """What a format knows of its records, beyond their columns."""

    #: The fields to cluster as text, and to take as the time, unless the user names others.
    text: str | None = None
    time: str | None = None
    #: Whether later records may have fields that the first ones lack.
    is_open: bool = False
    #: Whether a column of plain digits is text, since the source could have held it as numbers.
    is_typed: bool = False
    #: The fields, such as a log's level, whose values keep its patterns apart.
    apart: tuple[str, ...] = ()
    #: The fields that say where a record is kept, as Hive's folders do. None is a feature unasked.
    partitions: tuple[str, ...] = ()
    #: Whether the records are the rows of a plain array, all of whose columns are features as they are.
    is_plain: bool = False
    #: The fields, such as a log's host, that are kept with its text unless the user names others.
    kept: tuple[str, ...] = ()


class Reject(NamedTuple):
    """A record that cannot be taken."""

    #: How many of its batch's rows came before it.
    row: int
    place: str
    #: The same words for every record with this kind of fault, since rejects are counted by it.
    cause: str
    raw: str


class Look(NamedTuple):
    """Where the shards' shares of a source end."""

    #: For each shard, a number that grows whenever its share does, and is 0 while that is empty.
    ends: tuple[int, ...]
    #: This shard's own end at the latest look whose records it has all given.
    reached: int | None = None


@dataclass(frozen=True)
class Batch:
    #: A column for each field asked for, under that name and of any type. It may have no rows.
    records: pa.Table
    #: Reading from here gives exactly the records after this batch. Only its source understands
    #: it. It must survive a trip through JSON, and must not be changed once yielded.
    position: Any = None
    #: Where a row came from, such as "events.csv:12".
    place: Callable[[int], str] = lambda row: f"row {row}"
    #: A row as it was written.
    raw: Callable[[int], str] = lambda row: ""
    rejects: Sequence[Reject] = ()
    #: Warnings for the user, and things that they may like to know.
    notices: Sequence[str] = ()
    remarks: Sequence[str] = ()
    #: `hints_of` reads them. Past the sample, only `is_open` counts.
    hints: Hints | None = None
    #: For each of `rejects`, the fields that could still be read, such as a message's key.
    remains: pa.Table | None = None
    #: After `Source.hold_drafts`: a key for this batch, if its writer may not have finished it.
    draft: str | None = None
    #: The keys of earlier drafts: one that this batch replaces, and those that now stand for good.
    withdrawn: str | None = None
    confirmed: Sequence[str] = ()
    #: Whether the records come as they were logged, so that one with no time has that of the last.
    is_log: bool = False
    #: From a format that holds every value as text: each field's decimal mark, where it is known.
    decimals: DecimalMarks = None
    #: For a sample: gives records from all over the input, if that can be read again.
    spread: Callable[[], Sequence[pa.Table]] | None = None
    #: Whether each `_value` is a flat JSON object of exactly the fields that were decoded from it.
    has_flat_values: bool = False
    #: Under `--shard`: where the shares end, as seen once these records were there.
    look: Look | None = None


def hints_of(sample: Batch) -> Hints:
    """A source that gives none may name `text` and `time` in its table's metadata."""
    if sample.hints is not None:
        return sample.hints
    named = sample.records.schema.metadata or {}
    text, time = (named.get(key, b"").decode() or None for key in (b"text", b"time"))
    return Hints(text, time)
