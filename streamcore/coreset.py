"""`Coreset`, a summary's weighted sample; and the textbook construction that it is measured against."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ._types import Array, Floats
from .errors import DataError, UsageError
from .extras import require
from .questions.anomalies.assigner import Assigner
from .questions.range.events import as_frame, event_records, weighted_table
from .records.columns import coordinate_names
from .records.quantities import whole_number
from .records.schema import Schema
from .sketch.stored import StoredEvents
from .sketch.textbook import (
    approximation_factor,
    best_seeding,
    d2_seeding,
    importance_sample,
    kmeans_cost,
    sensitivities,
    sufficient_size,
    textbook_coreset,
)
from .solvers.weighted_sklearn import fit_mixture, fit_pca, scaler_for
from .spaces.vectors import Euclidean
from .store.pickles_v0 import public_part, stored_part
from .store.pickles_v1 import Plain, events_from, plain_events

__all__ = [
    "Coreset",
    "approximation_factor",
    "best_seeding",
    "d2_seeding",
    "importance_sample",
    "kmeans_cost",
    "sensitivities",
    "sufficient_size",
    "textbook_coreset",
]


class Coreset:
    """Real events whose weighted cost is close to the whole stream's, under any centres."""

    def __init__(self, events: StoredEvents | None, schema: Schema) -> None:
        if events is None:
            events = StoredEvents.raw(
                np.empty((0, len(schema.names))), np.empty(0), np.empty(0, np.int64)
            )
        self._events, self._schema = events, schema
        #: (n, d) coordinates, as `features` names them: after `log`, `onehot` and `project`, but neither
        #: scaled nor of unit length. Or the n strings or objects.
        self.points: Array = events.points.copy()
        self.weights: Floats = events.weights.copy()
        #: How many events each point stands for.
        self.counts: Floats = np.array(events.counts)
        #: datetime64[us], UTC; None if the events have no times.
        self.times: Array | None = (
            None if events.times is None else events.times.astype("datetime64[us]")
        )

    def __getstate__(self) -> Plain:
        return public_part(vars(self)) | {"_stored": plain_events(self._events, self._schema)}

    def __setstate__(self, state: Plain) -> None:
        vars(self).update(public_part(state))
        self._events, self._schema = events_from(stored_part(state))

    def __len__(self) -> int:
        return len(self.points)

    def __repr__(self) -> str:
        return f"<Coreset of {len(self):,} events, weighing {self.weights.sum():,.6g}>"

    @property
    def features(self) -> list[str]:
        """What each column of `points` holds, such as `log(bytes)`."""
        return coordinate_names(self._schema, self.points)

    def points_of(self, X: Any) -> Array:
        """Other events in the units of `points`. `X` is in any form that `Summary.add` takes."""
        like, none = self._vectors()[:1], np.empty(0, np.int64)
        return Assigner(Euclidean(), self._schema, like, none, np.empty(0), self.features).points(X)

    def pca(
        self, n_components: int | float | None = None, *, scale: str = "none", **options: Any
    ) -> Any:
        """scikit-learn's `PCA`, as if fitted to all the events. It works in the units of `points`.

        Args:
            scale: "standard" gives a `Pipeline` that first standardises each feature.
            options: Any others that `PCA` takes.
        """
        fit = partial(fit_pca, count=float(self.counts.sum()), n_components=n_components, **options)
        return self._fitted(fit, scale)

    def gaussian_mixture(
        self, n_components: int = 1, *, scale: str = "none", **options: Any
    ) -> Any:
        """scikit-learn's `GaussianMixture`, as if fitted to all the events, in the units of `points`.

        Args:
            scale: As for `pca`.
            options: Such as `covariance_type`, `reg_covar`, `n_init` and `random_state`.
        """
        count = whole_number(n_components, "n_components", 1, 2**62)
        return self._fitted(partial(fit_mixture, n_components=count, **options), scale)

    def _fitted(self, fit: Callable[[Array, Floats], Any], scale: str) -> Any:
        if scale not in ("none", "standard"):
            raise UsageError(f"scale must be 'none' or 'standard', not {scale!r}")
        points = self._vectors().astype(float)
        if scale == "none":
            return fit(points, self.weights)
        scaler = scaler_for(points, self.weights)
        return require("sklearn.pipeline").make_pipeline(
            scaler, fit(scaler.transform(points), self.weights)
        )

    def _vectors(self) -> Array:
        if not len(self):
            raise DataError("the coreset is empty")
        if self.points.ndim != 2:
            raise UsageError("this needs events with coordinates, and these are strings or objects")
        return self.points

    @property
    def events(self) -> list[dict[str, Any]]:
        """Each point as a record: its features, kept fields and time."""
        return event_records(self._events, self._schema)

    def to_frame(self, library: str = "pandas") -> Any:
        """The records with `weight` and `count`, for "pandas", "polars" or "arrow"."""
        return as_frame(weighted_table(self._events, self._schema), library)
