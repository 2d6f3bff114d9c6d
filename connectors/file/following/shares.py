"""Sharing files out: among shards by a hash of their names, and among tasks by their sizes."""

import os
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from typing import TypeVar

from streamcore.runtime import Shard

from .names import before_wildcards, rotated_from, rotations, without_packing

Item = TypeVar("Item")

# What changed in the same instant is counted, so that one more file always moves a share's end.
_TIES = 1000


class FileShares:
    """`locations` are absolute paths or addresses. A name is taken from its location on, so the
    machines may have it in different places."""

    def __init__(self, shard: Shard, locations: Sequence[str]) -> None:
        self.shard = shard
        self._roots = sorted({before_wildcards(each).rstrip("/") + "/" for each in locations})
        #: A file stays here while rotation has it away for a moment.
        self._seen = set(locations)
        self._owners: dict[str, int] = {}

    def meet(self, paths: Iterable[str]) -> None:
        """These are there now, so files that are named after them go with them."""
        self._seen.update(paths)

    def owner_of(self, path: str) -> int:
        if (owner := self._owners.get(path)) is None:
            stream = stream_of(path, self._seen)
            root = next((root for root in self._roots if stream.startswith(root)), None)
            name = os.path.basename(stream) if root is None else stream.removeprefix(root)
            owner = self._owners[path] = self.shard.owner_of(name)
        return owner

    def is_own(self, path: str) -> bool:
        return self.owner_of(path) == self.shard.number

    def ends(self, changes: Iterable[tuple[str, int]]) -> tuple[int, ...]:
        """From each file and when it last changed, in milliseconds."""
        ends = [0] * self.shard.among
        for (owner, time), count in Counter(
            (self.owner_of(p), time) for p, time in changes
        ).items():
            ends[owner] = max(ends[owner], time * _TIES + min(count, _TIES - 1))
        return tuple(ends)


def stream_of(path: str, present: Container[str]) -> str:
    """`app.log.1` is surely of `app.log`. `app-2024-03-01.log` is only if that is `present`."""
    for base in rotated_from(path):
        is_suffixed = path.startswith(base) and (
            "." in os.path.basename(base) or rotations(path, base) is not None
        )
        if is_suffixed or base in present:
            return stream_of(base, present)
    return without_packing(path)


def in_even_runs(sizes: Mapping[Item, int], count: int) -> list[list[Item]]:
    """The items in their order, in at most so many runs of about the same size."""
    runs: defaultdict[int, list[Item]] = defaultdict(list)
    total, before = max(1, sum(sizes.values())), 0
    for item, size in sizes.items():
        runs[min(count - 1, (before + size // 2) * count // total)].append(item)
        before += size
    return list(runs.values())
