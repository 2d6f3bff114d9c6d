"""What a connector must do. Each registers under an entry-point group:

- `streamcore.sources`: by URL scheme, a function `(locations, ReadOptions) -> list[Source]`
- `streamcore.sinks`: by URL scheme, a function `(location, ReadOptions) -> Sink`
- `streamcore.decoders`: by `--format` name, a function `(ReadOptions) -> Decoder`
- `streamcore.extents`: by a source's name up to any colon, an `ExtentsReader`
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Generator, Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, Self, TypeAlias

import msgspec
import pyarrow as pa

from ..access import NO_FILE, Access
from ..errors import UsageError
from ..records.batch import Batch, Fields, Hints
from ..state.lineage import Extent
from ..state.shards import Predecessor, Shard

#: What a source of messages offers beside their values' fields. A sink sends a `_value` as it is.
ENVELOPE = ("_partition", "_offset", "_timestamp", "_key", "_value", "_headers")


class ReadOptions(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """How to read. These are saved in the state file, so none may hold a secret."""

    format: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    decimal: Literal[".", ","] | None = None
    header: bool | None = None
    pattern: str | None = None
    multiline: bool = False
    start: str | None = None
    stop: str | None = None
    #: The zone that was in force when each was given, for a time that names none.
    start_tz: str | None = None
    stop_tz: str | None = None
    #: Wait for more records, where a bounded read would end.
    follow: bool = False
    partitions: str | None = None
    #: Go on from the nearest record there is, if the saved position is gone.
    accept_gap: bool = False
    #: The path of a client properties file.
    kafka_config: str | None = None
    kafka_client: str | None = None
    commit_group: str | None = None
    schema_registry: str | None = None
    #: The paths that this run writes. No folder or glob makes them input.
    outputs: tuple[str, ...] = ()
    #: Each `--option PLUGIN.NAME=VALUE`, in order. `for_plugin` reads them.
    option: tuple[str, ...] = ()
    #: A log's layout by name, or "auto" to find it, or "container" to find only a container's.
    layout: str | None = None
    #: For a sink: the name of a run that it is to go on with.
    resume: str | None = None
    backslash: bool | None = None
    row_names: bool | None = None
    #: The path to a JSON document's array of records, or "." for the document itself.
    records: str | None = None
    #: The path of a `.proto` file or a descriptor set, and the name of a message in it.
    descriptor: str | None = None
    message: str | None = None
    #: For a sink: who could read the records where they came from.
    access: Access = NO_FILE
    #: "I/N", for a source that is to read only its share.
    shard: str | None = None

    @property
    def own_shard(self) -> Shard | None:
        return None if self.shard is None else Shard.parse(self.shard)

    def for_plugin(self, plugin: str, **defaults: Any) -> dict[str, Any]:
        """A plug-in's own options. Each has the type of its default, or is text if that is None."""
        values = dict(defaults)
        for key, _, text in (item.partition("=") for item in self.option):
            owner, _, name = key.partition(".")
            if owner != plugin:
                continue
            if name not in defaults:
                raise UsageError(f"--option {key}: {plugin} takes {', '.join(defaults) or 'none'}")
            kind = str if defaults[name] is None else type(defaults[name])
            try:
                values[name] = msgspec.convert(text, kind, strict=False)
            except msgspec.ValidationError:
                raise UsageError(f"--option {key} must be {kind.__name__}, not {text!r}") from None
        return values


#: From a source's name, where it was begun if that is known, and its position, to what it has read.
ExtentsReader: TypeAlias = Callable[[str, Any, Any, ReadOptions], Iterable[Extent]]


class Progress(NamedTuple):
    #: Bytes, messages or the like: the source's own unit.
    done: int = 0
    total: int | None = None
    #: Why the source cannot read just now, if it is waiting out a fault.
    trouble: str | None = None
    #: The records that are waiting to be read, where the source can tell.
    lag: int | None = None


class Source(ABC):
    """Records that can be read again from any batch's position.

    One thread at a time calls `starting_position`, `sample`, `read` and `close`. Any other may call
    `commit` or look at `progress`.
    """

    #: Its positions are saved under this name.
    name: str
    progress = Progress()
    #: Who can read the records that it has given so far.
    access: Access = NO_FILE

    def own_position(self, positions: Mapping[str, Any]) -> Any:
        """Its own among all that were saved, or None. It may refuse to take another's place."""
        return positions.get(self.name)

    def starting_position(self, saved: Any) -> Any:
        """Called before any read, with `own_position`. What it returns is saved at once.

        A source whose start depends on the moment, such as a topic's latest offsets, fixes it here.
        """
        return saved

    def taking_over(self, earlier: Sequence[Predecessor], fellow: Any) -> Any:
        """Under `--shard`, before the first read as this shard: the position to go on from, or None.

        `earlier` are the shards under earlier Ns, oldest first. `fellow` is where one under this N
        began, if any has. A source that has this method reads only its share, samples all shares
        alike, and gives its batches a `look`.
        """
        raise UsageError(f"the source {self.name} cannot be read in shards")

    def split(self, count: int) -> list[tuple[list[str], Any]]:
        """Its records in about so many parts, for other machines to read: each one's locations, and
        the position to read those from."""
        raise UsageError(f"the source {self.name} cannot be handed out as files: give a DataFrame")

    def hold_drafts(self, keys: Collection[str]) -> None:  # noqa: B027
        """This run can take back a batch that is marked as a `draft`, and holds these already."""

    def narrow(self, may_match: Callable[[Mapping[str, str | None]], bool]) -> None:  # noqa: B027
        """Records with field values for which `may_match` is false will be filtered out anyway.

        A source that knows such values beforehand, as from a folder's name, need not read them.
        """

    @abstractmethod
    def sample(self, wanted: Fields) -> Batch | None:
        """The first records, with every field that they have. None if there are none yet.

        It does not move any position. `wanted` only helps to tell the format. The batch may carry
        `hints`, and its `place` gives the name to use in errors.
        """

    @abstractmethod
    def read(self, fields: Fields, position: Any) -> Generator[Batch, None, None]:
        """The records after `position`, or all of them if it is None.

        The same records must come in the same order each time, unless it follows. While it waits,
        it should yield an empty batch about every half second, so that it can be stopped.
        """

    def commit(self, position: Any) -> None:  # noqa: B027
        """Everything up to this position is now safe in a checkpoint. This must not block."""

    def close(self) -> None:  # noqa: B027
        """Let go of files and connections."""


class Sink(ABC):
    """Where labelled events go."""

    @abstractmethod
    def write(self, records: pa.Table) -> None:
        """Take some records. They need not be safe until `close` returns."""

    @abstractmethod
    def close(self, *, failed: bool = False) -> None:
        """Make all that was written safe, or raise. After a failure, undo what can be undone.

        That includes records after the last `commit`, which a resumed run then writes again.
        """

    def resume(self, sources: Sequence[str]) -> Mapping[str, Any]:
        """Under `--resume`: undo what was not committed, and give these sources' last positions."""
        raise UsageError("this kind of output cannot --resume")

    def commit(self, positions: Mapping[str, Any]) -> None:  # noqa: B027
        """Under `--resume`: make what was written safe together with these positions, or neither."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self.close(failed=kind is not None)


class Decoded(NamedTuple):
    #: A row for each value that is not in `failures`, in order.
    records: pa.Table
    #: The cause for each value that could not be decoded, by its index.
    failures: dict[int, str]


class Split(NamedTuple):
    """Values that each hold any number of records, as one part for each record."""

    parts: list[bytes]
    #: For each part, the index of the value that held it. They are in order.
    origins: list[int]
    #: The cause for each part that is bad, by its index. A value that is bad as a whole is one part.
    failures: dict[int, str]


class Decoder(ABC):
    """Turns the values of messages into records."""

    hints: Hints | None = None

    @abstractmethod
    def decode(self, values: Sequence[bytes], fields: Fields | None) -> Decoded:
        """`fields` is None for every field there is.

        A fault that is not the value's own, such as a registry being down, raises `SourceError`.
        """

    def split(self, values: Sequence[bytes]) -> Split | None:
        """For a format in which a value is a batch. `decode` is then given the good parts."""
        return None

    def decode_parts(self, split: Split, fields: Fields | None) -> Decoded:
        """The failures are by the index of the part, and include those of the split."""
        good = [at for at in range(len(split.parts)) if at not in split.failures]
        records, failures = self.decode([split.parts[at] for at in good], fields)
        return Decoded(records, split.failures | {good[at]: why for at, why in failures.items()})
