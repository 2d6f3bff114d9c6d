"""What it takes to label new events: small, and free of the stored ones."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..._types import Array, Floats, Integers, Mask
from ...intake.points import read_points
from ...records.arrays import refuse_invalid
from ...records.encode import kept_table
from ...records.schema import Schema
from ...records.streams import as_stream
from ...sketch.filled import gaps_in
from ...sketch.kept import concat_kept
from ...sketch.new_events import NewEvents
from ...spaces.base import Finder, Space
from ...spaces.spreads import quantiles_of
from ...spaces.vectors import VectorSpace
from ..range.window import Selection
from .oddness import Oddness
from .profile import Profile, Shares

#: The share of the fitted events that are odd enough to be given a reason.
_EXPLAINED = 0.1
#: New events score a little higher than the fitted ones, so far ones must be well beyond these.
_FAR = 1.5


class Assignment(NamedTuple):
    cluster: Integers
    distance: Floats
    #: The distance, in multiples of the cluster's mean distance.
    outlier_score: Floats


@dataclass(frozen=True)
class Assigner:
    space: Space
    schema: Schema
    centres: Array
    ids: Integers
    radii: Floats
    features: list[str]
    #: Labels alone need neither. A model of version 1 has no profile.
    oddness: Oddness | None = None
    profile: Profile | None = None

    def scoring(
        self, oddness: Oddness, fitted: Selection, labels: Integers, distances: Floats
    ) -> "Assigner":
        """With these scores, and the profile of the fitted events, which have these nearest centres."""
        events = fitted.events
        # New events come without weights, so the fitted ones count without theirs.
        weights = events.weights if fitted.coverage.is_decayed else np.array(events.counts)
        oddness, scores = oddness.calibrated(self.space, events)
        is_vector = isinstance(self.space, VectorSpace)
        # Text's scores are all near their greatest, so its distances tell more.
        remoteness, level = (scores, 0.99) if is_vector else (distances, 0.95)
        far = _FAR * float(quantiles_of(remoteness[:, None], weights, [level])[0, 0]) + 1e-3
        rows = self._profiled(NewEvents.of(events))
        profile = Profile.of(rows, labels, len(self.ids), remoteness, far, weights)
        return replace(self, oddness=oddness, profile=profile)

    def points(self, data: Any) -> Array:
        """Events in any form that `Summary.add` takes, as checked points."""
        return self.good_events(data, skips=False)[0].points

    def good_events(self, data: Any, skips: bool) -> tuple[NewEvents, Mask]:
        """And which rows those are. A bad row is an error, unless it `skips`."""
        if (batches := as_stream(data, self.space.name == "callable")) is not None:
            parts = [(NewEvents(self.centres[:0]), np.empty(0, bool))]
            parts += [self.good_events(batch, skips) for batch in batches]
            every = [events for events, _ in parts if len(events.points)] or [parts[0][0]]
            kept = concat_kept([each.kept for each in every], [len(each.points) for each in every])
            events = NewEvents(np.concatenate([each.points for each in every]), kept=kept)
            return events, np.concatenate([are_good for _, are_good in parts])
        points, marks, faults = read_points(
            data, self.schema, self.space, self.centres, skips=skips
        )
        events, are_good = NewEvents(points, kept=kept_table(marks)), faults.codes == 0
        if not skips:
            faults.refuse()
        if not are_good.all():
            events = events.take(np.flatnonzero(are_good))
        if len(events.points):
            refuse_invalid(events.points, self.space)
        return events, are_good

    def assign(self, points: Array) -> Assignment:
        if not len(points):
            return Assignment(self.ids[:0], np.empty(0), np.empty(0))
        labels, distances = self._finder(points)
        return Assignment(self.ids[labels], distances, distances / self.radii[labels])

    @cached_property
    def _finder(self) -> Finder:
        return self.space.finder(self.centres)

    def columns(self, events: NewEvents) -> dict[str, Array]:
        """An assignment's, with `anomaly_score` and `anomaly_reason` if it has scores."""
        points = events.points
        if self.oddness is None:
            return self.assign(points)._asdict()
        scores, codes = self.oddness.score(self.space, points)
        if (gaps := gaps_in(events.kept, points)) is not None:  # A filled value is no reason.
            codes[np.take_along_axis(gaps, np.abs(codes) - 1, axis=1)] = 0
        is_odd = (scores > self.oddness.threshold(_EXPLAINED)) & codes.any(axis=1)
        reasons = np.full(len(points), None, object)
        if self.space.name in ("euclidean", "manhattan", "cosine") and not self.schema.is_projected:
            pairs, places = np.unique(codes[is_odd].view(np.int64), return_inverse=True)
            said = map(self._reason, pairs.view(np.int32).reshape(-1, 2).tolist())
            reasons[is_odd] = np.array(list(said), object)[places.ravel()]
        return self.assign(points)._asdict() | {"anomaly_score": scores, "anomaly_reason": reasons}

    def shares(self, events: NewEvents, columns: dict[str, Array]) -> Shares | None:
        """What to set against the profile, from these events and their `columns`."""
        if self.profile is None or not len(events.points):
            return None
        order = np.argsort(self.ids)
        labels = order[np.searchsorted(self.ids[order], columns["cluster"])]
        remoteness = columns["anomaly_score" if isinstance(self.space, VectorSpace) else "distance"]
        return self.profile.shares(self._profiled(events), labels, remoteness)

    def _profiled(self, events: NewEvents) -> Array:
        """With NaN for a value that was filled."""
        if not has_own_features(self.space, self.schema):
            return np.empty((len(events.points), 0))
        gaps = gaps_in(events.kept, events.points)
        return events.points if gaps is None else np.where(gaps, np.nan, events.points)

    def _reason(self, codes: list[int]) -> str:
        names = ((code, self.features[abs(code) - 1]) for code in codes if code)
        said = (
            self._joint.get(name) or f"{'high' if code > 0 else 'low'} {name}"
            for code, name in names
        )
        return ", ".join(dict.fromkeys(said))

    @cached_property
    def _joint(self) -> dict[str, str]:
        """The coordinates of a hashed category or of a circle mean nothing one by one."""
        joint = (f for f in self.schema.axes if f.kind in ("onehot", "circle") and not f.values)
        return {name: f"rare {feature.field}" for feature in joint for name in feature.names}


def has_own_features(space: Space, schema: Schema) -> bool:
    """Whether the value of each coordinate means something by itself."""
    return space.name in ("euclidean", "manhattan", "haversine") and not schema.is_projected
