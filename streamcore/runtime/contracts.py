"""What a connector must do. Each registers under an entry-point group:

- `streamcore.sources`: by URL scheme, a function `(locations, ReadOptions) -> list[Source]`
- `streamcore.sinks`: by URL scheme, a function `(location, ReadOptions) -> Sink`
- `streamcore.decoders`: by `--format` name, a function `(ReadOptions) -> Decoder`
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self

import msgspec
import pyarrow as pa

from ..events.schema import Fields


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


class Reject(NamedTuple):
    """A record that cannot be taken."""

    #: How many of its batch's rows came before it.
    row: int
    place: str
    #: The same words for every record with this kind of fault, since rejects are counted by it.
    cause: str
    raw: str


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
    notices: Sequence[str] = ()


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

    def starting_position(self, saved: Any) -> Any:
        """Called first, with the saved position or None. What it returns is saved at once.

        A source whose start depends on the moment, such as a topic's latest offsets, fixes it here.
        """
        return saved

    @abstractmethod
    def sample(self, wanted: Fields) -> Batch | None:
        """The first records, with every field that they have. None if there are none yet.

        It does not move any position. `wanted` is only a hint to the format. The table's metadata
        may name its natural `text` and `time` fields. `place` gives the name to use in errors.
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
        """Make all that was written safe, or raise. After a failure, undo what can be undone."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self.close(failed=kind is not None)


class Decoded(NamedTuple):
    #: A row for each value that is not in `failures`, in order.
    records: pa.Table
    #: The cause for each value that could not be decoded, by its index.
    failures: dict[int, str]


class Decoder(ABC):
    """Turns the values of messages into records."""

    @abstractmethod
    def decode(self, values: Sequence[bytes], fields: Fields | None) -> Decoded:
        """`fields` is None for every field there is.

        A fault that is not the value's own, such as a registry being down, raises `SourceError`.
        """
