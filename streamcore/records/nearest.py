"""`--fill nearest`: a gap gets the value of the typical record that its own is most like.

One number for every gap would pile those records up where none belongs, and the pile would be taken
for a cluster. The typical records are a Gaussian mixture, fitted by EM to the values that are there.
"""

import msgspec
import numpy as np

from .._types import Array, Floats

_MOST_RECORDS, _ROWS_FOR_EACH, _MOST_VALUES = 24, 20, 2000
_MOST_ROWS, _ROUNDS = 5000, 20
#: In each feature's own variance, so that no typical record closes in on one repeated value.
_LEAST_VARIANCE = 0.005
_FARTHEST = 1e6

Rows = tuple[tuple[float, ...], ...]


class TypicalRecords(msgspec.Struct, frozen=True):
    #: Each feature's mean and deviation, in which the rest is measured.
    origin: tuple[float, ...]
    units: tuple[float, ...]
    shares: tuple[float, ...]
    means: Rows
    variances: Rows

    @classmethod
    def of(cls, values: Floats) -> "TypicalRecords":
        """`values` has NaN for a gap, and some number in each column."""
        origin, deviations = np.nanmean(values, axis=0), np.nanstd(values, axis=0)
        units = np.where(deviations > 1e-100, deviations, 1.0)
        rng = np.random.default_rng(0)
        rows = (values[rng.permutation(len(values))[:_MOST_ROWS]] - origin) / units
        count = min(_MOST_RECORDS, len(rows) // _ROWS_FOR_EACH, _MOST_VALUES // rows.shape[1])
        shares, means, variances = _mixture(rows, max(1, count), rng)
        return cls(
            *(tuple(each.tolist()) for each in (origin, units, shares.round(6))),
            *(tuple(map(tuple, each.round(4).tolist())) for each in (means, variances)),
        )

    def filled(self, values: Array) -> Array:
        gaps = np.isnan(values)
        rows = np.flatnonzero(gaps.any(axis=1))
        origin, units, shares, means, variances = map(np.array, msgspec.structs.astuple(self))
        own = ((values[rows].clip(-1e100, 1e100, dtype=float) - origin) / units).clip(
            -_FARTHEST, _FARTHEST
        )
        nearest = _likelihoods(own, shares, means, variances).argmax(axis=1)
        values = values.copy()
        values[rows] = np.where(gaps[rows], origin + units * means[nearest], values[rows])
        return values


def _likelihoods(rows: Floats, shares: Floats, means: Floats, variances: Floats) -> Floats:
    """(rows, typical records), as logs, over the values that each row has."""
    present, known = ~np.isnan(rows), np.nan_to_num(rows)
    constants = present @ (means**2 / variances + np.log(variances)).T
    squares = known**2 @ (1 / variances).T - 2 * known @ (means / variances).T + constants
    return np.asarray(np.log(shares) - squares / 2)


def _mixture(rows: Floats, count: int, rng: np.random.Generator) -> tuple[Floats, Floats, Floats]:
    present, known = (~np.isnan(rows)).astype(float), np.nan_to_num(rows)
    means = _seeds(known, present, count, rng)
    shares, variances = np.full(len(means), 1 / len(means)), np.full(means.shape, 0.25)
    for _ in range(_ROUNDS):
        logs = _likelihoods(rows, shares, means, variances)
        parts = np.exp(np.maximum(logs - logs.max(axis=1, keepdims=True), -50))
        parts /= parts.sum(axis=1, keepdims=True)
        # One that stands for a record or two would give their values away, and predict nothing.
        parts = parts[:, parts.sum(axis=0) >= min(5, parts.sum(axis=0).max())]
        seen = parts.T @ present + 1e-9
        means = parts.T @ known / seen
        squares = np.maximum(parts.T @ known**2 - seen * means**2, 0)
        usual = squares.sum(axis=0) / seen.sum(axis=0)
        variances = (squares + 5 * usual) / (seen + 5) + _LEAST_VARIANCE
        shares = parts.sum(axis=0) / parts.sum()
    return shares, means, variances


def _seeds(known: Floats, present: Floats, count: int, rng: np.random.Generator) -> Floats:
    """k-means++, among the fuller half of the rows."""
    sizes = present.sum(axis=1)
    rows = known[sizes >= np.median(sizes)]
    seeds, costs = list[Floats](), np.ones(len(rows))
    while len(seeds) < count and costs.any():
        seeds.append(rows[rng.choice(len(rows), p=costs / costs.sum())])
        own = ((rows - seeds[-1]) ** 2).sum(axis=1)
        costs = np.minimum(costs, own) if len(seeds) > 1 else own
    return np.array(seeds)
