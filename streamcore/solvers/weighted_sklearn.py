"""scikit-learn's PCA and Gaussian mixture, fitted to weighted points. Their own `fit` takes no weights."""

import warnings
from typing import Any

import numpy as np

from .._types import Array, Floats
from ..errors import DataError, StreamcoreWarning, UsageError
from ..extras import require

_COVARIANCES = "full", "tied", "diag", "spherical"


def fit_pca(points: Array, weights: Floats, count: float, n_components: Any, **options: Any) -> Any:
    """`count` is how many events the points stand for."""
    shares = weights / weights.sum()
    model = require("sklearn.decomposition").PCA(n_components, **options)
    mean, rows, count = shares @ points, 2 * len(points), max(2, round(count))
    # These rows and their mirror images have a mean of zero, and the covariance of the events.
    half = (points - mean) * np.sqrt(shares * (rows - 1) / 2 * count / (count - 1))[:, None]
    model.fit(np.concatenate([half, -half]))
    model.mean_, model.n_samples_ = mean, count
    model.singular_values_ = np.sqrt(model.explained_variance_ * (count - 1))
    return model


def fit_mixture(points: Array, weights: Floats, n_components: int, **options: Any) -> Any:
    """By expectation and maximisation, from weighted k-means. The best of `n_init` starts is kept."""
    if fixed := options.keys() & {
        "init_params",
        "weights_init",
        "means_init",
        "precisions_init",
        "warm_start",
    }:
        raise UsageError(
            f"a weighted mixture starts from weighted k-means, and takes no {min(fixed)}"
        )
    options = {"n_init": 4, "max_iter": 300, "tol": 1e-4, "random_state": 0} | options
    mixture = require("sklearn.mixture").GaussianMixture
    if len(np.unique(points, axis=0)) < n_components:
        raise DataError(f"the coreset has fewer distinct points than the {n_components} components")
    checked = mixture(n_components, **options)
    if checked.covariance_type not in _COVARIANCES:
        raise UsageError(f"covariance_type must be one of {', '.join(_COVARIANCES)}")
    if checked.n_init < 1:
        raise UsageError("n_init must be at least 1")
    shares = weights / weights.sum()
    rng = require("sklearn.utils").check_random_state(checked.random_state)
    fits = []
    for start in range(checked.n_init):
        # k-means depends on the units, as a mixture mostly does not. So every other start evens them out.
        rows = points if start % 2 else scaler_for(points, weights).transform(points)
        kmeans = require("sklearn.cluster").KMeans(n_components, n_init=1, random_state=rng)
        labels = kmeans.fit(rows, sample_weight=shares).labels_
        fits.append(
            _converged(
                mixture(n_components, **options), points, shares, np.eye(n_components)[labels]
            )
        )
    best = max(fits, key=lambda model: model.lower_bound_)
    if not best.converged_:
        warnings.warn(
            f"the mixture did not converge in {best.max_iter} iterations: raise max_iter or tol",
            StreamcoreWarning,
            4,
        )
    return best


def scaler_for(points: Array, weights: Floats) -> Any:
    return require("sklearn.preprocessing").StandardScaler().fit(points, sample_weight=weights)


def _converged(model: Any, points: Array, shares: Floats, memberships: Floats) -> Any:
    model.n_features_in_, model.lower_bounds_, model.converged_ = points.shape[1], [], False
    while True:
        _maximise(model, points, memberships * shares[:, None])
        model.lower_bounds_.append(float(shares @ model.score_samples(points)))
        model.lower_bound_, model.n_iter_ = model.lower_bounds_[-1], len(model.lower_bounds_)
        model.converged_ = (
            model.n_iter_ > 1 and abs(model.lower_bound_ - model.lower_bounds_[-2]) < model.tol
        )
        if model.converged_ or model.n_iter_ >= model.max_iter:
            return model
        memberships = model.predict_proba(points)


def _maximise(model: Any, points: Array, shares: Floats) -> None:
    """`shares` has each point's weight in each component."""
    totals = shares.sum(axis=0) + 1e-15
    model.weights_, model.means_ = totals / totals.sum(), shares.T @ points / totals[:, None]
    parts = zip(model.means_, (shares / totals).T, strict=True)
    if model.covariance_type in ("diag", "spherical"):
        variances = np.array([own @ (points - mean) ** 2 for mean, own in parts]) + model.reg_covar
        model.covariances_ = (
            variances if model.covariance_type == "diag" else variances.mean(axis=1)
        )
        model.precisions_ = 1 / model.covariances_
        model.precisions_cholesky_ = model.covariances_**-0.5
        return
    each = np.array([(points - mean).T * own @ (points - mean) for mean, own in parts])
    own = each if model.covariance_type == "full" else np.tensordot(model.weights_, each, 1)
    model.covariances_ = own + model.reg_covar * np.eye(points.shape[1])
    try:
        lower = np.linalg.cholesky(model.covariances_)
    except np.linalg.LinAlgError:
        raise DataError(
            "a component has no spread along some direction: use fewer components, a larger reg_covar, "
            "or scale='standard'"
        ) from None
    model.precisions_cholesky_ = np.triu(np.linalg.inv(lower).swapaxes(-1, -2))
    model.precisions_ = model.precisions_cholesky_ @ model.precisions_cholesky_.swapaxes(-1, -2)
