"""scikit-learn estimators.

>>> model = CoresetKMeans(n_clusters=2).fit([[0, 0], [0, 2], [10, 10]])
>>> model.predict([[1, 1], [9, 9]]).tolist()
[0, 1]
"""

import numbers
import warnings
from functools import cached_property
from typing import Any, Self

import numpy as np

from .._types import Array, Floats, Integers
from ..errors import StreamcoreWarning
from ..extras import require
from ..intake.arguments import DENSE_VALUES
from ..intake.points import read_points
from ..progress_bars import showing_progress
from ..questions.clusters.answer import ask
from ..questions.clusters.auto_k.choice import FURTHEST_K
from ..questions.clusters.identity import Identity
from ..questions.clusters.question import Question, make_question
from ..records.arrays import refuse_invalid
from ..records.quantities import whole_number
from ..spaces.metrics import Metric
from ..state.shape import MOST_K
from ..state.state import State
from ..summary import Summary, state_of, summary_of

require("sklearn")
from sklearn import base, exceptions, utils  # noqa: E402
from sklearn.utils import validation  # noqa: E402

__all__ = ["CoresetKMeans", "CoresetKMedoids"]


class _Solution:
    """The centres for the events so far, found on first use so that `partial_fit` stays cheap."""

    def __init__(
        self, summary: Summary, asked: tuple[str, int | str, str], earlier: Identity | None
    ) -> None:
        self._summary, self._asked, self.identity = summary, asked, earlier
        self.batch: tuple[Any, Floats | None] | None = None

    def plain(self) -> dict[str, Any]:
        found = {
            n: value for n, value in vars(self).items() if n in ("batch", "centres", "outcome")
        }
        identity = self.identity and tuple(self.identity)
        return {"version": 1, "asked": self._asked, "identity": identity, "found": found}

    @classmethod
    def of(cls, summary: Summary, plain: dict[str, Any]) -> Self:
        solution = cls(summary, plain["asked"], plain["identity"] and Identity(*plain["identity"]))
        vars(solution).update(plain["found"])
        return solution

    @cached_property
    def centres(self) -> Array:
        state, k = state_of(self._summary), self._asked[1]
        with showing_progress():
            answer = ask(state, self._question(state), self.identity, advice=False)
        k = k if isinstance(k, int) else len(answer.fit.centres)
        self.identity, is_short = answer.identity, len(answer.fit.centres) < k
        for notice in answer.notices:
            kind = exceptions.ConvergenceWarning if is_short else StreamcoreWarning
            warnings.warn(notice, kind, 2)
        # As in scikit-learn, centres repeat when there are too few distinct points.
        by_id = np.resize(np.argsort(answer.identity.ids), k)
        assert state.like is not None
        return answer.fit.centres[by_id].astype(state.like.dtype)

    @cached_property
    def rows(self) -> Integers:
        """The places in the stream of the stored events that are nearest to the centres."""
        centres, state = self.centres, state_of(self._summary)
        events = ask(state, self._question(state), advice=False).fit.selection.events
        distances = self._space.distances(events.points, centres)
        # Under the cosine, an event may be at distance zero from a medoid without being it.
        for own, centre in zip(distances, centres, strict=True):
            own[(events.points == centre).all(axis=1)] = -1
        return np.asarray(events.sequence[distances.argmin(axis=1)])

    def _question(self, state: State) -> Question:
        method, k, solver = self._asked
        return make_question(state, method=method, k=k, solver=solver)._replace(most_k=FURTHEST_K)

    @cached_property
    def outcome(self) -> tuple[Integers, float]:
        """The labels and the cost of the last batch."""
        assert self.batch is not None
        outcome, self.batch = self.evaluate(*self.batch), None
        return outcome

    def evaluate(self, X: Any, weights: Floats | None) -> tuple[Integers, float]:
        find = self._space.finder(self.centres)
        blocks = [find(block) for block in self._checked_blocks(X)]
        labels, distances = map(np.concatenate, zip(*blocks, strict=True))
        costs = distances**2 if self._asked[0] == "kmeans" else distances
        return labels, float((costs if weights is None else costs * weights).sum())

    def distances(self, X: Any) -> Floats:
        return np.concatenate(
            [self._space.distances(block, self.centres).T for block in self._checked_blocks(X)]
        )

    @property
    def _space(self) -> Any:
        stream = state_of(self._summary).stream
        assert stream is not None
        return stream.space

    def _checked_blocks(self, X: Any) -> Any:
        state = state_of(self._summary)
        step = max(1, DENSE_VALUES // len(state.feature_names))
        for start in range(0, X.shape[0], step):
            block, _, faults = read_points(
                X[start : start + step], state.schema, state.space, state.like
            )
            faults.refuse()
            refuse_invalid(block, self._space)
            yield block


class _Estimator(
    base.ClassNamePrefixFeaturesOutMixin,
    base.TransformerMixin,
    base.ClusterMixin,
    base.BaseEstimator,
):
    _method: str
    _solution: _Solution
    # For the pickles that lack it.
    project: int | None = None

    def fit(self, X: Any, y: object = None, sample_weight: Any = None) -> Self:
        """Summarise X in one pass and solve. A second pass gives `labels_` and `inertia_`."""
        self._take(X, sample_weight, afresh=True, whole=True)
        solution = self._solution
        _ = solution.outcome if getattr(self, "compute_labels", True) else solution.centres
        self._solution.batch = None
        return self

    def partial_fit(self, X: Any, y: object = None, sample_weight: Any = None) -> Self:
        """Add a batch. The centres are found when next needed, and keep their labels."""
        self._take(X, sample_weight, afresh=not hasattr(self, "summary_"), whole=False)
        return self

    def fit_predict(self, X: Any, y: object = None, sample_weight: Any = None) -> Integers:
        self.fit(X, sample_weight=sample_weight)
        return self.labels_ if getattr(self, "compute_labels", True) else self.predict(X)

    def predict(self, X: Any) -> Integers:
        X = self._validated(X)
        return self._solution.evaluate(X, None)[0]

    def transform(self, X: Any) -> Array:
        """The distance to each centre."""
        X = self._validated(X)
        return self._solution.distances(X).astype(X.dtype, copy=False)

    def score(self, X: Any, y: object = None, sample_weight: Any = None) -> float:
        """The cost of X, negated."""
        X = self._validated(X)
        return -self._solution.evaluate(X, _weights(sample_weight, X))[1]

    @property
    def cluster_centers_(self) -> Array:
        validation.check_is_fitted(self)
        return self._solution.centres

    @property
    def n_clusters_(self) -> int:
        """The number of centres, which `n_clusters="auto"` chooses."""
        return len(self.cluster_centers_)

    @property
    def labels_(self) -> Integers:
        """Of the last batch that was fitted."""
        return self._outcome()[0]

    @property
    def inertia_(self) -> float:
        """The cost of the last batch that was fitted."""
        return self._outcome()[1]

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        return state | ({"_solution": self._solution.plain()} if "_solution" in state else {})

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if isinstance(plain := state.get("_solution"), dict):
            self._solution = _Solution.of(self.summary_, plain)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "summary_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _outcome(self) -> tuple[Integers, float]:
        validation.check_is_fitted(self)
        if not getattr(self, "compute_labels", True):
            raise AttributeError("labels_ and inertia_ need compute_labels=True")
        return self._solution.outcome

    def _validated(self, X: Any, reset: bool = False) -> Any:
        if not reset:
            validation.check_is_fitted(self)
        return validation.validate_data(
            self, X, accept_sparse="csr", dtype=[np.float64, np.float32], reset=reset
        )

    def _take(self, X: Any, sample_weight: Any, afresh: bool, whole: bool) -> None:
        is_auto = isinstance(self.n_clusters, str) and self.n_clusters == "auto"
        least = 1 if is_auto else whole_number(self.n_clusters, "n_clusters", 1, MOST_K)
        k = "auto" if is_auto else least
        X = self._validated(X, reset=afresh)
        weights = _weights(sample_weight, X)
        if whole and X.shape[0] < least:
            raise ValueError(f"n_samples={X.shape[0]} should be >= n_clusters={k}.")
        summary = self._new_summary(least) if afresh else summary_of(state_of(self.summary_))
        summary.add(X, weights)
        solver = getattr(self, "solver", "pam")
        make_question(state_of(summary), method=self._method, k=k, solver=solver)
        earlier = None if afresh else self._solution.identity
        self._solution = _Solution(summary, (self._method, k, solver), earlier)
        self._solution.batch = X if whole else X.copy(), weights
        self.summary_: Summary = summary
        self.n_iter_, self.n_steps_ = 1, 1 if afresh else getattr(self, "n_steps_", 0) + 1

    def _new_summary(self, k: int) -> Summary:
        seed = self.random_state
        if not isinstance(seed, numbers.Integral):
            seed = 0 if seed is None else utils.check_random_state(seed).randint(2**31)
        options = {n: getattr(self, n) for n in ("size", "metric", "scale", "memory", "threads")}
        return Summary(max_k=max(k, 32), seed=int(seed), project=self.project, **options)


class CoresetKMeans(_Estimator):
    """k-means in one pass, in place of `MiniBatchKMeans`. `n_clusters` may be "auto".

    `size`, `metric`, `scale`, `memory`, `threads` and `project` are those of `Summary`, and the fitted one is
    `summary_`. The arguments from `init` on tune `MiniBatchKMeans`' iterations: they are accepted
    so that its callers keep working, and there is nothing here for them to tune.
    """

    _method = "kmeans"

    def __init__(
        self,
        n_clusters: int | str = 8,
        *,
        size: int | None = None,
        metric: str = "euclidean",
        scale: str | None = None,
        memory: int | str | None = None,
        threads: int | None = None,
        random_state: Any = None,
        compute_labels: bool = True,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 100,
        batch_size: int = 1024,
        tol: float = 0.0,
        max_no_improvement: int | None = 10,
        init_size: int | None = None,
        reassignment_ratio: float = 0.01,
        verbose: int = 0,
        project: int | None = None,
    ) -> None:
        self.project = project
        self.n_clusters, self.size, self.metric, self.scale = n_clusters, size, metric, scale
        self.memory, self.threads, self.random_state = memory, threads, random_state
        self.compute_labels, self.init, self.n_init = compute_labels, init, n_init
        self.max_iter, self.batch_size, self.tol = max_iter, batch_size, tol
        self.max_no_improvement, self.init_size = max_no_improvement, init_size
        self.reassignment_ratio, self.verbose = reassignment_ratio, verbose


class CoresetKMedoids(_Estimator):
    """k-medoids in one pass, under any metric over vectors. `solver` is "pam" or "alternate"."""

    _method = "kmedoids"

    def __init__(
        self,
        n_clusters: int | str = 8,
        *,
        size: int | None = None,
        metric: Metric = "euclidean",
        solver: str = "pam",
        scale: str | None = None,
        memory: int | str | None = None,
        threads: int | None = None,
        random_state: Any = None,
        project: int | None = None,
    ) -> None:
        self.n_clusters, self.size, self.metric, self.solver = n_clusters, size, metric, solver
        self.scale, self.memory, self.threads = scale, memory, threads
        self.random_state, self.project = random_state, project

    @property
    def medoid_indices_(self) -> Integers:
        """Each centre's row in X; after `partial_fit`, among all the rows so far."""
        validation.check_is_fitted(self)
        return self._solution.rows


def _weights(sample_weight: Any, X: Any) -> Floats | None:
    if sample_weight is None:
        return None
    weights = np.array(sample_weight, np.float64)
    weights = weights if weights.ndim else np.full(X.shape[0], weights)
    if weights.shape != X.shape[:1]:
        raise ValueError(f"sample_weight.shape == {weights.shape}, expected {X.shape[:1]}!")
    if not weights.any():
        raise ValueError("Sample weights must contain at least one non-zero number.")
    return weights
