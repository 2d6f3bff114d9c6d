"""What fixes a tree's shape, and the budgets that follow from it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._types import Array, Mask
from ..errors import UsageError
from ..kernels.tails import MOST_TAILS
from ..spaces.base import Space
from ..spaces.scaling import Moments
from ..spaces.vectors import VectorSpace
from .grid import HOUR
from .segments import Archive
from .stored import StoredEvents

_DEFAULT_MEMORY = 256_000_000
_LEAF_BYTES = 64_000_000
_FEWEST_BUCKETS = 4
_SMALLEST_SLICE = 640
# Wider rows take too long to copy for a slice to keep more of them.
_WIDEST_WITH_TAILS = 8
#: The stream is cut into rounds, of which a leaf has the room for so many.
LEAF_ROUNDS = 8


@dataclass(frozen=True, eq=False)
class TreeSettings:
    """A summary's shape in the tree's own terms, and what is not saved with it."""

    space: Space
    max_k: int
    size: int
    memory: int | None
    scaled: bool
    #: In microseconds.
    retain: int | None
    seed: int
    threads: int
    #: A leaf's room for survivors, in multiples of `size`. Benchmarks and tests shorten it to get deep trees.
    leaf_factor: float = 16
    #: The columns that scaling leaves alone.
    unscaled: Mask | None = None
    by: tuple[str, ...] = ()
    #: The width of the narrowest slices, as `grid.py` gives widths, if the user chose it.
    resolution: int | None = None
    #: The seconds of the UTC periods that make up local ones, where those differ.
    zone_grain: int | None = None
    #: Where closed slices go, and the names there of the time and of each coordinate.
    archive: Archive | None = None
    names: tuple[str, ...] = ()
    #: Whether events may come with the column `FILLED`.
    marks_gaps: bool = False

    @property
    def retains(self) -> bool:
        return self.retain is not None

    def slice_size(self, width: int) -> int:
        """The rows of a slice. With a history, or if it is wider than an hour, it has more."""
        hours = width / HOUR if width > 0 else self.size
        rows = max(_SMALLEST_SLICE, 20 * self.max_k) * (1 if self.archive is None else 2)
        return int(min(self.size, rows * max(1, hours)))

    def tails_of(self, like: Array) -> int:
        """How many of the first features of such points have their highest values favoured in a slice."""
        # Without keys, events come so fast that finding the tails would take a fifth longer.
        if not self.by or not isinstance(self.space, VectorSpace) or self.space.embeds:
            return 0
        return min(MOST_TAILS, like.shape[1]) if like.shape[1] <= _WIDEST_WITH_TAILS else 0

    def moments_of(
        self, parts: Sequence[StoredEvents], known: Moments | None = None
    ) -> Moments | None:
        """`known` with these events folded in, where there is scaling."""
        for part in filter(len, parts) if self.scaled else ():
            known = Moments.of(part.points, part.weights, known)
        return known

    def scaled_by(self, moments: Moments | None, threads: int = 1) -> Space:
        units = None if moments is None else moments.units()
        if units is not None and self.unscaled is not None:
            units = np.where(self.unscaled, 1, units)
        return self.space.tuned(units=units, threads=threads)

    def budget(self, row_bytes: int, is_sliced: bool = False) -> "Budget":
        """Share the memory out for rows of this fixed size: half for raw events, half for buckets."""
        bucket = self.size * row_bytes
        memory = max(_DEFAULT_MEMORY, 8 * bucket) if self.memory is None else self.memory
        if memory < _FEWEST_BUCKETS * bucket:
            raise UsageError(
                f"a memory of {memory:,} bytes is too small for size {self.size:,}: that needs at "
                f"least {_FEWEST_BUCKETS * bucket:,}. Raise the memory or lower the size"
            )
        # The tail and the leaf together hold at most a leaf and a quarter.
        longest = _LEAF_BYTES // (4 if self.by else 1)  # Keys make better use of the memory.
        leaf_bytes = min(int(0.4 * memory), max(longest, 2 * bucket))
        leaf_rows = min(int(self.leaf_factor * self.size), leaf_bytes // row_bytes)
        for_patterns = memory // 6 * (self.space.name == "tokens")
        return Budget(
            memory, leaf_rows, leaf_bytes, row_bytes, memory // 16 * is_sliced, for_patterns
        )


@dataclass(frozen=True)
class Budget:
    memory: int
    leaf_rows: int
    leaf_bytes: int
    row_bytes: int
    #: What the tree must leave for a timeline.
    reserved: int
    #: For the counts of a log's patterns.
    for_patterns: int

    @property
    def least_load(self) -> int:
        """A row's load is its bytes, or this if that is more. So one limit holds rows and bytes."""
        return self.leaf_bytes // self.leaf_rows

    @property
    def round_load(self) -> int:
        return self.round_rows * self.least_load

    @property
    def round_rows(self) -> int:
        """The most events in a round."""
        return max(1, self.leaf_rows // LEAF_ROUNDS)

    @property
    def tree_bytes(self) -> int:
        return self.memory - self.leaf_bytes * 5 // 4 - self.reserved - self.for_patterns

    def left_by(self, tree_bytes: int, do_rows_vary: bool) -> int:
        """The memory that is free beside a tree of this size and the fullest leaves."""
        leaf = self.leaf_bytes if do_rows_vary else self.leaf_rows * self.row_bytes
        return max(self.reserved, self.memory - leaf * 5 // 4 - tree_bytes - self.for_patterns)
