"""A river clusterer.

>>> model = CoresetClusterer(n_clusters=2)
>>> for x, y in [(0, 0), (0, 2), (10, 10)]:
...     model.learn_one({"x": x, "y": y})
>>> model.centers
{0: {'x': 0.0, 'y': 1.0}, 1: {'x': 10.0, 'y': 10.0}}
>>> model.predict_one({"x": 9, "y": 9})
1
"""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
from river import base

from .._types import Array, Floats
from ..errors import DataError
from ..questions.clusters.answer import ask
from ..questions.clusters.identity import Identity
from ..questions.clusters.question import make_question
from ..questions.range.scope import EmptySummaryError
from ..records.arrays import refuse_invalid
from ..records.quantities import whole_number
from ..records.values import LARGEST_VALUE, LARGEST_WEIGHT
from ..state.shape import MOST_K
from ..summary import Summary, state_of

__all__ = ["CoresetClusterer"]

_BATCH = 1024
_GROWTH = 0.5


class CoresetClusterer(base.Clusterer):
    """k-means on a coreset of all that has been learned. A cluster keeps its label across refits.

    Args:
        n_clusters: The number of clusters.
        size: The events in a bucket of the summary.
        refit_every: `predict_one` refits once this many events have come since the last fit, or
            half as many again as that fit saw, whichever is sooner.
        last_events: Cluster only this many of the latest events, to follow a drifting stream.
        features: The keys to use. By default those of the first event; others are ignored.
        fill: The value of a key that an event lacks. Without it, such an event is an error.
        seed: The same events and seed give the same summary.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        size: int | None = None,
        refit_every: int = 20_000,
        last_events: int | None = None,
        features: Sequence[Hashable] | None = None,
        fill: float | None = None,
        seed: int | None = 0,
    ) -> None:
        self.n_clusters = whole_number(n_clusters, "n_clusters", 1, MOST_K)
        self.size, self.refit_every = size, whole_number(refit_every, "refit_every", 1, 2**62)
        self.last_events = last_events and whole_number(last_events, "last_events", 1, 2**62)
        self.features, self.fill, self.seed = features, fill, seed
        self._summary = Summary(max_k=max(32, n_clusters), size=size, seed=seed or 0)
        self._keys = list(features or ())
        self._rows: list[list[float]] = []
        self._weights: list[float] = []
        self._identity: Identity | None = None
        self._learned = self._fitted_on = 0

    def learn_one(self, x: Mapping[Any, Any], w: float = 1.0) -> None:
        if not 0 <= w <= LARGEST_WEIGHT:
            raise DataError(f"the weight must be from 0 to {LARGEST_WEIGHT:g}, not {w!r}")
        keys = self._keys or sorted(x, key=str)
        self._rows.append(self._row(x, keys))
        self._weights.append(w)
        self._keys, self._learned = keys, self._learned + 1
        if len(self._rows) >= _BATCH:
            self._flush()

    def learn_many(self, X: Any, w: Any = None) -> None:
        """`X` is a pandas or polars frame, and `w` has a weight for each row."""
        keys = self._keys or sorted(X.columns, key=str)
        self._flush()
        self._summary.add(self._matrix(X, keys), w)
        self._keys, self._learned = keys, self._summary.count

    def predict_one(self, x: Mapping[Any, Any]) -> int:
        """The label of the nearest centre; 0 until something has been learned."""
        if (fit := self._scheduled_fit()) is None:
            return 0
        offsets = fit.centres - np.array(self._row(x, self._keys))
        return int(fit.ids[np.einsum("ij,ij->i", offsets, offsets).argmin()])

    def predict_many(self, X: Any) -> Any:
        """A pandas Series for a pandas frame, and otherwise an array."""
        labels: Array = np.zeros(len(X), int)
        if (fit := self._scheduled_fit()) is not None and len(X):
            space, points = state_of(self._summary).space, self._matrix(X, self._keys)
            refuse_invalid(points, space)
            labels = fit.ids[space.nearest(points, fit.centres)[0]]
        return type(X.iloc[:, 0])(labels, index=X.index) if hasattr(X, "iloc") else labels

    @property
    def centers(self) -> dict[int, dict[Hashable, float]]:
        """Each label's centre, for all the events so far. It refits if any are new."""
        if (fit := self._fit() if self._learned > self._fitted_on else self._identity) is None:
            return {}
        labelled = sorted(zip(fit.ids.tolist(), fit.centres.tolist(), strict=True))
        return {label: dict(zip(self._keys, centre, strict=True)) for label, centre in labelled}

    @property
    def summary(self) -> Summary:
        """For other questions about the same events. Its columns are the keys, sorted."""
        self._flush()
        return self._summary

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_identity": self._identity and tuple(self._identity)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, _identity=state["_identity"] and Identity(*state["_identity"]))

    def _scheduled_fit(self) -> Identity | None:
        interval = max(1, min(self.refit_every, _GROWTH * self._fitted_on))
        due = self._learned - self._fitted_on >= interval
        return self._fit() if due or (self._identity is None and self._learned) else self._identity

    def _fit(self) -> Identity | None:
        state, self._fitted_on = state_of(self.summary), self._learned
        question = make_question(state, k=self.n_clusters, last_events=self.last_events)
        try:
            found = ask(state, question, self._identity, advice=False).identity
        except EmptySummaryError:
            return None
        # Labels stay below n_clusters: one that no cluster has any more is used again.
        ids, spare = found.ids.copy(), np.setdiff1d(np.arange(self.n_clusters), found.ids)
        ids[ids >= self.n_clusters] = spare[: (ids >= self.n_clusters).sum()]
        self._identity = Identity(found.centres, ids, int(ids.max()) + 1)
        return self._identity

    def _flush(self) -> None:
        if self._rows:
            self._summary.add(np.array(self._rows, np.float64), np.array(self._weights, np.float64))
            self._rows, self._weights = [], []

    def _row(self, x: Mapping[Any, Any], keys: list[Hashable]) -> list[float]:
        """Checked now, since an error at the next flush would blame another event."""
        try:
            row = [x[key] for key in keys]
            if row and sum(map(abs, row)) <= LARGEST_VALUE:
                return row
        except (KeyError, TypeError):
            pass
        row = [
            self.fill if (value := x.get(key)) is None or value != value else value for key in keys
        ]
        for key, value in zip(keys, row, strict=True):
            if value is None:
                raise DataError(
                    f"the feature {key!r} is missing or NaN. Give fill= to take such events"
                )
            if isinstance(value, str) or not abs(float(value)) <= LARGEST_VALUE:
                raise DataError(
                    f"the feature {key!r} must be a number within {LARGEST_VALUE:g}, not {value!r}"
                )
        if not row:
            raise DataError("an event needs at least one feature")
        return row

    def _matrix(self, X: Any, keys: list[Hashable]) -> Floats:
        if self.fill is None and (absent := [key for key in keys if key not in X.columns]):
            raise DataError(f"the feature {absent[0]!r} is missing. Give fill= to take such events")
        gap = np.full(len(X), np.nan)
        columns = [np.asarray(X[key], np.float64) if key in X.columns else gap for key in keys]
        points = np.column_stack(columns)
        return points if self.fill is None else np.where(np.isnan(points), self.fill, points)
