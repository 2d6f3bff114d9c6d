"""Ids that belong to places in the stream, so that every question finds the same ones.

Each group of the whole stream has a landmark at its centre, and some spots around that. A cluster
takes the id of the first group that is much of it, or else of the first spot that lies within it.
Only the stream moves or adds a landmark, and never a question.
"""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from ..._types import Array, Floats, Integers, Mask
from ...sketch.grid import sums, taken
from ...sketch.stored import StoredEvents
from ...solvers.alternate import members_of
from ...spaces.base import Space
from ...state.state import State
from ..range.scope import stream_of
from .fit import Fit, fit_for
from .identity import Identity
from .question import make_question

#: Groups are numbered below this, and spots from it, so that the usual ids stay short.
FIRST_SPOT = 100
#: A cluster that holds no landmark is named after its earliest event, counting from this.
_FIRST_UNMARKED = 100_000
_SPOTS, _FEWEST_SPOTS = 192, 8
# In mean radii: how far out a landmark is still within a cluster, and an event is in no group.
_WITHIN, _FAR = 1.5, 6
# The groups are found again once the stream, or what is in none of them, has grown by this share.
_GROWTH = 0.25
# A cluster may go by any group that is this share of it, judged by so many events.
_LARGE_SHARE, _GLANCE = 0.2, 4096


class Places(NamedTuple):
    """In order of id."""

    points: Array
    ids: Integers
    #: A group's mean radius; 0 for a spot.
    radii: Floats
    are_groups: Mask

    def plus(self, other: "Places") -> "Places":
        """The other's take the place of any with the same id."""
        own = taken(self, ~np.isin(self.ids, other.ids))
        both = Places(*map(np.concatenate, zip(own, other, strict=True)))
        return taken(both, np.argsort(both.ids))


class Landmarks(NamedTuple):
    places: Places
    #: No id is ever given twice.
    next_group: int = 0
    next_spot: int = FIRST_SPOT
    #: When the groups were last found: the stream's events, and those that were in none of them.
    events: int = 0
    far_events: float = 0.0

    @classmethod
    def none(cls, like: Array) -> "Landmarks":
        return cls(Places(like[:0], np.empty(0, np.int64), np.empty(0), np.empty(0, bool)))

    @classmethod
    def of_answer(cls, identity: Identity) -> "Landmarks":
        """To go on from the ids that an answer had."""
        radii = np.zeros(len(identity.ids)) if identity.radii is None else identity.radii
        groups = Places(identity.centres, identity.ids, radii, np.ones(len(radii), bool))
        places = taken(groups, np.argsort(groups.ids))
        return cls(places, identity.next_id, max(FIRST_SPOT, identity.next_id))

    def identify(self, fit: Fit) -> Identity:
        ids, sequence = self._marked(fit), fit.selection.events.sequence
        for cluster in np.flatnonzero(ids < 0).tolist():
            ids[cluster] = _FIRST_UNMARKED + sequence[fit.labels == cluster].min()
        return Identity(fit.centres, ids, max(self.next_group, int(ids.max()) + 1), fit.radii)

    def without(self, ids: Collection[int]) -> "Landmarks":
        return self._replace(places=taken(self.places, ~np.isin(self.places.ids, list(ids))))

    def following(self, state: State) -> "Landmarks":
        """These same landmarks, unless the stream has outgrown them."""
        stream = stream_of(state)
        held = stream.retained_count
        # A file may also have been replaced by a shorter one.
        has_grown = abs(state.count - self.events) > _GROWTH * min(self.events, held)
        if not has_grown and self._far_events(state) <= (1 + _GROWTH) * self.far_events + 2:
            return self
        fit = fit_for(stream, make_question(state))
        own = self if state.shape.retain is None else self._unexpired(fit)
        own = own._with_groups(fit)._with_spots(fit)
        return own._replace(events=state.count, far_events=own._far_events(state))

    def _marked(self, fit: Fit) -> Integers:
        """Each cluster's id, or -1 if it holds no landmark."""
        places, ids = self.places, np.full(len(fit.centres), -1)
        if not len(places.ids):
            return ids
        holders = self._holders(fit)
        is_spot = ~places.are_groups & (holders >= 0)
        # The last to be written wins: a group before a spot, and a low id before a high one.
        for rows in (np.flatnonzero(is_spot)[::-1], self._groups_of(fit, holders)[::-1]):
            ids[holders[rows]] = places.ids[rows]
        return ids

    def _groups_of(self, fit: Fit, holders: Integers) -> Integers:
        """The groups that make up the clusters in which they lie. One that a filter has left out
        may lie within its neighbour, but has none of that one's events."""
        if not len(groups := np.flatnonzero(self.places.are_groups)):
            return groups
        points, holders = self._points(fit.centres)[groups], holders[groups]
        is_nearest = fit.space.nearest(fit.centres, points)[0][holders] == np.arange(len(groups))
        some = slice(None, None, len(fit.labels) // _GLANCE + 1)
        events, labels = fit.selection.events, fit.labels[some]
        owners, weights = fit.space.nearest(events.points[some], points)[0], events.weights[some]
        own = sums(owners, weights * (holders[owners] == labels), len(groups))
        is_large = own > _LARGE_SHARE * sums(labels, weights, len(fit.centres))[holders]
        return np.compress((holders >= 0) & (is_nearest | is_large), groups)

    def _holders(self, fit: Fit) -> Integers:
        """The cluster that each landmark lies within, or -1."""
        labels, distances = fit.space.nearest(self._points(fit.centres), fit.centres)
        reach = _reach(fit.space, _WITHIN * (fit.radii[labels] + self.places.radii))
        return np.where(distances <= reach, labels, -1)

    def _points(self, like: Array) -> Array:
        return self.places.points.astype(like.dtype, copy=False)

    def _far_events(self, state: State) -> float:
        stream, are_groups, far = stream_of(state), self.places.are_groups, 0.0
        reach = _reach(stream.space, _FAR * self.places.radii[are_groups])
        for part in stream.parts:
            labels, distances = stream.space.nearest(
                part.points, self._points(part.points)[are_groups]
            )
            far += float(part.counts[distances > reach[labels]].sum())
        return far

    def _with_groups(self, fit: Fit) -> "Landmarks":
        """Each cluster of the whole stream is a group, under the id that it already answered to."""
        ids, own = self._marked(fit), self
        for cluster in np.flatnonzero(ids < 0).tolist():
            if own.next_group < FIRST_SPOT:
                ids[cluster], own = own.next_group, own._replace(next_group=own.next_group + 1)
            else:
                ids[cluster], own = own.next_spot, own._replace(next_spot=own.next_spot + 1)
        # Groups that share a cluster for now keep their own places.
        holders = self._holders(fit)[self.places.are_groups] if len(self.places.ids) else ids[:0]
        is_alone = np.bincount(holders[holders >= 0], minlength=len(ids)) <= 1
        is_alone |= ~np.isin(ids, self.places.ids[self.places.are_groups])
        groups = Places(fit.centres, ids, fit.radii, np.ones(len(ids), bool))
        return own._replace(places=self.places.plus(taken(groups, is_alone)))

    def _with_spots(self, fit: Fit) -> "Landmarks":
        """They are drawn by weight, so two clusters that share most events share their first spot."""
        events, k, rng = fit.selection.events, len(fit.centres), np.random.default_rng(0)
        labels = fit.space.nearest(self._points(fit.centres), fit.centres)[0]
        wanted = max(_FEWEST_SPOTS, _SPOTS // k) - np.bincount(labels, minlength=k)
        draws = rng.exponential(size=len(events)) / events.weights
        chosen = [
            members[np.argsort(draws[members])[: max(0, count)]]
            for members, count in zip(members_of(fit.labels, k), wanted.tolist(), strict=True)
        ]
        rows = np.concatenate(chosen)
        points = _unmarked(
            fit.space, events.take(rows[np.argsort(draws[rows])]), self.places.points
        )
        ids = self.next_spot + np.arange(len(points))
        spots = Places(points, ids, np.zeros(len(ids)), np.zeros(len(ids), bool))
        return self._replace(places=self.places.plus(spots), next_spot=self.next_spot + len(ids))

    def _unexpired(self, fit: Fit) -> "Landmarks":
        """A landmark may be a real event, so it moves to one that is still held, or else it goes."""
        if not len(self.places.ids):
            return self
        points = fit.selection.events.points
        rows, distances = fit.space.nearest(self._points(points), points)
        radii = fit.radii[fit.labels[rows]] + self.places.radii
        are_near = distances <= _reach(fit.space, _WITHIN * radii)
        return self._replace(places=taken(self.places._replace(points=points[rows]), are_near))


def _reach(space: Space, spread: Floats) -> Floats:
    """Messages of one kind have no spread to go by, and equal points have only rounding."""
    return spread + 1e-9 if space.novelty == np.inf else np.full(len(spread), space.novelty)


def _unmarked(space: Space, events: StoredEvents, marked: Array) -> Array:
    """The distinct points of these events, in their order, but for those that are marked already."""
    points = events.points
    if not len(points):
        return points
    is_first = space.nearest(points, points)[0] == np.arange(len(points))
    is_new = space.nearest(points, marked.astype(points.dtype))[1] > 0
    return np.compress(is_first & is_new, points, axis=0)
