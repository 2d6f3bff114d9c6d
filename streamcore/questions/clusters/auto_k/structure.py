"""What a sample of vectors holds: clear groups, weak ones, or no structure at all."""

from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from ...._types import Floats
from ....solvers.breathing import improve
from ....solvers.islands import parted_by_gaps
from ....solvers.lloyd import Partition, Problem
from .cloud import is_one_cloud
from .curve import Curve, bends
from .joining import join_within_groups, share_apart, with_small_groups, without_doubtful_valleys

#: "capped" means that there are more groups than the search was allowed.
Structure: TypeAlias = Literal["clear", "weak", "none", "capped"]

#: Bends from which the curve has a say; is past what any even cloud gives; and overrules a
#: doubtful valley.
_BEND, _STRONG_BEND, _SHARP_BEND = 1.6, 2.1, 3.0
#: Groups that account for this share of the cost are the story, whatever is within them.
_MOST_OF_THE_COST = 0.7
#: Weak groups are only of use if they are few enough to read.
MOST_WEAK = 10
#: The events that each cluster needs, on average, where there are no valleys to go by.
_ROWS_IN_BEND, _ROWS_IN_WEAK = 5, 10
#: Any long cloud is best cut in two, so that says little unless the curve bends this much.
_BEND_FOR_TWO = 1.5
_FEWEST_IN_GROUP = 3
#: With fewer events in each group, a shallow valley goes unseen and the curve is the better guide.
_ROWS_FOR_VALLEYS = 200
_SMOOTH_FROM = 34
#: Centres stand for some groups only if k-means leaves this share of the events in their own.
_MOST_IN_PLACE = 0.98


class Finding(NamedTuple):
    k: int
    structure: Structure
    #: The groups' own centres, if they are clear.
    centres: Floats | None
    curve: Curve
    #: For k = 1, 2, ...
    bends: Floats

    @property
    def is_settled(self) -> bool:
        """Whether both the valleys and the curve point to this k."""
        return self.structure == "clear" and bool(self.bends[self.k - 1] >= _STRONG_BEND)


def find_structure(
    problem: Problem, seeds: Floats, most: int, rng: np.random.Generator, is_one_of_many: bool
) -> Finding:
    """`seeds` should be about twice `most`, which is the largest k that may be chosen."""
    curve = Curve(problem)
    groups = with_small_groups(curve, join_within_groups(curve, seeds, most + 4), rng)
    bent = _completed(curve, len(groups.centres), rng, is_one_of_many)
    return Finding(*_verdict(curve, bent, groups, most), curve, bent)


def _completed(curve: Curve, groups: int, rng: np.random.Generator, is_one_of_many: bool) -> Floats:
    """Fill in the curve down to k = 1, and give its bends."""
    problem, top = curve.problem, max(curve.centres)
    curve.descend(curve.partition(max(groups, _SMOOTH_FROM)))
    sharpest, bend = _sharpest(bends(curve.costs, len(problem.rows)), 3 * top // 4 + 1)
    if sharpest != groups or bend < _STRONG_BEND:
        # One misplaced centre moves a bend by one, so search harder where the answer may be.
        near = max(sharpest + 3 if bend >= _STRONG_BEND else 0, MOST_WEAK + 4)
        curve.descend(improve(problem, curve.partition(near).centres, rng, is_one_of_many))
        curve.ascend(min(top, MOST_WEAK + 2), rng)
    return bends(curve.costs, len(problem.rows))


def _sharpest(bent: Floats, most: int) -> tuple[int, float]:
    """The k up to `most` at which the curve bends most, and how much."""
    return int(bent[:most].argmax()) + 1, float(bent[:most].max())


def _verdict(
    curve: Curve, bent: Floats, groups: Partition, most: int
) -> tuple[int, Structure, Floats | None]:
    problem = curve.problem
    found = _agreed(curve, bent, groups)
    has_groups = found is not None and _are_groups(found)
    if found is not None and has_groups and _tell_the_story(curve, bent, found):
        k = len(found.centres)
        return (k, "clear", found.centres) if k <= most else (most, "capped", None)
    if (most := min(most, len(bent))) == 1:
        return 1, "none", None
    rows = len(problem.rows)
    sharpest, bend = _sharpest(bent, min(most, max(2, rows // _ROWS_IN_BEND)))
    if bend >= _STRONG_BEND and curve.costs[sharpest - 1] < curve.costs[0] / 2:
        return sharpest, "weak", None
    if not has_groups and is_one_cloud(problem.rows, problem.weights, problem.units):
        centres = _side_by_side(problem)
        return (len(centres), "clear", centres) if 1 < len(centres) <= most else (1, "none", None)
    return _useful_k(bent[: min(most, max(3, rows // _ROWS_IN_WEAK))]), "weak", None


def _side_by_side(problem: Problem) -> Floats:
    """The centres of long groups that lie side by side, as when one column is only noise.

    Joining clusters misses those, since cutting across them costs less than parting them.
    """
    groups = parted_by_gaps(problem.rows, problem.weights)
    means = [np.average(problem.rows[own], axis=0, weights=problem.weights[own]) for own in groups]
    fitted = problem.descend(np.array(means), 0)
    in_place = sum((fitted.labels[own] == place).sum() for place, own in enumerate(groups))
    return fitted.centres if in_place >= _MOST_IN_PLACE * len(problem.rows) else fitted.centres[:1]


def _agreed(curve: Curve, bent: Floats, groups: Partition) -> Partition | None:
    """The groups, as the valleys and the curve together have them."""
    problem, count = curve.problem, len(groups.centres)
    sharpest, bend = _sharpest(bent, 3 * len(bent) // 4 + 1)
    if sharpest <= count and bend >= _SHARP_BEND:
        return without_doubtful_valleys(problem, groups, sharpest)
    if bend < _STRONG_BEND:  # A slight bend at a large k is only roughness.
        sharpest, bend = _sharpest(bent, MOST_WEAK)
    if sharpest > count and bend >= _BEND:
        # One valley that is missed sets off a run of joins, which the curve does not follow.
        at_bend = curve.partition(sharpest)
        if _are_groups(at_bend) and share_apart(problem, at_bend) > 0.5:
            return at_bend
        if bent[count - 1] < _BEND and len(problem.rows) < _ROWS_FOR_VALLEYS * sharpest:
            return None
    if bent[count - 1] >= _BEND or len(without_doubtful_valleys(problem, groups, 1).centres) > 1:
        return groups
    return None


def _are_groups(partition: Partition) -> bool:
    """False for one group and some stray events, and where most clusters have only one or two events."""
    sizes = np.bincount(partition.labels, minlength=len(partition.centres))
    return bool((sizes >= _FEWEST_IN_GROUP).sum() >= max(2, len(sizes) / 2))


def _tell_the_story(curve: Curve, bent: Floats, groups: Partition) -> bool:
    """Whether the groups describe the events. A few islands beside a mainland with its own shape do not."""
    problem = curve.problem
    if groups.cost <= (1 - _MOST_OF_THE_COST) * curve.costs[0]:
        return True
    weights = np.bincount(groups.labels, problem.weights)
    if bent[len(groups.centres) - 1] >= _SHARP_BEND:
        return True
    own = groups.labels == weights.argmax()
    return is_one_cloud(problem.rows[own], problem.weights[own], problem.units)


def leaning_to_few(bent: Floats) -> Floats:
    """The curve is rougher at larger k, and where no k stands out a small one is easier to use."""
    return np.asarray(bent * np.arange(1, len(bent) + 1) ** -0.2)


def _useful_k(bent: Floats) -> int:
    merits = leaning_to_few(bent[:MOST_WEAK])
    if len(merits) > 2 and bent[1] < _BEND_FOR_TWO:
        merits[1] = 0
    return int(merits[1:].argmax()) + 2
