"""What changed between two ranges, with a bound on the chance of any false alarm.

A cluster is tested by the parts of `comparing.py` that lie nearest to it. Its verdict must also be
borne out by the figures that are shown for it.
"""

from typing import NamedTuple

import numpy as np

from ..._types import Array, Floats, Integers, Mask
from ...sketch.grid import sums
from ...spaces.base import Space
from ...spaces.vectors import VectorSpace
from ..clusters.fit import Fit
from ..clusters.identity import Identity, related
from ..range.window import Selection
from .parts import Side, sides_of
from .rates import FALSE_ALARMS, Rates, are_clear, direction, p_values

# The shares of the false alarms that each kind of test may raise.
_LATER, _EARLIER, _PARTS, _MOVES, _TOGETHER, _FIRSTS = 0.55, 0.15, 0.1, 0.05, 0.05, 0.1
# In mean radii: the least move worth reporting, and how far out a new group within a cluster lies.
_LEAST_MOVE, _FAR = 0.5, 3
_FEWEST_ROWS = 30
# The share of its weight that the edges of its neighbours may leave to a cluster that is gone.
_FADED = 0.1


class Change(NamedTuple):
    verdict: str
    #: Its place among the later clusters, or among the earlier ones if it vanished. None for a
    #: new group that has no cluster of its own.
    cluster: int | None
    #: Weights, for the later range's length.
    before: float
    after: float
    #: For a move, where from and to; for a group with no cluster, its later events.
    path: Array | None = None
    rows: Integers | None = None


class Novelty(NamedTuple):
    """Which later clusters had never been seen before, and how long the stream had run by then."""

    are_new: Mask
    length: float


class Comparison(NamedTuple):
    changes: list[Change]
    #: False if the samples could not have shown most clusters halving, as the events would have.
    comparable: bool
    #: Whether the earlier weights were scaled, since the ranges differ in length.
    is_scaled: bool = False


def find_changes(
    selections: tuple[Selection, Selection],
    fits: tuple[Fit | None, Fit | None],
    family: int = 1,
    novelty: Novelty | None = None,
) -> Comparison:
    """The earlier range comes first. `family` comparisons share the false alarms."""
    if (some := fits[1] or fits[0]) is None:
        return Comparison([], all(each.exact for each in selections))
    judge = _Judge(some.space, *sides_of(some.space, selections, fits), FALSE_ALARMS / family)
    return Comparison(judge.changes(novelty), judge.is_comparable(), judge.scale != 1)


class _Judge:
    def __init__(self, space: Space, before: Side, after: Side, centres: Array, alarms: float):
        self._space, self._before, self._after = space, before, after
        self._centres, self._alarms = centres, alarms
        self.scale = after.length / before.length
        self.scale = 1.0 if abs(self.scale - 1) < 1e-4 else self.scale

    def changes(self, novelty: Novelty | None) -> list[Change]:
        vanished, is_gone = self._vanished()
        if (fit := self._after.fit) is None:
            return vanished
        owners = np.where(is_gone, -1, self._space.nearest(self._centres, fit.centres)[0])
        found = self._by_cluster(fit, owners, is_gone, novelty)
        strays = self._strays(fit, owners, found)
        if strays:
            for stray in strays:
                owners[self._after.parts[stray.rows]] = -1
            kept = {c: each for c, each in found.items() if each.verdict == "appeared"}
            found = self._by_cluster(fit, owners, is_gone, novelty) | kept
        found = self._moves(fit, owners) | found
        return [*self._paired(fit, found, vanished), *strays]

    def is_comparable(self) -> bool:
        sides = self._before, self._after
        sampled = [side for side in sides if not side.selection.has_exact_weights]
        if not sampled:
            return True
        fit = self._after.fit or self._before.fit
        if fit is None or any(len(side.parts) < _FEWEST_ROWS for side in sampled):
            return False
        then, now = self._rates(self._space.nearest(self._centres, fit.centres)[0], fit.centres)
        rate = np.maximum(then.per_unit, now.per_unit)
        halved = (
            then._replace(weights=rate * then.length),
            now._replace(weights=rate * now.length / 2),
        )
        each = np.full(len(rate), self._after.weights.sum() + self._before.weights.sum())
        each /= sum(side.selection.events.counts.sum() for side in sides)
        unsampled = [side._replace(dispersions=each) for side in halved]
        alarms = _LATER * self._alarms
        could, would = are_clear(*halved, alarms), are_clear(unsampled[0], unsampled[1], alarms)
        return bool(2 * rate[could].sum() >= rate[would].sum())

    def _rates(self, groups: Integers, centres: Array) -> tuple[Rates, Rates]:
        then, now = (side.rates(groups, centres) for side in (self._before, self._after))
        # Where a range has no event at all, nothing in it tells how heavy one would be.
        if self._before.fit is None:
            then = then._replace(dispersions=now.dispersions)
        return then, now if self._after.fit else now._replace(dispersions=then.dispersions)

    def _vanished(self) -> tuple[list[Change], Mask]:
        """And which parts were theirs."""
        if (fit := self._before.fit) is None:
            return [], np.zeros(len(self._centres), bool)
        owners = self._space.nearest(self._centres, fit.centres)[0]
        # A new group that is nearest to the old one must not hide its end.
        by_part = np.array(self._verdicts(*self._rates(np.arange(len(owners)), self._centres)))
        are_far = self._before.remoteness(self._centres) > _FAR
        owners = np.where((by_part == "appeared") & are_far, -1, owners)
        then, now = self._rates(owners, fit.centres)
        are_gone = (now.per_unit < _FADED * then.per_unit) & are_clear(
            then, now, _EARLIER * self._alarms
        )
        if (later := self._after.fit) is not None:  # One that is still in the table has shrunk.
            are_gone &= self._space.nearest(fit.centres, later.centres)[1] > fit.radii
            # When all have shrunk, a small one may have no event by chance.
            quieter = now._replace(length=now.length * min(1.0, self._growth()))
            are_gone &= are_clear(then, quieter, _EARLIER * self._alarms)
        else:  # Together they may be sure, though none is alone.
            whole = self._rates(0 * owners, fit.centres[:1])
            are_gone |= are_clear(*whole, _TOGETHER * self._alarms)
        shown = fit.weights * self.scale
        changes = [
            Change("vanished", cluster, shown[cluster], now.weights[cluster])
            for cluster in np.flatnonzero(are_gone).tolist()
            if now.weights[cluster] < _FADED * shown[cluster]
        ]
        return changes, np.isin(owners, [change.cluster or 0 for change in changes])

    def _growth(self) -> float:
        then, now = (side.weights.sum() / side.length for side in (self._before, self._after))
        return float(now / then) if then else 1.0

    def _verdicts(self, then: Rates, now: Rates) -> list[str | None]:
        return list(map(direction, then.per_unit, now.per_unit))

    def _by_cluster(
        self, fit: Fit, owners: Integers, is_gone: Mask, novelty: Novelty | None
    ) -> dict[int, Change]:
        then, now = self._rates(owners, fit.centres)
        verdicts, are_sure = self._verdicts(then, now), are_clear(then, now, _LATER * self._alarms)
        if novelty is not None and novelty.are_new.any():
            never = then._replace(weights=0 * then.weights, length=novelty.length)
            are_sure |= novelty.are_new & (
                p_values(never, now) < _FIRSTS * self._alarms / len(verdicts)
            )
        # Clusters that are each too small to be sure of may have changed together.
        rest = self._rates(np.where(np.append(are_sure, True)[owners], -1, 0), fit.centres[:1])
        together = (
            self._verdicts(*rest)[0] if are_clear(*rest, _TOGETHER * self._alarms)[0] else None
        )
        earlier, changes = self._earlier_weights(fit, is_gone), {}
        for cluster, (verdict, after) in enumerate(zip(verdicts, fit.weights, strict=True)):
            before = (
                then.weights[cluster] * self.scale if verdict == "appeared" else earlier[cluster]
            )
            shown = direction(before, after)
            if shown is None or _rises(shown) != _rises(verdict if are_sure[cluster] else together):
                continue
            is_new = shown == "appeared" == (verdict if are_sure[cluster] else together)
            said = "appeared" if is_new else "grew" if _rises(shown) else "shrank"
            changes[cluster] = Change(said, cluster, before, after)
        return changes

    def _earlier_weights(self, fit: Fit, is_gone: Mask) -> Floats:
        """What each later cluster would have held."""
        before = self._before
        if not len(before.parts):
            return np.zeros(len(fit.centres))
        labels = self._space.nearest(before.selection.events.points, fit.centres)[0]
        return sums(labels, before.weights * ~is_gone[before.parts], len(fit.centres)) * self.scale

    def _strays(self, fit: Fit, owners: Integers, found: dict[int, Change]) -> list[Change]:
        """New groups for which k left no cluster. Those in one cluster are tested as one."""
        then, now = self._rates(np.arange(len(owners)), self._centres)
        are_new = np.array(self._verdicts(then, now)) == "appeared"
        are_new &= ~np.isin(owners, [c for c, each in found.items() if each.verdict == "appeared"])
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
            Change(
                "appeared",
                None,
                then.weights[group] * self.scale,
                now.weights[group],
                None,
                np.flatnonzero(members == group),
            )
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

    def _moves(self, fit: Fit, owners: Integers) -> dict[int, Change]:
        from scipy.special import stdtrit

        space, sides, changes = self._space, (self._before, self._after), {}
        if not isinstance(space, VectorSpace):
            return {}
        earlier = self._earlier_weights(fit, owners < 0)
        for cluster, radius in enumerate(fit.radii):
            rows = [np.flatnonzero(owners[side.parts] == cluster) for side in sides]
            if min(map(len, rows)) < 3:
                continue
            pairs = list(zip(sides, rows, strict=True))
            are_known = np.logical_and(*(_have_values(side, own) for side, own in pairs))
            if not are_known.any():
                continue
            then, now = (_Mean.of(space, side, own, are_known) for side, own in pairs)
            path = np.where(are_known, [then.point, now.point], fit.centres[cluster])
            is_near = space.distances(path[:1], path[1:])[0, 0] <= _LEAST_MOVE * radius
            if is_near or _are_equal(*path):
                continue
            # A sum of squares has its longest tail when it all lies along one axis.
            freedom = max(1.0, min(then.size, now.size) - 1)
            limit = stdtrit(freedom, _MOVES * self._alarms / len(fit.centres) / 2) ** 2
            if np.square(now.row - then.row).sum() > limit * (then.variance + now.variance):
                changes[cluster] = Change(
                    "moved", cluster, earlier[cluster], fit.weights[cluster], path
                )
        return changes

    def _paired(self, fit: Fit, found: dict[int, Change], vanished: list[Change]) -> list[Change]:
        """A cluster that appeared just beside one that vanished is that one, moved."""
        left = {change.cluster: change for change in vanished}
        if (old := self._before.fit) is not None and isinstance(self._space, VectorSpace) and left:
            earlier = Identity(old.centres, np.arange(len(old.centres)), 0, old.radii)
            pairs = related(self._space, fit.centres, fit.radii, earlier)
            for cluster, partner in zip(*(each.tolist() for each in pairs), strict=True):
                if partner in left and cluster in found and found[cluster].verdict == "appeared":
                    path = np.array([old.centres[partner], fit.centres[cluster]])
                    before = left.pop(partner).before
                    found[cluster] = Change("moved", cluster, before, fit.weights[cluster], path)
        return [*(found[cluster] for cluster in sorted(found)), *left.values()]


class _Mean(NamedTuple):
    """Of some events: as a point, and as a row in the metric's units, with that row's variance."""

    point: Floats
    row: Floats
    variance: float
    #: As many events of equal weight would tell as much.
    size: float

    @classmethod
    def of(cls, space: VectorSpace, side: Side, rows: Integers, are_known: Mask) -> "_Mean":
        """Of the real values, along the coordinates that `are_known`."""
        points, shares = side.selection.events.points[rows], side.weights[rows, None]
        if side.gaps is not None:
            shares = shares * ~(side.gaps[rows] & are_known)
        shares, embedded = shares / shares.sum(axis=0), space.embed(points)
        embedded = embedded * space.units_for(embedded)
        if not are_known.all():
            embedded = embedded * are_known
        mean, size = (shares * embedded).sum(axis=0), 1 / np.square(shares).sum(axis=0).max()
        variance = np.square(shares * (embedded - mean)).sum()
        point = points[0] + (shares * (points - points[0])).sum(axis=0)  # Exact, if all are equal.
        return cls(point, mean, float(variance * size / max(size - 1, 1e-3)), size)


def _have_values(side: Side, rows: Integers) -> Mask:
    """Along which coordinates enough of these events have real values for a mean."""
    if side.gaps is None:
        return np.ones(side.selection.events.points.shape[1], bool)
    return np.asarray((~side.gaps[rows]).sum(axis=0) >= min(_FEWEST_ROWS, max(3, len(rows) / 2)))


def _are_equal(then: Floats, now: Floats) -> bool:
    """But for rounding, which a cluster of equal events has no spread to hide."""
    return bool(np.allclose(then, now, rtol=1e-12, atol=0))


def _rises(verdict: str | None) -> bool | None:
    return None if verdict is None else verdict in ("appeared", "grew")
