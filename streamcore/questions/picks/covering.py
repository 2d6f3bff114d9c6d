"""Choosing stored events that cover the data, small topics included.

Clusters go where the weight is, so a topic with a fifth of the events would get a fifth of the picks.
So a first fit tells how crowded each event's surroundings are, and a second is made with the crowded
ones lightened. Each of its clusters gives its most central event.
"""

from dataclasses import replace

import numpy as np

from ..._types import Array, Floats, Integers
from ...kernels.progress import advance, stage
from ...sketch.cells import draw
from ...sketch.grid import sums
from ...sketch.snapshot import Snapshot
from ...sketch.stored import StoredEvents
from ...solvers.kmeans import fit_many_centres
from ...spaces.base import BLOCK_DISTANCES, Space
from ...spaces.vectors import VectorSpace
from ..clusters.question import Question
from ..clusters.solving import solve
from ..range.window import Selection

# A topic's share of the picks goes as its weight to the power of one less than this.
_EVENING = 0.85
# Centres count as of one place up to about so many times an event's usual squared distance from its own.
_REACH = 0.7
# Of a pick's share of the weight.
_LEAST_CROWD = 0.1
# An event is far at so many usual distances. Events that are alone may have this share of the picks.
_ASTRAY, _MOST_STRAYS = 1.5, 0.03
# In many dimensions all cuts of a topic gain about alike, and chance would share out the picks.
# This slight price on heavy clusters shares them by weight.
_PRICE = 0.15
# With more clusters than this, a sample of them tells how crowded each is.
_MOST_COMPARED = 2048


def covering_rows(
    stream: Snapshot, selection: Selection, question: Question, count: int
) -> Integers:
    """Rows of the selection's events. There are fewer than `count` if the distinct points run out."""
    space, events, rng = stream.space, selection.events, np.random.default_rng(stream.settings.seed)

    def clustered(own: StoredEvents, is_last: bool) -> tuple[Array, Integers, Floats]:
        found = None
        if isinstance(space, VectorSpace) and space.has_mean:
            # At any count this solver is the quicker. Its high effort finds the smallest topics.
            found = fit_many_centres(space, own, count, rng, is_last, _PRICE * is_last)
        lightened = replace(selection, events=own, whole=selection.whole and own is events)
        centres, nearest = found or solve(stream, lightened, question, count, None, [])
        return centres, *(nearest or space.nearest(own.points, centres))

    centres, labels, distances = clustered(events, is_last=False)
    if distances.any():
        shares = events.weights / events.weights.sum()
        usual = float(
            np.median(distances[draw(shares, 1.0 * (distances > 0), _MOST_COMPARED, rng)])
        )
        factors = _crowds(space, shares, centres, labels, distances, usual, rng) ** -_EVENING
        centres, labels, distances = clustered(events.scaled(factors), is_last=True)
        # An event that is still alone, or far, is of no topic. Such events must not take the picks.
        are_alone = np.bincount(labels)[labels] == 1
        if are_alone.sum() > _MOST_STRAYS * count:
            factors[are_alone | (distances > _ASTRAY * usual)] = factors.min()
            _, labels, distances = clustered(events.scaled(factors), is_last=True)
    order = np.lexsort((distances, labels))
    return order[np.unique(labels[order], return_index=True)[1]]


def _crowds(
    space: Space,
    shares: Floats,
    centres: Array,
    labels: Integers,
    distances: Floats,
    usual: float,
    rng: np.random.Generator,
) -> Floats:
    """For each event, about the share of the weight that is within a usual distance of it."""
    masses, others = sums(labels, shares, len(centres)), np.arange(len(centres))
    compared = masses
    if len(centres) > _MOST_COMPARED:
        others, draws = np.unique(draw(masses[:0], masses, _MOST_COMPARED, rng), return_counts=True)
        compared = draws / _MOST_COMPARED
    around, step = masses.copy(), max(1, BLOCK_DISTANCES // len(others))
    with stage("finding the crowded places"):
        for start in range(0, len(centres), step):
            advance(start, len(centres))
            part = slice(start, start + step)
            likeness = _likeness(space.distances(centres[others], centres[part]) ** 2 / usual**2)
            around[part] = np.maximum(around[part], np.einsum("ij,j->i", likeness, compared))
    # An event that is far from its centre may be of a small topic that has no cluster yet.
    crowds = around[labels] * _likeness(np.maximum(0, (distances / usual) ** 2 - 1))
    return np.maximum(crowds, _LEAST_CROWD / len(centres))


def _likeness(squares: Floats) -> Floats:
    """Near 1 within the reach, and then soon 0."""
    return np.asarray(np.exp(-np.square(np.minimum(squares / _REACH, 30))))
