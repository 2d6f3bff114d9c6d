"""Searching a range's events for groups up to some k, and telling whether there are more."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...._types import Floats
from ....sketch.snapshot import Snapshot
from ....sketch.stored import StoredEvents
from ....solvers.kmeans import seeded_problem
from ....solvers.kmedoids import distinct_events, one_for_each_group, search_size
from ....solvers.lloyd import Problem
from ....spaces.base import Space
from ....spaces.vectors import VectorSpace
from .as_vectors import as_vectors, rounding_steps, unrounded
from .curve import Curve, steepening
from .donors import with_donated_values
from .joining import share_apart
from .structure import Finding, find_structure

FIRST_REACH = 32
_FEWEST_ROWS, _ROWS_FOR_EACH_K, _MOST_VALUES = 6400, 100, 2**21
#: The combinations of some flags are groups only if they are few, and most of what there is.
_MOST_COMBINATIONS, _MOST_LEFT = 12, 0.3
#: The steepening that is worth a wider search; and that shows more groups, given enough rows.
_HINT, _PROOF, _ROWS_FOR_PROOF = 1.25, 1.5, 1000
#: A close look is at about one part in this many of the events, cut into each of these numbers.
_PATCHES, _PATCH_KS = 8, (20, 16, 12, 9)
_FEWEST_IN_PATCH, _MOST_IN_PATCH = 400, 3000


class Round(NamedTuple):
    reach: int
    sample: StoredEvents
    finding: Finding

    @property
    def steepening(self) -> float:
        return steepening(self.finding.curve.costs, len(self.sample))


@dataclass(frozen=True)
class Search:
    stream: Snapshot
    events: StoredEvents
    rng: np.random.Generator
    is_one_of_many: bool

    def up_to(self, reach: int) -> Round:
        sample = self._sample(reach)
        plain, possible = rounding_steps(self.stream.space, sample)
        found = self._round(sample, plain, reach)
        if (possible != plain).any() and _may_be_combinations(found.finding):
            found = self._round(sample, possible, reach)
        if found.finding.k <= _MOST_COMBINATIONS or plain.any():
            return found
        # Every row that repeats has a valley all round it. See what the distinct rows say.
        if len(distinct := _distinct(self.stream.space, sample)) > len(sample) / 2:
            return found
        once = self._round(distinct, plain, min(reach, max(2, len(distinct) // 3)))
        is_better = once.finding.structure == "clear" or found.finding.structure != "clear"
        return once._replace(reach=reach) if is_better else found

    def may_find_more(self, last: Round) -> bool:
        """Whether a wider search is worth its time."""
        finding = last.finding
        if finding.structure == "capped" or (last.steepening > _HINT and not finding.is_settled):
            return True
        if last.reach != FIRST_REACH:
            return False
        # Near the limit there may have been too few seeds to find every group.
        is_crowded = finding.structure == "clear" and finding.k > 3 * last.reach // 4
        return (is_crowded and not finding.is_settled) or self._has_finer_groups(last)

    def would_find_more(self, last: Round) -> bool:
        """Whether that is sure enough to say, where the search may go no wider."""
        finding, is_clear = last.finding, last.finding.structure == "clear"
        if not is_clear and last.steepening > _PROOF and len(last.sample) >= _ROWS_FOR_PROOF:
            return True
        # Any lane of a grid is a valley, so a few of them may pass for the only ones.
        is_doubtful = finding.structure == "none" or (is_clear and not finding.is_settled)
        return is_doubtful and last.reach == FIRST_REACH and self._has_finer_groups(last)

    def _round(self, sample: StoredEvents, steps: Floats, reach: int) -> Round:
        count = max(reach + 1, min(max(2 * reach, 16), len(sample) // 3))
        problem, seeds = self._seeded(sample, steps, count)
        finding = find_structure(problem, seeds, reach, self.rng, self.is_one_of_many)
        return Round(reach, sample, finding)

    def _sample(self, reach: int) -> StoredEvents:
        if not isinstance(space := self.stream.space, VectorSpace):
            return self.stream.condense(self.events, search_size(space, reach))
        affordable = _MOST_VALUES // self.events.points.shape[1]
        size = min(max(_FEWEST_ROWS, _ROWS_FOR_EACH_K * reach), affordable)
        return self.stream.condense(self.events, max(size, 20 * reach))

    def _seeded(self, sample: StoredEvents, steps: Floats, count: int) -> tuple[Problem, Floats]:
        space, vectors = as_vectors(self.stream.space, sample, count, self.rng)
        vectors = with_donated_values(space, unrounded(vectors, steps, self.rng), self.rng)
        return seeded_problem(space, vectors, count, self.rng)[:2]

    def _has_finer_groups(self, last: Round) -> bool:
        """From afar, a hundred groups on a grid look like an even cloud. So look at one patch."""
        space, curve = self.stream.space, last.finding.curve
        if (centres := curve.centres.get(_PATCHES)) is None or len(last.sample) < _FEWEST_IN_PATCH:
            return False
        if space.has_mean:  # The centres are then points of the space, and all the events can help.
            events, labels = self.events, space.nearest(self.events.points, centres)[0]
        else:
            events, labels = last.sample, curve.problem.assign(centres).labels
        third_largest = np.argsort(np.bincount(labels, minlength=_PATCHES))[-3]
        patch = self.stream.condense(events.where(labels == third_largest), _MOST_IN_PATCH)
        if len(patch) < _FEWEST_IN_PATCH:
            return False
        steps = rounding_steps(space, last.sample)[1]
        problem, seeds = self._seeded(patch, steps, 2 * _PATCH_KS[0])
        (close := Curve(problem)).descend(problem.descend(seeds, 1e-3), _PATCH_KS[-1])
        cuts = (problem.assign(close.centres[k]) for k in _PATCH_KS if k in close.centres)
        return any(share_apart(problem, cut) > 0.55 for cut in cuts)


def _distinct(space: Space, events: StoredEvents) -> StoredEvents:
    if events.points.ndim == 1:
        return distinct_events(space, events, len(events))
    return one_for_each_group(
        events, np.unique(events.points, axis=0, return_inverse=True)[1].ravel()
    )


def _may_be_combinations(finding: Finding) -> bool:
    costs = finding.curve.costs
    is_partial = finding.structure == "clear" and costs[finding.k - 1] > _MOST_LEFT * costs[0]
    return finding.k > _MOST_COMBINATIONS or (finding.k > 2 and is_partial)
