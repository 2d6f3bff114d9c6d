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
from ...spaces.base import BLOCK_DISTANCES, Space
from ..clusters.question import Question
from ..clusters.solving import solve
from ..range.window import Selection

# A topic's share of the picks goes as its weight to the power of one less than this.
_EVENING = 0.75
# With more clusters than this, a sample of them tells how crowded each is.
_MOST_COMPARED = 2048


def covering_rows(
    stream: Snapshot, selection: Selection, question: Question, count: int
) -> Integers:
    """Rows of the selection's events. There are fewer than `count` if the distinct points run out."""

    def clustered(own: Selection, asked: Question) -> tuple[Array, Integers, Floats]:
        centres, nearest = solve(stream, own, asked, count, None, [])
        return centres, *(nearest or stream.space.nearest(own.events.points, centres))

    events, (centres, labels, distances) = selection.events, clustered(selection, question)
    if distances.any():
        rng = np.random.default_rng(stream.settings.seed)
        crowds = _crowds(
            stream.space, events.weights / events.weights.sum(), centres, labels, distances, rng
        )
        evened = replace(selection, events=events.scaled(crowds**-_EVENING), whole=False)
        # The last few per cent of the cost are the smallest topics.
        thorough = question._replace(effort="high" if question.method == "kmeans" else "normal")
        _, labels, distances = clustered(evened, thorough)
    order = np.lexsort((distances, labels))
    return order[np.unique(labels[order], return_index=True)[1]]


def _crowds(
    space: Space,
    shares: Floats,
    centres: Array,
    labels: Integers,
    distances: Floats,
    rng: np.random.Generator,
) -> Floats:
    """For each event, about the share of the weight that is within a usual distance of it."""
    squares = distances**2
    usual = float(np.median(squares[draw(shares[:0], shares * (squares > 0), _MOST_COMPARED, rng)]))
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
            likeness = np.exp(-2 * space.distances(centres[others], centres[part]) ** 2 / usual)
            around[part] = np.maximum(around[part], np.einsum("ij,j->i", likeness, compared))
    # An event that is far from its centre may be of a small topic that has no cluster yet.
    return np.maximum(around[labels] * np.exp(np.minimum(0, 1 - squares / usual)), shares)
