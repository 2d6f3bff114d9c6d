"""Weighted k-medoids: a full search on a small sample, then a shortlist on all stored events."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from .._types import Array, Floats, Integers
from ..sketch.cells import draw
from ..sketch.stored import StoredEvents
from ..spaces.base import Space
from .alternate import alternate, members_of
from .fasterpam import Distances, Medoids, seed_medoids

Condense: TypeAlias = Callable[[StoredEvents, int], StoredEvents]

#: FasterPAM holds the distance from each medoid to each event that it works on.
_MOST_HELD = 16_000_000
MOST_PAM_MEDOIDS = 2000
_MOST_RESTARTS = 16
_POLISH_ROUNDS = 2
_JUDGES = 96
#: A cluster may cost this many times as much, for a medoid with no gap.
_WORTH_A_WHOLE_EVENT = 1.25


def distinct_events(space: Space, events: StoredEvents, least: int) -> StoredEvents:
    """One real event for each kind, or family of kinds, with the weight of them all."""
    if (kinds := space.kinds(events.points)) is None:
        return events
    events = one_for_each_group(events, kinds)
    families = space.families(events.points, least)
    return events if families is None else one_for_each_group(events, families)


def search_size(space: Space, k: int) -> int:
    return min(max(math.isqrt(space.affordable // 2), 1000, 10 * k), _MOST_HELD // k)


def fit_pam(
    space: Space, events: StoredEvents, k: int, condense: Condense, rng: np.random.Generator
) -> Array:
    """The medoids' points. There are fewer than k if the distinct points run out."""
    k = min(k, len(events))
    sample = condense(events, search_size(space, k))
    distances = Distances(space, sample.points)
    # Small problems afford many starts, and with few points a medoid, need them.
    restarts = min(_MOST_RESTARTS, max(1, 8_000_000 // len(sample) ** 2))
    starts = (seed_medoids(distances, sample.weights, k, rng) for _ in range(restarts))
    fits = (Medoids(distances, sample.weights, start).converge(rng) for start in starts)
    medoids = sample.take(min(fits, key=lambda fit: fit.cost).rows)
    if sample is events:
        return medoids.points
    judged = condense(events, max(len(sample), min(_MOST_HELD // 2, space.affordable // 4) // k))
    # The medoids join with no weight, since the larger sample may not hold them.
    points = np.concatenate([medoids.points, judged.points])
    weights = np.concatenate([np.zeros(len(medoids)), judged.weights])
    return points[_polish(space, points, weights, len(medoids), rng)]


def fit_alternate(space: Space, sample: StoredEvents, k: int, rng: np.random.Generator) -> Array:
    seeds = seed_medoids(Distances(space, sample.points, hold=False), sample.weights, k, rng)
    return sample.points[alternate(space, sample.points, sample.weights, seeds)]


def without_gaps(space: Space, events: StoredEvents, medoids: Array) -> Array:
    """A medoid is shown as a real event, so one with a filled value gives way to a whole one nearby."""
    if events.gaps is None:
        return medoids
    (labels, distances), medoids = space.nearest(events.points, medoids), medoids.copy()
    are_whole = events.gaps.sum(axis=1) == 0
    for cluster, members in enumerate(members_of(labels, len(medoids))):
        if len(whole := members[are_whole[members]]):
            nearest, weights = whole[distances[whole].argmin()], events.weights[members]
            cost = space.distances(events.points[members], events.points[[nearest]])[0] @ weights
            if cost <= _WORTH_A_WHOLE_EVENT * distances[members] @ weights:
                medoids[cluster] = events.points[nearest]
    return medoids


def _polish(
    space: Space, points: Array, weights: Floats, k: int, rng: np.random.Generator
) -> Integers:
    medoids = Medoids(Distances(space, points, hold=False), weights, np.arange(k))
    each = max(2, space.affordable // len(points) // k)
    for _ in range(_POLISH_ROUNDS):
        shortlist = [draw(weights, medoids.gaps, k, rng)]
        for members in members_of(medoids.labels, k):
            shortlist.append(
                members[_most_central(space, points[members], weights[members], each, rng)]
            )
        if not medoids.sweep(rng.permutation(np.concatenate(shortlist))):
            break
    return medoids.rows


def _most_central(
    space: Space, points: Array, weights: Floats, count: int, rng: np.random.Generator
) -> Integers:
    """The points that are nearest, in sum, to a weighted sample of the others."""
    if len(points) <= count or not len(judges := draw(weights, np.ones(len(points)), _JUDGES, rng)):
        return np.arange(min(count, len(points)))
    return np.argsort(space.distances(points, points[judges]).sum(axis=0), kind="stable")[:count]


def one_for_each_group(events: StoredEvents, groups: Integers) -> StoredEvents:
    """The heaviest event of each group, standing for the whole group."""
    order = np.argsort(-events.weights, kind="stable")
    heaviest = order[np.unique(groups[order], return_index=True)[1]]
    weights, counts = (
        np.bincount(groups, values).astype(float) for values in (events.weights, events.counts)
    )
    return replace(events.take(heaviest), weights=weights, counts=counts)
