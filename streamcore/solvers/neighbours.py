"""The centres that lie near each centre."""

import numpy as np

from .._types import Integers
from ..kernels.groups import LANES
from ..kernels.neighbours import find_near_ones
from ..kernels.sharing import in_blocks
from ..spaces.wide import Factor, Float32Axes, on_main_axes
from .grouping import Clusters
from .lloyd import typical_row

# The more centres there are, the fewer axes they are compared on.
_MOST_VALUES, _FEWEST_AXES = 2**20, 32
_HEAPS, _BLOCK = 256, 64


def neighbours_of(clusters: Clusters, count: int) -> Integers:
    """(k, count): about the cheapest others for a row at each centre to go to. Any may be itself."""
    k = len(clusters)
    if k <= count + 1:
        return np.tile(np.arange(k, dtype=np.int32), (k, 1))
    float32 = Float32Axes(typical_row(clusters.centres), clusters.units.astype(float))
    placed = on_main_axes(float32.place(clusters.centres)[0], max(_FEWEST_AXES, _MOST_VALUES // k))
    tiles, neighbours = Factor(placed).tiles, np.empty((k, count), np.int32)
    prices = np.full(len(tiles) * LANES, np.inf, np.float32)  # The lanes past the last never win.
    prices[:k] = 2 * clusters.evenness * clusters.masses

    def find(part: slice) -> None:
        own = np.arange(k)[part, None]
        costs = np.full((len(own), _HEAPS), np.inf, np.float32)
        firsts = np.zeros_like(costs)
        find_near_ones(tiles, prices, placed[part], costs, firsts)
        found = np.where(costs < np.inf, firsts.astype(int) + np.arange(_HEAPS) % LANES, own)
        costs[found == own] = np.inf
        neighbours[part] = np.take_along_axis(
            found, np.argpartition(costs, count - 1)[:, :count], 1
        )

    in_blocks(find, k, _BLOCK, clusters.threads)
    return neighbours
