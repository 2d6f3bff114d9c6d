"""`Model`: an answer frozen for production."""

import copy
import os
import warnings
from pathlib import Path
from typing import Any, Self

import numpy as np

from ._types import Array, Floats, Integers, Mask
from .access import NO_FILE
from .errors import StateError, StreamcoreWarning, UsageError
from .extras import require
from .intake.rejects import checked_on_error
from .kernels.threads import default_threads
from .questions.anomalies.assigner import Assigner
from .questions.anomalies.shifts import notice_of, shifts_of
from .questions.clusters.answer import Answer
from .questions.clusters.identity import Identity
from .records.features import in_user_units
from .sketch.new_events import NewEvents
from .store import modelfile
from .store.container import FilePath
from .store.files import replacing

# How a log's lines were parsed decides what its messages are.
_READING = "pattern", "layout", "multiline"


class Assignments(dict[str, Array]):
    """Columns by name, which are attributes too."""

    def __getattr__(self, name: str) -> Array:
        if name not in self:
            raise AttributeError(name)
        return self[name]


class Model:
    """What it takes to label and score events, as a small JSON file. `Clustering.model` makes one.

    It is also a scikit-learn estimator that is already fitted, and so can stand in a Pipeline.

    >>> from streamcore import Summary
    >>> summary = Summary()
    >>> summary.add([[0, 0], [0, 2], [10, 10]])
    >>> summary.kmeans(2).model().predict([[9, 9]]).tolist()
    [1]
    """

    #: The default for `predict`, `assign` and `transform`.
    on_error = "fail"
    _container = "default"

    def __init__(self, data: bytes, name: str = "the model", threads: int | None = None) -> None:
        self._data, self._access = data, NO_FILE
        self._assigner, self._saved = modelfile.decode(data, name, threads or default_threads())
        centres, schema = self._assigner.centres, self._assigner.schema
        self.k: int = len(centres)
        self.features: list[str] = list(self._saved.features)
        #: In the input's units, and in the order of `cluster_ids`.
        self.centers: Array = (
            in_user_units(centres, schema.axes) if centres.ndim == 2 else centres.copy()
        )
        self.cluster_ids: Integers = self._assigner.ids.copy()

    @classmethod
    def load(cls, path: FilePath, *, on_error: str = "fail") -> "Model":
        try:
            return cls(Path(path).read_bytes(), os.fspath(path)).set_params(on_error=on_error)
        except OSError as error:
            raise StateError(f"cannot read {os.fspath(path)}: {error.strerror}") from error

    def save(self, path: FilePath) -> None:
        """Write the file, atomically."""
        try:
            with replacing(path, self._access) as file:
                file.write(self._data)
        except OSError as error:
            raise StateError(f"cannot write {os.fspath(path)}: {error.strerror}") from error

    def predict(self, X: Any, *, on_error: str | None = None) -> Integers:
        """The id of each event's nearest cluster. `X` is in any form that `Summary.add` takes.

        A bad row is an error that names it. With `on_error="skip"`, its cluster is -1.
        """
        events, are_good = self._read(X, on_error)
        return _in_place(self._assigner.assign(events.points).cluster, are_good)

    def assign(self, X: Any, *, on_error: str | None = None) -> Assignments:
        """`cluster`, `distance`, `outlier_score`, `anomaly_score` and `anomaly_reason`.

        A skipped row has the cluster -1 and NaN for its figures. There is a `StreamcoreWarning` if
        the events, taken together, do not look like the fitted ones.
        """
        events, are_good = self._read(X, on_error)
        columns = self._assigner.columns(events)
        shares = self._assigner.shares(events, columns)
        if shares is not None and (shifts := shifts_of(self._assigner, shares)):
            warnings.warn(notice_of(shifts, shares.size), StreamcoreWarning, stacklevel=2)
        return Assignments({name: _in_place(each, are_good) for name, each in columns.items()})

    def transform(self, X: Any, *, on_error: str | None = None) -> Any:
        """(n, k): each event's distance to each centre, in the order of `cluster_ids`."""
        events, are_good = self._read(X, on_error)
        points, own = events.points, self._assigner
        found = own.space.distances(points, own.centres).T if len(points) else np.empty((0, self.k))
        distances: Floats = _in_place(found, are_good)
        if self._container == "default":
            return distances
        columns = dict(zip(self.get_feature_names_out(), distances.T, strict=True))
        frame = require(self._container).DataFrame(columns)
        if self._container == "pandas" and isinstance(X, type(frame)):
            frame.index = X.index
        return frame

    def fit(self, X: Any = None, y: Any = None, sample_weight: Any = None) -> Self:
        """Does nothing: a model stays as it was made."""
        return self

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Integers:
        return self.predict(X)

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        return self.transform(X)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {"on_error": self.on_error}

    def set_params(self, **params: Any) -> Self:
        if unknown := params.keys() - self.get_params().keys():
            raise UsageError(f"a model's only parameter is on_error, not {min(unknown)}")
        self.on_error = checked_on_error(params.get("on_error", self.on_error))
        return self

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        return np.array([f"cluster{id_}" for id_ in self.cluster_ids], object)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Have `transform` give a "pandas" or a "polars" frame, or by "default" an array."""
        if transform not in (None, "default", "pandas", "polars"):
            raise UsageError(
                f"transform must be 'default', 'pandas' or 'polars', not {transform!r}"
            )
        self._container = transform or self._container
        return self

    def _read(self, X: Any, on_error: str | None) -> tuple[NewEvents, Mask]:
        return self._assigner.good_events(X, checked_on_error(on_error or self.on_error) == "skip")

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_clone__(self) -> Self:
        """A clone is fitted too, or cross-validation would be left with nothing."""
        return copy.copy(self)

    def __sklearn_tags__(self) -> Any:
        tags = require("sklearn.utils")
        inputs = tags.InputTags(sparse=True, string=True, allow_nan=self.on_error == "skip")
        return tags.Tags(
            estimator_type="clusterer",
            target_tags=tags.TargetTags(required=False),
            transformer_tags=tags.TransformerTags(),
            requires_fit=False,
            input_tags=inputs,
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self._data,), {"on_error": self.on_error, "_container": self._container}

    def __repr__(self) -> str:
        return f"<Model by {self._saved.method}: k={self.k}, metric={self._saved.metric}>"


def _in_place(values: Array, are_good: Mask) -> Array:
    """With a row for each one that was skipped."""
    if are_good.all():
        return values
    blank = {"i": -1, "f": np.nan, "O": None}[values.dtype.kind]
    every = np.full((len(are_good), *values.shape[1:]), blank, values.dtype)
    every[are_good] = values
    return every


# These are for streamcore's own doors. They are not public.
def model_bytes(answer: Answer) -> bytes:
    reading = {name: answer.reading[name] for name in _READING if name in answer.reading}
    return modelfile.encode(answer.scorer, answer.fit.method, answer.identity.next_id, reading)


def model_of(answer: Answer) -> Model:
    model = Model(model_bytes(answer), threads=answer.fit.space.threads)
    model._access = answer.access
    return model


def parts_of(model: Model) -> tuple[Assigner, Identity, dict[str, Any]]:
    own, saved = model._assigner, model._saved
    return own, Identity(own.centres, own.ids, saved.next_id, own.radii), dict(saved.reading)
