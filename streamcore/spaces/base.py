"""What the tree and the solvers need from a metric."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .._types import Array, Floats, Integers, Mask
from ..kernels.abandon import stop_if_abandoned

# The most distances that any step holds at once.
BLOCK_DISTANCES = 2_000_000
#: From points to their labels and distances.
Finder = Callable[[Array], tuple[Integers, Floats]]


class Space(ABC):
    """A metric over points, which are the rows of an array. Spaces hold no points themselves."""

    name: str
    #: Whether k-means is defined here.
    has_mean = False
    #: Whether the points are strings.
    is_text = False
    #: Whether it has `signatures`.
    signs = False
    #: The distance past which an event is a novelty that earns a cell, however light it is.
    novelty = np.inf
    #: How many distances one stage of a medoid search may compute.
    affordable = 6_000_000
    #: The user's own metric, if it is one.
    function: Any = None
    #: What `tuned` set, in a space that uses them.
    units: Floats | None = None
    threads = 1

    @abstractmethod
    def distances(self, points: Array, centres: Array) -> Floats:
        """The distance from every centre to every point, as (centres, points)."""

    def within(self, points: Array) -> Floats:
        """The distances among a few points."""
        return self.distances(points, points)

    def nearest(self, points: Array, centres: Array) -> tuple[Integers, Floats]:
        """Each point's nearest centre (the first, in a tie) and the distance to it."""
        labels, distances = np.empty(len(points), np.int32), np.empty(len(points))
        step = max(1, BLOCK_DISTANCES // len(centres))
        for start in range(0, len(points), step):
            stop_if_abandoned()
            block = self.distances(points[start : start + step], centres)
            labels[start : start + step] = block.argmin(axis=0)
            distances[start : start + step] = block.min(axis=0)
        return labels, distances

    def finder(self, centres: Array) -> Finder:
        """`nearest` for these centres, which may prepare for many calls."""
        return partial(self.nearest, centres=centres)

    def near(self, points: Array, weights: Floats, centres: Array) -> tuple[Integers, Floats]:
        """`nearest`, free to make errors that are negligible beside the weighted cost."""
        return self.nearest(points, centres)

    def seed(self, points: Array, uniforms: Floats) -> Integers:
        """D^z sampling among points of equal weight: a row for each uniform, until none is left."""
        chosen = [int(uniforms[0] * len(points))]
        gaps = np.full(len(points), np.inf)
        for uniform in uniforms[1:]:
            gaps = np.minimum(gaps, self.distances(points, points[chosen[-1:]])[0])
            reached = np.cumsum(gaps)
            if reached[-1] == 0:
                break
            chosen.append(int(np.searchsorted(reached, uniform * reached[-1], side="right")))
        return np.array(chosen)

    def kinds(self, points: Array) -> Integers | None:
        """Numbers that are equal for points at distance zero, where such points abound. They count
        from 0, in the order that the kinds first come."""
        return None

    def signatures(self, texts: Any) -> Integers:
        """For strings, which may be in Arrow: a hash that is equal for those of one kind."""
        raise NotImplementedError

    def families(self, points: Array, least: int) -> Integers | None:
        """For points of distinct kinds, numbers from 0 that group those not worth telling apart."""
        return None

    def cut_notice(self, points: Array) -> str | None:
        """What to tell the user, if distances ignore part of some of these points."""
        return None

    def faults(self, points: Array) -> list[tuple[Mask, str]]:
        """The finite points that this metric has no distance for, by cause."""
        return []

    def check_width(self, width: int) -> None:  # noqa: B027
        """Refuse vectors of a length that the metric is not defined on."""

    def tuned(self, *, units: Floats | None = None, threads: int = 1) -> "Space":
        """This space with each coordinate multiplied by `units`, working on `threads`."""
        return self
