"""Which centres lie near each other, and joining such neighbours by Ward's rule.

The arguments are as in `moves.py`.
"""

import numpy as np

from .._types import Array, Floats, Integers
from .compile import kernel
from .distances import four_gaps
from .groups import LANES
from .lanes import add_product, fill, if_less, load, store
from .moves import gap_between


@kernel
def find_near_ones(
    tiles: Array, prices: Array, centres: Array, costs: Array, firsts: Array
) -> None:
    """The tiled clusters are dealt into as many heaps as `costs` has columns. For each centre, this finds
    the least gap plus price in each heap, and the first of its tile. Ranking them all would take longer."""
    heaps, last, one = costs.shape[1], len(centres) - 1, np.ones(1, np.float32)
    for tile in range(len(tiles)):
        column = tile * LANES % heaps
        first = fill(tiles, tile * LANES)
        own = load(prices, tile * LANES)
        for start in range(0, len(centres), 4):
            four = four_gaps(tiles, tile, centres, start, None)
            for place in range(4):
                at = min(start + place, last) * heaps + column
                cost, least = add_product(four[place], own, one, 0), load(costs, at)
                store(firsts, at, if_less(cost, least, first, load(firsts, at)))
                store(costs, at, if_less(cost, least, cost, least))


@kernel
def find_partners(
    centres: Array,
    masses: Floats,
    units: Array,
    evenness: float,
    clusters: Integers,
    neighbours: Integers,
    partners: Integers,
    costs: Floats,
) -> None:
    """The neighbour that is cheapest to join, for each of these clusters. Itself, if it has none."""
    for cluster in clusters:
        partners[cluster], costs[cluster] = cluster, np.inf
        for other in neighbours[cluster]:
            if other != cluster:
                gap = min(gap_between(centres, cluster, centres, other, units), 1e200)
                both = masses[cluster] * masses[other]
                cost = both * (gap / (masses[cluster] + masses[other]) + 2 * evenness)
                if cost < costs[cluster]:
                    partners[cluster], costs[cluster] = other, cost


@kernel
def join_pairs(
    centres: Array, masses: Floats, firsts: Integers, partners: Integers, most: int, into: Integers
) -> None:
    """Join each of `firsts` to its partner, unless either has just been joined. `into` records it."""
    is_taken = np.zeros(len(masses), np.bool_)
    for first in firsts:
        second = partners[first]
        if most and first != second and not (is_taken[first] or is_taken[second]):
            is_taken[first] = is_taken[second] = True
            into[first], most = second, most - 1
            masses[second] += masses[first]
            share, gone, kept = masses[first] / masses[second], centres[first], centres[second]
            for axis in range(len(kept)):
                kept[axis] += share * (gone[axis] - kept[axis])
