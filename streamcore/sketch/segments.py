"""What a timeline needs from the place where its history is kept."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from .stored import StoredEvents


class Segment(NamedTuple):
    """A file of closed slices' samples. It never changes."""

    path: str
    #: The span of its slices, in microseconds.
    first: int
    last: int
    checksum: int


class Archive(Protocol):
    @property
    def folder(self) -> str: ...

    def write(
        self, events: StoredEvents, span: tuple[int, int], names: Sequence[str], count: int
    ) -> Segment:
        """Returns once the file is on the disk.

        `names` are for the time, then each coordinate. `count` events came before this step.
        """

    def read(self, segment: Segment) -> StoredEvents:
        """Raises a `StateError` that names a segment which is missing or damaged."""

    def forked(self) -> "Archive":
        """The same place, for another summary, which never removes this one's segments."""
