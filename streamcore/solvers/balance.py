"""Centres whose clusters have near-equal weights, when each event simply goes to the nearest.

So the balance holds in a model, or in another library's index, with no quota or offset to carry along.
A cluster's *load* is its weight over the mean.
"""

from dataclasses import replace

import numpy as np

from .._types import Floats, Integers
from ..kernels.progress import stage
from .bisecting import halves_of
from .grouping import Grouping
from .hartigan import move_to_neighbours
from .neighbours import neighbours_of

# The greatest load to aim for, and to settle for. The stream's will be higher than the sample's.
_AIM, _NEAR_ENOUGH = 1.2, 1.35
# A cluster past the first load is halved, and one short of the second gives up its centre.
_HEAVY, _LIGHT = 1.3, 0.4
_MOST_ROUNDS, _PATIENCE, _NUDGES, _STEP, _NEIGHBOURS = 16, 2, 10, 0.3, 48
# No row moves a centre of this mass, so Hartigan's moves just find the nearest.
_IMMOVABLE = 1e18


def balanced_centres(start: Grouping, rng: np.random.Generator) -> tuple[Floats, Integers]:
    """And their labels. `start` has even masses, but its rows need not be with their nearest centres."""
    fixed = np.full(len(start), _IMMOVABLE)
    grouping = replace(start, masses=fixed, evenness=0.0, is_spherical=False)
    best, least, waited = (start.centres.astype(float), start.labels), np.inf, 0
    for number in range(_MOST_ROUNDS):
        with stage(f"balancing {len(start):,} clusters, round {number + 1}"):
            _assign(grouping, np.arange(len(grouping.rows)))
            waited += 1
            if (fault := _fault(_loads(grouping))) < least:
                best = (grouping.centres.astype(float), grouping.labels.copy())
                least = fault
                waited = 0
            if least <= _AIM or (least <= _NEAR_ENOUGH and waited >= _PATIENCE):
                break
            if number:
                _move_light_to_heavy(grouping, start.is_spherical, rng)
            neighbours = neighbours_of(grouping, _NEIGHBOURS)
            for left in range(_NUDGES + 1, 1, -1):
                rivals = move_to_neighbours(grouping, neighbours)[1]
                _nudge(grouping, rivals, _STEP * left / (_NUDGES + 1), start.is_spherical)
    return best


def _loads(grouping: Grouping) -> Floats:
    return np.bincount(grouping.labels, grouping.weights, len(grouping)) * (
        len(grouping) / len(grouping.rows)
    )


def _fault(loads: Floats) -> float:
    """The greatest load, or its like for a cluster that is too light. An empty one would be lost."""
    return float(max(loads.max(), _AIM + (_LIGHT - loads.min()) / 2) + np.count_nonzero(loads == 0))


def _assign(grouping: Grouping, rows: Integers) -> None:
    grouping.labels[rows], grouping.gaps[rows] = grouping.nearest(rows)


def _nudge(grouping: Grouping, rivals: Integers, step: float, is_spherical: bool) -> None:
    """Move both centres of each border toward the heavier, as far as the border has rows near it."""
    from scipy import sparse  # Slow to import.

    k, near, loads = len(grouping), np.flatnonzero(rivals >= 0), np.minimum(_loads(grouping), 2)
    borders = sparse.csr_array(
        (grouping.weights[near], (grouping.labels[near], rivals[near])), (k, k)
    )
    both = (borders + borders.T).tocoo()
    totals = np.maximum(both.sum(axis=1), 0.1 * len(rivals) / k)
    shares = step * both.data * (loads[both.col] - loads[both.row]) / totals[both.row]
    pulls = sparse.csr_array((shares, (both.row, both.col)), (k, k))
    centres = grouping.centres.astype(float)
    _place(
        grouping, centres + (pulls @ centres - pulls.sum(axis=1)[:, None] * centres), is_spherical
    )


def _move_light_to_heavy(grouping: Grouping, is_spherical: bool, rng: np.random.Generator) -> None:
    """Halve the heaviest clusters, each with the centre of one of the lightest."""
    loads = _loads(grouping)
    order = np.argsort(loads, kind="stable")
    count = max(np.count_nonzero(loads > _HEAVY), np.count_nonzero(loads < _LIGHT))
    heavy = order[::-1][: np.count_nonzero(loads > 1)]
    halves = halves_of(grouping, heavy, 1e9 * grouping.cost / len(grouping.rows), rng)
    heavy = heavy[halves.masses[heavy].min(axis=1) > 0][:count]
    are_worth_it = loads[order[: len(heavy)]] < 0.6 * loads[heavy]
    light, heavy = order[: len(heavy)][are_worth_it], heavy[are_worth_it]
    centres = grouping.centres.copy()
    centres[heavy], centres[light] = halves.centres(grouping, heavy).swapaxes(0, 1)
    _place(grouping, centres, is_spherical)
    _assign(grouping, np.flatnonzero(np.isin(grouping.labels, [heavy, light])))


def _place(grouping: Grouping, centres: Floats, is_spherical: bool) -> None:
    if is_spherical:
        lengths = np.linalg.norm(centres, axis=1, keepdims=True)
        centres = np.where(lengths > 1e-6, centres / np.maximum(lengths, 1e-6), grouping.centres)
    grouping.centres = centres.astype(grouping.rows.dtype)
