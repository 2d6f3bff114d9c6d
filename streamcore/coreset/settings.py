"""What fixes a tree's shape, and the budgets that follow from it."""

from dataclasses import dataclass

from ..errors import UsageError
from ..spaces.base import Space

_DEFAULT_MEMORY = 256_000_000
_LEAF_BYTES = 64_000_000
_FEWEST_BUCKETS = 4


@dataclass(frozen=True)
class Settings:
    space: Space
    max_k: int
    size: int
    memory: int | None
    scaled: bool
    #: In microseconds.
    retain: int | None
    seed: int
    threads: int
    #: A leaf's length in multiples of `size`. Benchmarks and tests shorten it to get deep trees.
    leaf_factor: float = 16

    def budget(self, row_bytes: int) -> "Budget":
        """Share the memory out for rows of this fixed size: half for raw events, half for buckets."""
        bucket = self.size * row_bytes
        memory = max(_DEFAULT_MEMORY, 8 * bucket) if self.memory is None else self.memory
        if memory < _FEWEST_BUCKETS * bucket:
            raise UsageError(
                f"a memory of {memory:,} bytes is too small for size {self.size:,}: that needs at "
                f"least {_FEWEST_BUCKETS * bucket:,}. Raise the memory or lower the size"
            )
        # A full leaf waits, raw, until the next is a quarter full.
        leaf_bytes = min(int(0.4 * memory), max(_LEAF_BYTES, 2 * bucket))
        leaf_rows = min(int(self.leaf_factor * self.size), leaf_bytes // row_bytes)
        return Budget(memory, leaf_rows, leaf_bytes, row_bytes)


@dataclass(frozen=True)
class Budget:
    memory: int
    leaf_rows: int
    leaf_bytes: int
    row_bytes: int

    @property
    def tree_bytes(self) -> int:
        return self.memory - self.leaf_bytes * 5 // 4
