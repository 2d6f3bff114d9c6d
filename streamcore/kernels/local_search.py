"""All of `solvers/breathing.py` in one call, for problems so small that Python would take the time.

It makes the same moves from the same random numbers. Centres are in the tiles' coordinates.
A partition is five arrays, with room for more centres than it has: the centres; for each one the
sum of weight x point, the weight and the number of its points; the labels; the gaps; and the cost.
"""

from typing import Any

import numpy as np

from .._types import Array, Floats
from .compile import inlined, kernel
from .distances import find_nearest, find_runner_up
from .draws import draw_rows

_BLOCK = 16


@inlined
def _copy(source: Array, target: Array) -> None:
    for place in range(source.size):
        target.flat[place] = source.flat[place]


@inlined
def _copy_partition(source: Any, target: Any) -> None:
    _copy(source[0], target[0])
    _copy(source[1], target[1])
    _copy(source[2], target[2])
    _copy(source[3], target[3])
    _copy(source[4], target[4])


@inlined
def _add(totals: Floats, label: int, points: Floats, row: int, sign: float) -> None:
    for column in range(points.shape[1]):
        totals[np.uint32(label), column] += sign * points[row, column]


@inlined
def _assign(problem: Any, partition: Any, k: int) -> bool:
    """Whether a label changed. Few do, so the sums are amended rather than made again."""
    tiles, weights, weighted, found = problem
    centres, totals, labels, gaps, cost = partition
    find_nearest(tiles, centres[:k], None, found, gaps)
    total, has_changed = 0.0, False
    for row in range(len(weights)):
        total += weights[row] * gaps[row]
    cost[0] = total
    for first in range(0, len(weights), _BLOCK):
        differences = 0
        for row in range(first, first + _BLOCK):
            differences |= found[np.uint64(row)] ^ labels[np.uint64(row)]
        for row in range(first, min(first + _BLOCK, len(weights)) if differences else first):
            if found[row] != labels[row]:
                _add(totals, labels[row], weighted, row, -1.0)
                _add(totals, found[row], weighted, row, 1.0)
                labels[row], has_changed = found[row], True
    return has_changed


@inlined
def _move_to_means(problem: Any, partition: Any, k: int) -> None:
    """A centre with no points goes to the costliest."""
    _, weights, weighted, _ = problem
    centres, totals, _, gaps, _ = partition
    width = centres.shape[1]
    for centre in range(k):
        sums, place = totals, centre
        if totals[centre, width + 1] == 0 or totals[centre, width] <= 0:
            sums, place = weighted, 0
            for row in range(len(weights)):
                if weights[row] * gaps[row] > weights[place] * gaps[place]:
                    place = row
            gaps[place] = 0
        for axis in range(width):
            centres[centre, axis] = sums[place, axis] / sums[place, width]


@kernel
def _descend(
    problem: Any, partition: Any, k: int, tolerance: float, rival: float, most: int
) -> None:
    cost, before = partition[4], np.inf
    for step in range(most + 1):
        if step:
            _move_to_means(problem, partition, k)
        has_changed, gain = _assign(problem, partition, k), before - cost[0]
        if step and (not has_changed or gain <= tolerance * cost[0] or cost[0] - 20 * gain > rival):
            break
        before = cost[0]


@kernel
def _drop(problem: Any, partition: Any, count: int, k: int, spares_last: bool) -> None:
    """Keep k of `count` centres."""
    tiles, weights, _, _ = problem
    centres, totals, labels, gaps, _ = partition
    seconds, utility = np.empty(len(gaps)), np.zeros(count)
    find_runner_up(tiles, centres[:count], seconds)
    for row in range(len(weights)):
        utility[np.uint32(labels[row])] += weights[row] * (seconds[row] - gaps[row])
    frozen, places = np.zeros(count), np.zeros(count)
    frozen[count - 1] = frozen_count = 1 if spares_last else 0
    for _ in range(count - k):
        least = -1
        for centre in range(count):
            if places[centre] == frozen[centre] == 0 and (
                least < 0 or utility[centre] < utility[least]
            ):
                least = centre
        places[least], neighbour, nearest = -1, 0, np.inf
        for centre in range(count):
            gap = 0.0
            for axis in range(centres.shape[1]):
                gap += (centres[centre, axis] - centres[least, axis]) ** 2
            if centre != least and gap < nearest:
                neighbour, nearest = centre, gap
        if frozen_count < k and not frozen[neighbour]:
            frozen[neighbour], frozen_count = 1, frozen_count + 1
    # The points of a dropped centre wait under the last label, whose sums are never read.
    kept, waiting = 0, len(totals) - 1
    for centre in range(count):
        if places[centre] < 0:
            places[centre] = waiting
            continue
        for axis in range(centres.shape[1]):
            centres[kept, axis] = centres[centre, axis]
        for column in range(totals.shape[1]):
            totals[kept, column] = totals[centre, column]
        places[centre], kept = kept, kept + 1
    for centre in range(k, count):
        for column in range(totals.shape[1]):
            totals[centre, column] = 0
    for row in range(len(weights)):
        labels[row] = places[np.uint32(labels[row])]


@kernel
def _grow(problem: Any, partition: Any, k: int, is_swap: bool, uniforms: Floats) -> int:
    """Split a costly cluster for each of `uniforms`, or add any far point. Gives the new count."""
    _, weights, weighted, _ = problem
    centres, _, labels, gaps, _ = partition
    costs, factors = np.zeros(k), np.empty(len(weights))
    for row in range(0 if is_swap else len(weights)):
        costs[np.uint32(labels[row])] += weights[row] * gaps[row]
    drawn, count = np.empty(1, np.int64), k
    for draw in range(len(uniforms)):
        cluster = 0
        for centre in range(k):
            if costs[centre] > costs[cluster]:
                cluster = centre
        costs[cluster] = -1
        for row in range(len(weights)):
            factors[row] = gaps[row] * ((labels[row] == cluster) | is_swap)
        if draw_rows(weights, factors, 1, uniforms[draw : draw + 1], drawn) > 0:
            for axis in range(centres.shape[1]):
                point, own = weighted[drawn[0], axis] / weights[drawn[0]], centres[cluster, axis]
                centres[count, axis] = point if is_swap else own + 0.1 * (point - own)
            count += 1
    return count


@kernel
def search_tiles(
    tiles: Array,
    weights: Floats,
    weighted: Floats,
    centres: Array,
    depth: int,
    swaps: int,
    tolerance: float,
    most: int,
    uniforms: Floats,
) -> int:
    """Improve the `centres` in place. Returns how many of the `uniforms` that took.

    `weighted` has each point's terms of a partition's sums. A descent takes at `most` so many steps.
    """
    (k, width), used = centres.shape, 0
    padded = (len(tiles) * tiles.shape[2] // _BLOCK + 1) * _BLOCK
    places, totals = (
        np.empty((2, k + depth, width), centres.dtype),
        np.zeros((2, k + depth + 1, width + 2)),
    )
    labels, gaps, costs = np.empty((3, padded), np.int32), np.zeros((2, padded)), np.zeros((2, 1))
    for row in range(padded):
        labels[0, row] = labels[2, row] = k + depth
    problem = tiles, weights, weighted, labels[2]
    best = places[0], totals[0], labels[0], gaps[0], costs[0]
    current = places[1], totals[1], labels[1], gaps[1], costs[1]
    _copy(centres, best[0])
    _descend(problem, best, k, tolerance, np.inf, most)
    _copy_partition(best, current)
    best_cost, cost = best[4], current[4]
    while best_cost[0] > 0 and (depth or swaps) and used + depth < len(uniforms):
        is_swap = depth == 0
        if is_swap:
            _copy_partition(best, current)
            swaps -= 1
        draws = max(1, depth)
        count = _grow(problem, current, k, is_swap, uniforms[used : used + draws])
        used += draws
        _descend(problem, current, count, np.inf if is_swap else 10 * tolerance, np.inf, most)
        _drop(problem, current, count, k, is_swap)
        _descend(problem, current, k, tolerance, best_cost[0] if is_swap else np.inf, most)
        if depth and not cost[0] <= best_cost[0] * (1 - tolerance):
            depth -= 1
        if cost[0] < best_cost[0]:
            _copy_partition(current, best)
    _copy(best[0][:k], centres)
    return used
