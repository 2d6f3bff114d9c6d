"""The groups of events that empty space parts from each other, however many they are.

A fit's clusters will not do for this: at another k they cut one group in two, or join two.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from .._types import Floats, Integers
from ..sketch.stored import StoredEvents
from ..spaces.spreads import deviations_of, steps_around
from ..spaces.vectors import Euclidean
from .kmeans import seeded_problem

#: A group is looked for down to this share of the weight, and this many stored events.
_LIGHTEST, _FEWEST = 0.004, 12
#: Embeddings have no feature that parts groups by itself, and sorting them all is slow.
_MOST_SORTED = 128
_CUTS_TRIED, _MOST_CELLS = 8, 160
#: Two normal groups pass either test when they are about five deviations apart.
_CLEAR_GAP, _CLEAR_CELLS = 0.5, 2.5
#: Groups of this share are told apart from about four deviations. Flat halves would give 1.73.
_LARGE, _CLEAR_WAIST = 0.08, 1.8
#: The way between two groups is looked at in so many steps, and one must be this much emptier.
_STEPS, _VALLEY = 4, 0.9
#: Among n events, a gap must be clearer by this over n.
_LUCK = 30


class Group(NamedTuple):
    members: Integers
    share: float
    parts: list["Group"]

    def leaves(self) -> list["Group"]:
        return [leaf for part in self.parts for leaf in part.leaves()] or [self]


def find_groups(rows: Floats, weights: Floats, rng: np.random.Generator) -> Group:
    """All the rows, as a tree of groups."""
    # The step from one whole number to the next is not empty space.
    down, up = steps_around(rows)
    rows = rows + rng.uniform(-down, up) / 2
    shares = weights / weights.sum()

    def group_of(members: Integers) -> Group:
        own, parts = shares[members], []
        if own.sum() >= 2 * _LIGHTEST and len(members) >= 2 * _FEWEST:
            # Each part is searched in its own units, so a tight one may hold tighter ones.
            deviations = deviations_of(rows[members], own)
            scaled = (rows[members] - rows[members[0]]) / np.where(deviations > 0, deviations, 1)
            parts = (
                _cut_at_gap(scaled, own)
                or _cut_between_cells(scaled, own, rng)
                or _cut_at_waist(scaled, own, rng)
            )
        return Group(members, float(own.sum()), [group_of(members[part]) for part in parts])

    return group_of(np.arange(len(rows)))


def parted_by_gaps(rows: Floats, weights: Floats) -> list[Integers]:
    """The large groups that have empty space between them along some one column."""
    shares = weights / weights.sum()

    def within(members: Integers) -> list[Integers]:
        sides = _cut_at_gap(rows[members], shares[members], _LARGE)
        return [group for side in sides for group in within(members[side])] or [members]

    return within(np.arange(len(rows)))


def _cut_at_gap(rows: Floats, shares: Floats, lightest: float = _LIGHTEST) -> list[Integers]:
    """The two sides of the clearest gap in any one column, or nothing."""
    best, sides = _CLEAR_GAP, []
    for column in rows.T if rows.shape[1] <= _MOST_SORTED else ():
        order = np.argsort(column)
        values, reached = column[order], np.cumsum(shares[order])
        lighter = np.minimum(reached, reached[-1] - reached)
        allowed = np.flatnonzero(lighter[:-_FEWEST] >= lightest)
        if not len(allowed := allowed[allowed >= _FEWEST - 1]):
            continue
        cuts = allowed[np.argsort(values[allowed] - values[allowed + 1])[:_CUTS_TRIED]]
        # A gap may hold a few strays. It is set against the way from its edges to the medians.
        at, strays = reached[cuts], 0.05 * lighter[cuts]
        levels = at / 2, at - strays, at + strays, (at + reached[-1]) / 2
        low, start, end, high = values[np.searchsorted(reached, levels)]
        clearness = (end - start) / (start - low + high - end + 1e-12)
        clearness -= _LUCK / np.minimum(cuts + 1, len(values) - cuts - 1)
        if clearness.max() > best:
            # The widest step inside that gap, so that neither side gets the other's tail.
            best, place = clearness.max(), clearness.argmax()
            inside = cuts[(values[cuts] >= start[place]) & (values[cuts] < end[place])]
            sides = np.split(order, [(inside[0] if len(inside) else cuts[place]) + 1])
    return sides


def _cut_between_cells(rows: Floats, shares: Floats, rng: np.random.Generator) -> list[Integers]:
    """Many small cells follow groups of any shape and number."""
    count = min(_MOST_CELLS, max(2, len(rows) // 40))
    return _linked_cells(rows, shares, count, _CLEAR_CELLS, rng)


def _cut_at_waist(rows: Floats, shares: Floats, rng: np.random.Generator) -> list[Integers]:
    """A few large cells tell apart groups whose tails overlap. A long tail would pass for a group,
    so all must be large, and have a valley between them."""
    for count in (2, 3, 5) if shares.sum() >= 2 * _LARGE else ():
        parts = _linked_cells(rows, shares, count, _CLEAR_WAIST, rng)
        are_large = parts and min(shares[part].sum() for part in parts) >= _LARGE
        if are_large and len(parts := _without_tails(rows, shares, parts)) > 1:
            return parts
    return []


def _without_tails(rows: Floats, shares: Floats, parts: list[Integers]) -> list[Integers]:
    """Parts with no valley between them are joined, the nearest first."""
    means = np.array([np.average(rows[part], 0, shares[part]) for part in parts])
    apart = Euclidean().distances(means, means)
    for pair in sorted(combinations(range(len(parts)), 2), key=lambda pair: apart[pair]):
        both = np.concatenate([parts[each] for each in pair])
        if not _has_valley(rows[both], shares[both], *means[list(pair)]):
            others = [part for each, part in enumerate(parts) if each not in pair]
            return _without_tails(rows, shares, [both, *others])
    return parts


def _has_valley(rows: Floats, shares: Floats, start: Floats, end: Floats) -> bool:
    """Whether the events thin out somewhere on the way between these two places."""
    way = end - start
    steps = (rows - start) @ way / (way @ way) * _STEPS
    masses = np.histogram(steps, np.arange(_STEPS + 2) - 0.5, weights=shares)[0]
    return bool(masses[1:-1].min() <= _VALLEY * min(masses[0], masses[-1]))


def _linked_cells(
    rows: Floats, shares: Floats, count: int, clear: float, rng: np.random.Generator
) -> list[Integers]:
    """Cut the rows into cells, and join those that touch. Nothing, if all do."""
    events = StoredEvents.raw(rows, shares, np.arange(len(rows)))
    problem, seeds, _ = seeded_problem(Euclidean(), events, count, rng)
    labels = Euclidean().nearest(rows, problem.descend(seeds, 1e-2).centres)[0]
    labels = np.unique(labels, return_inverse=True)[1]
    sizes, masses = np.bincount(labels), np.bincount(labels, shares)
    within = np.zeros((len(sizes), len(rows)))
    within[labels, np.arange(len(rows))] = shares / masses[labels]
    centres = within @ rows
    offsets = rows - centres[labels]
    along = offsets @ centres.T
    along -= along[np.arange(len(rows)), labels, None]
    # Both are in multiples of the distance between the two centres.
    reach = np.sqrt(within @ along**2)
    squares = Euclidean().distances(centres, centres) ** 2
    # In many dimensions the means of a few events are far apart by chance.
    chance = within**2 @ (offsets**2).sum(axis=1)
    limits = clear + _LUCK / np.minimum(sizes, sizes[:, None])
    touch = squares - 2 * (chance + chance[:, None]) <= limits * (reach + reach.T)
    # Scattered events must not bridge two groups.
    is_solid = (sizes >= 5) & (masses >= 0.15 * masses.mean())
    touch &= is_solid & is_solid[:, None]
    roots = np.arange(len(sizes))
    while (roots != (least := np.where(touch, roots, roots[:, None]).min(axis=1))).any():
        roots = least
    is_group = is_solid & (np.bincount(roots, masses)[roots] >= _LIGHTEST)
    is_group &= np.bincount(roots, sizes)[roots] >= _FEWEST
    if len(found := np.unique(roots[is_group])) < 2:
        return []
    roots = roots[is_group][squares[:, is_group].argmin(axis=1)]
    return [np.flatnonzero(roots[labels] == root) for root in found]
