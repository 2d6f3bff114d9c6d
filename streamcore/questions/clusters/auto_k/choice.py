"""k="auto": how far to search, on which events, and what to report."""

from itertools import takewhile
from typing import NamedTuple

import numpy as np

from ...._types import Floats
from ....sketch.snapshot import Snapshot
from ....sketch.stored import StoredEvents
from ....solvers.fasterpam import Distances, Medoids, seed_medoids
from ....solvers.kmedoids import distinct_events, search_size
from ....spaces.base import Space
from ...range.window import Selection
from .as_vectors import rounding_steps
from .curve import Curve, bends
from .search import FIRST_REACH, Search
from .structure import MOST_WEAK, Finding, Structure, leaning_to_few

#: How far the search goes for a single answer, where no `max_k` was given.
FURTHEST_K = 256
_WIDENING = 4
_FEWEST_FOR_EACH_K = 4
_RUNNERS_UP = 3


class Score(NamedTuple):
    k: int
    cost: float
    score: float


class Choice(NamedTuple):
    k: int
    scores: list[Score]
    #: None for a log, whose kinds are not a matter of judgement.
    structure: Structure | None = None
    runners_up: tuple[int, ...] = ()
    #: Where k-means should start from, if the groups are clear.
    centres: Floats | None = None


def choose_k(
    stream: Snapshot, selection: Selection, is_kmeans: bool, most: int, is_one_of_many: bool
) -> Choice:
    """`most` is the largest k that may be chosen."""
    rng, events = np.random.default_rng(stream.settings.seed), selection.events
    if not (selection.exact or selection.whole):
        most = max(1, min(most, int(selection.effective_size)))
    if stream.space.name == "tokens":
        return _one_for_each_kind(stream, events, min(most, stream.settings.max_k), rng)
    search = Search(stream, events, rng, is_one_of_many)
    limit = min(most, max(2, len(events) // _FEWEST_FOR_EACH_K))
    best = last = search.up_to(min(limit, FIRST_REACH))
    while last.reach < limit and search.may_find_more(last):
        last = search.up_to(min(limit, last.reach * _WIDENING))
        has_more = last.finding.k > best.reach and last.finding.structure != "weak"
        if has_more or best.finding.structure == "capped":
            best = last
    finding = best.finding
    if last.reach == most and search.would_find_more(last):
        best, finding = last, last.finding._replace(k=most, structure="capped", centres=None)
    elif finding.structure == "capped" and limit < most:
        finding = finding._replace(structure="weak")  # No flag would help: the events are too few.
    costs = _costs(stream.space, best.sample, finding.curve, best.reach, is_kmeans)
    scores, centres = _scores(costs, finding.bends), finding.centres if is_kmeans else None
    return Choice(finding.k, scores, finding.structure, _runners_up(finding, len(costs)), centres)


def sliced(choice: Choice) -> Choice:
    """One cloud, cut up all the same: a change within it shows only as one of its slices changing."""
    if choice.structure != "none" or not (ks := [k for k in choice.runners_up if k > 2]):
        return choice
    return choice._replace(k=ks[0], runners_up=tuple(k for k in choice.runners_up if k != ks[0]))


def _costs(space: Space, sample: StoredEvents, curve: Curve, most: int, is_kmeans: bool) -> Floats:
    """The search's own costs are those of k-means, and may be on other vectors than the events'."""
    problem, costs = curve.problem, []
    if is_kmeans and not rounding_steps(space, sample)[0].any():
        return curve.costs[:most]
    for k in takewhile(curve.centres.__contains__, range(1, most + 1)):
        centres = curve.centres[k]
        if not is_kmeans:
            centres = sample.points[problem.gaps(centres).argmin(axis=1)]
        costs.append(sample.weights @ space.nearest(sample.points, centres)[1] ** (1 + is_kmeans))
    return np.array(costs)


def _scores(costs: Floats, bent: Floats) -> list[Score]:
    return [Score(k + 1, float(cost), float(bent[k])) for k, cost in enumerate(costs)]


def _runners_up(finding: Finding, most: int) -> tuple[int, ...]:
    """The next best, among those that are not much larger."""
    merits = leaning_to_few(finding.bends[: min(most, max(MOST_WEAK, 3 * finding.k // 2))])
    ks = np.argsort(-merits, kind="stable")[: np.count_nonzero(merits)] + 1
    return tuple(ks[ks != finding.k][:_RUNNERS_UP].tolist())


def _one_for_each_kind(
    stream: Snapshot, events: StoredEvents, most: int, rng: np.random.Generator
) -> Choice:
    """Each kind of message is worth seeing, however light."""
    space = stream.space
    kinds = stream.condense(distinct_events(space, events, most), search_size(space, most))
    distances, costs = Distances(space, kinds.points), list[float]()
    rows = seed_medoids(distances, kinds.weights, most + 2, rng)
    while len(rows):
        medoids = Medoids(distances, kinds.weights, rows).converge(rng)
        costs.insert(0, medoids.cost)
        rows = np.delete(medoids.rows, medoids.least_useful() if len(rows) > 1 else 0)
    bent = bends(np.array(costs), float(events.counts.sum()))
    return Choice(min(most, len(costs)), _scores(np.array(costs[:most]), bent))
