"""Which clusters appeared, vanished, grew, shrank or moved, with a bound on any false alarm.

A cluster is tested by the parts of `parts.py` that lie nearest to it. Its verdict must also be borne
out by the figures that are shown for it.
"""

from typing import NamedTuple

import numpy as np

from ..._types import Array, Integers, Mask
from ...sketch.grid import sums
from ...spaces.base import Space
from ...spaces.vectors import VectorSpace
from ..clusters.fit import Fit
from ..clusters.identity import Identity, related
from .moves import sure_move
from .parts import FEWEST_ROWS, Side
from .rates import Rates, are_clear, direction, p_values, would_show_halving

# The shares of the false alarms that each kind of test may raise.
_LATER, _EARLIER, _PARTS, _MOVES, _TOGETHER = 0.6, 0.18, 0.1, 0.06, 0.06
# In mean radii: how far out a new group within a cluster lies.
_FAR = 3
# The share of its weight that the edges of its neighbours may leave to a cluster that is gone.
_FADED = 0.1


class Verdict(NamedTuple):
    change: str
    #: Its place among the later clusters, or among the earlier ones if it vanished. None for a
    #: new group that has no cluster of its own.
    cluster: int | None
    #: Its stored events in each range.
    before: Mask
    after: Mask
    #: For a move, where from and to.
    path: Array | None = None


class Judge:
    def __init__(self, space: Space, before: Side, after: Side, centres: Array, alarms: float):
        """`centres` are those of the parts."""
        self._space, self._before, self._after = space, before, after
        self._centres, self._alarms = centres, alarms
        self._scale = after.length / before.length

    def verdicts(self) -> list[Verdict]:
        vanished, is_gone = self._vanished()
        if (fit := self._after.fit) is None:
            return vanished
        owners = np.where(is_gone, -1, self._space.nearest(self._centres, fit.centres)[0])
        found = self._by_cluster(fit, owners, is_gone)
        strays = self._strays(fit, owners, found)
        if strays:
            for stray in strays:
                owners[self._after.parts[stray.after]] = -1
            kept = {c: each for c, each in found.items() if each.change == "appeared"}
            found = self._by_cluster(fit, owners, is_gone) | kept
        found = self._moves(fit, owners) | found
        return [*self._paired(fit, found, vanished), *strays]

    def is_comparable(self) -> bool:
        sides = self._before, self._after
        sampled = [side for side in sides if not side.selection.has_exact_weights]
        if not sampled:
            return True
        fit = self._after.fit or self._before.fit
        if fit is None or any(len(side.parts) < FEWEST_ROWS for side in sampled):
            return False
        then, now = self._rates(self._space.nearest(self._centres, fit.centres)[0], fit.centres)
        weight = self._after.weights.sum() + self._before.weights.sum()
        usual = weight / sum(side.selection.events.counts.sum() for side in sides)
        return would_show_halving(then, now, usual, _LATER * self._alarms)

    def _rates(self, groups: Integers, centres: Array) -> tuple[Rates, Rates]:
        then, now = (side.rates(groups, centres) for side in (self._before, self._after))
        # Where a range has no event at all, nothing in it tells how heavy one would be.
        if self._before.fit is None:
            then = then._replace(dispersions=now.dispersions)
        return then, now if self._after.fit else now._replace(dispersions=then.dispersions)

    def _vanished(self) -> tuple[list[Verdict], Mask]:
        """And which parts were theirs."""
        if (fit := self._before.fit) is None:
            return [], np.zeros(len(self._centres), bool)
        owners = self._space.nearest(self._centres, fit.centres)[0]
        # A new group that is nearest to the old one must not hide its end.
        by_part = np.array(_directions(*self._rates(np.arange(len(owners)), self._centres)))
        are_far = self._before.remoteness(self._centres) > _FAR
        owners = np.where((by_part == "appeared") & are_far, -1, owners)
        then, now = self._rates(owners, fit.centres)
        are_gone = (now.per_unit < _FADED * then.per_unit) & are_clear(
            then, now, _EARLIER * self._alarms
        )
        if (later := self._after.fit) is not None:  # One that is still in the table has shrunk.
            are_gone &= self._space.nearest(fit.centres, later.centres)[1] > fit.radii
            are_gone &= ~self._fill_a_cluster(later, owners, len(fit.centres))
            # When all have shrunk, a small one may have no event by chance.
            quieter = now._replace(length=now.length * min(1.0, self._growth()))
            are_gone &= are_clear(then, quieter, _EARLIER * self._alarms)
        else:  # Together they may be sure, though none is alone.
            whole = self._rates(0 * owners, fit.centres[:1])
            are_gone |= are_clear(*whole, _TOGETHER * self._alarms)
        shown = fit.weights * self._scale
        changes = [
            Verdict(
                "vanished", cluster, fit.labels == cluster, owners[self._after.parts] == cluster
            )
            for cluster in np.flatnonzero(are_gone).tolist()
            if now.weights[cluster] < _FADED * shown[cluster]
        ]
        return changes, np.isin(owners, [change.cluster or 0 for change in changes])

    def _fill_a_cluster(self, later: Fit, owners: Integers, count: int) -> Mask:
        """The earlier clusters whose remaining events are most of some later one."""
        pairs = owners[self._after.parts].astype(np.int64) * len(later.centres) + later.labels
        pairs, places = np.unique(pairs, return_inverse=True)
        earlier, clusters = np.divmod(pairs, len(later.centres))
        are_most = 2 * sums(places, self._after.weights) > later.weights[clusters]
        return np.isin(np.arange(count), earlier[are_most])

    def _growth(self) -> float:
        then, now = (side.weights.sum() / side.length for side in (self._before, self._after))
        return float(now / then) if then else 1.0

    def _by_cluster(self, fit: Fit, owners: Integers, is_gone: Mask) -> dict[int, Verdict]:
        then, now = self._rates(owners, fit.centres)
        verdicts, are_sure = _directions(then, now), are_clear(then, now, _LATER * self._alarms)
        # Clusters that are each too small to be sure of may have changed together.
        rest = self._rates(np.where(np.append(are_sure, True)[owners], -1, 0), fit.centres[:1])
        together = _directions(*rest)[0] if are_clear(*rest, _TOGETHER * self._alarms)[0] else None
        labels, changes = self._earlier_labels(fit, is_gone), {}
        earlier = sums(labels, self._before.weights, len(fit.centres) + 1)
        for cluster, (verdict, after) in enumerate(zip(verdicts, fit.weights, strict=True)):
            before = then.weights[cluster] if verdict == "appeared" else earlier[cluster]
            shown = direction(before * self._scale, after)
            if shown is None or _rises(shown) != _rises(verdict if are_sure[cluster] else together):
                continue
            is_new = shown == "appeared" == (verdict if are_sure[cluster] else together)
            said = "appeared" if is_new else "grew" if _rises(shown) else "shrank"
            held = owners[self._before.parts] if verdict == "appeared" else labels
            changes[cluster] = Verdict(said, cluster, held == cluster, fit.labels == cluster)
        return changes

    def _earlier_labels(self, fit: Fit, is_gone: Mask) -> Integers:
        """The later cluster that each earlier event would have been in; or k, if its own is gone."""
        before = self._before
        if not len(before.parts):
            return before.parts
        labels = self._space.nearest(before.selection.events.points, fit.centres)[0]
        return np.where(is_gone[before.parts], len(fit.centres), labels)

    def _strays(self, fit: Fit, owners: Integers, found: dict[int, Verdict]) -> list[Verdict]:
        """New groups for which k left no cluster. Those in one cluster are tested as one."""
        then, now = self._rates(np.arange(len(owners)), self._centres)
        are_new = np.array(_directions(then, now)) == "appeared"
        are_new &= ~np.isin(owners, [c for c, each in found.items() if each.change == "appeared"])
        if self._space.name == "tokens":
            groups, centres = np.where(are_new, np.arange(len(owners)), -1), self._centres
        else:
            are_new &= self._before.remoteness(self._centres) > _FAR
            groups, centres = np.where(are_new, owners, -1), fit.centres.copy()
            centres[groups[groups >= 0]] = self._centres[groups >= 0]
        then, now = self._rates(groups, centres)
        are_sure = p_values(then, now) < _PARTS * self._alarms / len(owners)
        members = groups[self._after.parts]
        return [
            Verdict("appeared", None, groups[self._before.parts] == group, members == group)
            for group in np.flatnonzero(are_sure).tolist()
            if self._stands_apart(fit, members == group)
        ]

    def _stands_apart(self, fit: Fit, is_member: Mask) -> bool:
        """The leading edge of a cluster that moved is new ground too, but it is not a new group."""
        points, weights = fit.selection.events.points, fit.selection.events.weights
        is_rest = (fit.labels == np.bincount(fit.labels[is_member]).argmax()) & ~is_member
        if not isinstance(self._space, VectorSpace) or not is_rest.any():
            return True
        own, rest = (np.average(points[r], 0, weights[r])[None] for r in (is_member, is_rest))
        radius = np.average(self._space.distances(points[is_rest], rest)[0], 0, weights[is_rest])
        return bool(self._space.distances(own, rest)[0, 0] > _FAR * radius)

    def _moves(self, fit: Fit, owners: Integers) -> dict[int, Verdict]:
        if not isinstance(self._space, VectorSpace):
            return {}
        sides, changes = (self._before, self._after), {}
        labels = self._earlier_labels(fit, owners < 0)
        alarms = _MOVES * self._alarms / len(fit.centres)
        for cluster, (centre, radius) in enumerate(zip(fit.centres, fit.radii, strict=True)):
            rows = [np.flatnonzero(owners[side.parts] == cluster) for side in sides]
            if (path := sure_move(self._space, sides, rows, centre, radius, alarms)) is not None:
                members = labels == cluster, fit.labels == cluster
                changes[cluster] = Verdict("moved", cluster, *members, path)
        return changes

    def _paired(
        self, fit: Fit, found: dict[int, Verdict], vanished: list[Verdict]
    ) -> list[Verdict]:
        """A cluster that appeared just beside one that vanished is that one, moved."""
        left = {change.cluster: change for change in vanished}
        if (old := self._before.fit) is not None and isinstance(self._space, VectorSpace) and left:
            earlier = Identity(old.centres, np.arange(len(old.centres)), 0, old.radii)
            pairs = related(self._space, fit.centres, fit.radii, earlier)
            for cluster, partner in zip(*(each.tolist() for each in pairs), strict=True):
                if partner in left and cluster in found and found[cluster].change == "appeared":
                    path = np.array([old.centres[partner], fit.centres[cluster]])
                    members = left.pop(partner).before, fit.labels == cluster
                    found[cluster] = Verdict("moved", cluster, *members, path)
        return [*(found[cluster] for cluster in sorted(found)), *left.values()]


def _directions(then: Rates, now: Rates) -> list[str | None]:
    return list(map(direction, then.per_unit, now.per_unit))


def _rises(verdict: str | None) -> bool | None:
    return None if verdict is None else verdict in ("appeared", "grew")
