"""Local search for k-means: Fritzke's breathing (2020), weighted, and then single swaps."""

import numpy as np

from .._types import Floats
from ..kernels.abandon import stop_if_abandoned
from ..kernels.local_search import search_tiles
from ..kernels.turns import out_of_turn
from ..sketch.cells import draw
from .lloyd import MOST_ITERATIONS, Partition, Problem

_DEPTH = 5
_SWAPS, _MOST_TO_SWAP = 25, 256
_TOLERANCE = 1e-4
# Up to these multiply-adds in a pass, and these centres, the passes cost less than calling them.
_SMALL_PASS, _FEW_CENTRES = 2_000_000, 64
_MOST_DRAWS = 1024


def improve(
    problem: Problem, centres: Floats, rng: np.random.Generator, is_one_of_many: bool
) -> Partition:
    """The search in one call takes seconds to compile, which only many small problems repay."""
    if is_one_of_many and _is_small(problem, centres):
        return problem.descend(_search_in_one_call(problem, centres, rng), _TOLERANCE)
    best = problem.descend(centres, _TOLERANCE)
    if len(centres) > 1 and best.cost > 0:
        best = _breathe(problem, best, rng)
        # Each swap costs a full pass, and among so many centres gains next to nothing.
        if len(centres) <= _MOST_TO_SWAP:
            best = _swap(problem, best, rng)
    return best


def _is_small(problem: Problem, centres: Floats) -> bool:
    """And plain: running sums suit neither a sphere, nor points or weights of very unlike sizes."""
    weights = problem.weights
    return (
        1 < len(centres) <= _FEW_CENTRES
        and len(weights) * centres.size <= _SMALL_PASS
        and problem.tiles.data.dtype == np.float32
        and not problem.is_spherical
        and bool(problem.units.all() and weights.min() > 1e-9 * weights.max())
    )


def _search_in_one_call(problem: Problem, centres: Floats, rng: np.random.Generator) -> Floats:
    stop_if_abandoned()
    tiles, weights = problem.tiles.data, np.array(problem.weights)
    terms = problem.place(problem.rows) * weights[:, None], weights, np.ones(len(weights))
    weighted = np.ascontiguousarray(np.column_stack(terms))
    placed, depth = problem.place(centres).astype(np.float32, "C"), min(_DEPTH, len(centres))
    before, uniforms = rng.bit_generator.state, rng.random(_MOST_DRAWS)
    with out_of_turn():
        used = search_tiles(
            tiles, weights, weighted, placed, depth, _SWAPS, _TOLERANCE, MOST_ITERATIONS, uniforms
        )
    # Later draws are then those that would have followed the search in Python.
    rng.bit_generator.state = before
    rng.random(used)
    return problem.unplace(placed)


def _breathe(problem: Problem, best: Partition, rng: np.random.Generator) -> Partition:
    """Add centres where the error is highest, and remove as many of the least useful."""
    k, current = len(best.centres), best
    depth = min(max(_DEPTH, k // 20), k)
    while depth and best.cost > 0:
        split = split_costliest(problem, current, depth, rng)
        grown = problem.descend(split, 10 * _TOLERANCE, current)
        current = problem.descend(drop_least_useful(problem, grown, k), _TOLERANCE, grown)
        if current.cost > best.cost * (1 - _TOLERANCE):
            depth = depth - 1 if depth <= _DEPTH else depth // 2
        best = min(best, current, key=lambda partition: partition.cost)
    return best


def _swap(problem: Problem, best: Partition, rng: np.random.Generator) -> Partition:
    """Try events far from their centre as centres. Splitting never finds a small group that
    lies between larger ones."""
    k = len(best.centres)
    for _ in range(_SWAPS):
        if not len(drawn := draw(problem.weights, best.gaps, 1, rng)):
            break
        grown = problem.descend(np.vstack([best.centres, problem.rows[drawn]]), np.inf, best)
        dropped = drop_least_useful(problem, grown, k, k)
        trial = problem.descend(dropped, _TOLERANCE, grown, best.cost)
        best = min(best, trial, key=lambda partition: partition.cost)
    return best


def split_costliest(
    problem: Problem, partition: Partition, count: int, rng: np.random.Generator
) -> Floats:
    centres, labels = partition.centres, partition.labels
    twins = []
    for cluster in np.argsort(-problem.cluster_costs(partition), kind="stable")[:count]:
        # A step toward one of its own points suits any scale and any shape of cluster.
        for row in draw(problem.weights, partition.gaps * (labels == cluster), 1, rng):
            twins.append(centres[cluster] + 0.1 * (problem.rows[row] - centres[cluster]))
    return np.vstack([centres, *twins])


def drop_least_useful(
    problem: Problem, partition: Partition, k: int, spared: int | None = None
) -> Floats:
    centres = partition.centres
    regret = problem.weights * (problem.runner_up(centres) - partition.gaps)
    utility = np.bincount(partition.labels, regret, len(centres))
    kept, frozen = np.ones(len(centres), bool), set() if spared is None else {spared}
    for centre in np.argsort(utility, kind="stable").tolist():
        if kept.sum() == k:
            break
        if centre not in frozen:
            kept[centre] = False
            # Close neighbours each look useless only because of the other.
            if len(frozen) < k:
                frozen.add(problem.neighbour(centres, centre))
    return centres[kept]
