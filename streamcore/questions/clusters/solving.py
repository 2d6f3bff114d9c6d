"""Which solver finds a question's centres, and on which of the stored events."""

from functools import partial

import numpy as np

from ..._types import Array, Floats
from ...errors import DataError
from ...sketch.snapshot import Snapshot
from ...sketch.stored import StoredEvents
from ...solvers.kmeans import Centres, fit_kmeans, fit_many_centres, has_many_centres, polish
from ...solvers.kmedoids import (
    MOST_PAM_MEDOIDS,
    distinct_events,
    fit_alternate,
    fit_pam,
    without_gaps,
)
from ...spaces.vectors import VectorSpace
from ...spelling import option
from ..range.window import Selection
from .question import Question

# With few centres, high effort takes the best of so many searches.
_SEARCHES = 4


def solve(
    stream: Snapshot,
    selection: Selection,
    question: Question,
    k: int,
    start: Floats | None,
    notices: list[str],
) -> Centres:
    """`start` has the centres that came with the choice of k, if any did."""
    space, events = stream.space, selection.events
    rng, is_high = np.random.default_rng(stream.settings.seed), question.effort == "high"
    if question.method == "kmedoids":
        distinct = distinct_events(space, events, k)
        if space.name == "tokens" and len(distinct) > k:
            notices.append(
                f"there are about {len(distinct):,} kinds of message, so some share a cluster: raise k "
                "to see each, or list them all with `streamcore patterns` (in Python, patterns())"
            )
        search = partial(_medoids, stream, selection, question, distinct, k, rng)
    else:
        assert isinstance(space, VectorSpace)
        if question.balanced or (start is None and has_many_centres(events, k)):
            if found := fit_many_centres(
                space, events, k, rng, is_high, is_balanced=question.balanced
            ):
                return found
            if question.balanced:
                raise DataError(
                    f"some events lie over 1e15 times as far out as the others, too far for {option('balanced')}: "
                    "leave them out, or take the features' logs"
                )
        if start is not None:  # A search would give up a small group to halve a large one.
            return Centres(polish(space, events, start))
        sample = partial(sample_to_search, stream, selection, k)
        search = partial(
            fit_kmeans, space, sample, events, k, rng, is_one_of_many(stream, question)
        )
    if not is_high:
        return Centres(search())
    power = 2 if question.method == "kmeans" else 1
    tried = (search() for _ in range(_SEARCHES))
    return Centres(
        min(tried, key=lambda own: events.weights @ space.nearest(events.points, own)[1] ** power)
    )


def is_one_of_many(stream: Snapshot, question: Question) -> bool:
    """A key that is asked for alone must get the same answer as among all the keys."""
    return bool(stream.settings.by) and question.scope.where is not None


def sample_to_search(stream: Snapshot, selection: Selection, k: int) -> StoredEvents:
    size = stream.settings.size
    if len(selection.events) <= size:
        return selection.events
    if selection.whole and 20 * k <= size:
        return stream.coreset
    return stream.condense(selection.events, max(size, 20 * k))


def _medoids(
    stream: Snapshot,
    selection: Selection,
    question: Question,
    distinct: StoredEvents,
    k: int,
    rng: np.random.Generator,
) -> Array:
    space, is_large = stream.space, min(k, len(distinct)) > MOST_PAM_MEDOIDS
    if question.solver == "alternate" or question.k == "fastest" or is_large:
        sample = distinct_events(space, sample_to_search(stream, selection, k), k)
        medoids = fit_alternate(space, sample, k, rng)
    else:
        medoids = fit_pam(space, distinct, k, stream.condense, rng)
    return without_gaps(space, selection.events, medoids)
