"""`--fill nearest`: a gap gets the value of the typical record that its own is most like.

One number for every gap would pile those records up where none belongs, and the pile would be taken
for a cluster. The typical records are a Gaussian mixture, fitted by EM to the values that are there.
It grows when records come that are like none of them.
"""

import msgspec
import numpy as np
from msgspec.structs import replace

from .._types import Array, Floats, Integers, Mask

_MOST_RECORDS, _ROWS_FOR_EACH, _MOST_VALUES = 24, 10, 2000
_MOST_ROWS, _ROUNDS = 5000, 20
#: In each feature's own variance, so that no typical record closes in on one repeated value.
_LEAST_VARIANCE = 0.005
_FARTHEST = 1e6
#: How many times its first size the mixture may grow to.
_GROWTH = 4
#: Typical records that stand on fewer rows are provisional, and are fitted again as more come.
SETTLED_ROWS = _MOST_RECORDS * _ROWS_FOR_EACH

Rows = tuple[tuple[float, ...], ...]


class TypicalRecords(msgspec.Struct, frozen=True):
    #: Each feature's mean and deviation, in which the rest is measured.
    origin: tuple[float, ...]
    units: tuple[float, ...]
    #: How many rows each stands on.
    sizes: tuple[float, ...]
    means: Rows
    variances: Rows
    #: How many of the last ones will be fitted again. Neither this nor what follows is saved.
    provisional: int = 0
    #: The rows that are like none of the settled ones, and how many of them the next fit waits for.
    strangers: Rows = ()
    due: int = _ROWS_FOR_EACH

    @classmethod
    def of(cls, values: Floats) -> "TypicalRecords":
        """`values` has NaN for a gap, and some number in each column."""
        origin, deviations = np.nanmean(values, axis=0), np.nanstd(values, axis=0)
        units = np.where(deviations > 1e-100, deviations, 1.0)
        blank = cls(tuple(origin.tolist()), tuple(units.tolist()), (), (), ())
        return blank._fitted_to(blank._measured(_some(values)))

    def filled(self, values: Array) -> Array:
        gaps = np.isnan(values)
        rows = rows_with_any(gaps)
        sizes, means, variances = self._parts(len(self.sizes))
        nearest = _likelihoods(self._measured(values[rows]), sizes, means, variances).argmax(axis=1)
        values, fillers = values.copy(), self.origin + self.units * means
        # The means are rounded, but where a typical record has 0, a gap must not get -0.0003.
        fillers[(means != 0) & (np.abs(fillers) < 1e-4 * np.array(self.units))] = 0
        values[rows] = np.where(gaps[rows], fillers[nearest], values[rows])
        return values

    def grown(self, values: Array) -> "TypicalRecords":
        """Add typical records for those that are unlike any so far, as in a sorted or changing stream."""
        rows, (_, means, variances) = self._measured(_some(values)), self._settled
        fresh = rows[_are_strange(rows, means, variances)]
        if 100 * len(fresh) <= len(rows):
            return self
        strangers = (*self.strangers, *_as_rows(fresh))
        if len(strangers) < self.due:
            return replace(self, strangers=strangers)
        grown = self._fitted_to(np.array(strangers))
        return replace(grown, strangers=strangers) if grown.provisional else grown

    def _fitted_to(self, rows: Floats) -> "TypicalRecords":
        """Keep the largest of the settled typical records, and add new ones fitted to these rows."""
        settled, fresh = self._settled, _mixture(rows)
        kept = np.argsort(-settled[0], kind="stable")[: (_GROWTH - 1) * _most_for(rows)]
        older = (each[kept] for each in settled)
        sizes, means, variances = map(np.concatenate, zip(older, fresh, strict=True))
        fitted = TypicalRecords(
            self.origin,
            self.units,
            tuple(sizes.round(2).clip(0.01).tolist()),
            _as_rows(means.round(4)),
            _as_rows(variances.round(4)),
        )
        if len(rows) >= SETTLED_ROWS:
            return fitted
        return replace(
            fitted, provisional=len(fresh[0]), due=min(SETTLED_ROWS, 3 * len(rows) // 2 + 1)
        )

    @property
    def _settled(self) -> tuple[Floats, Floats, Floats]:
        return self._parts(len(self.sizes) - self.provisional)

    def _parts(self, count: int) -> tuple[Floats, Floats, Floats]:
        shape = count, len(self.origin)
        means, variances = (
            np.reshape(each[:count], shape) for each in (self.means, self.variances)
        )
        return np.array(self.sizes[:count]), means, variances

    def _measured(self, values: Array) -> Floats:
        own = (values.clip(-1e100, 1e100, dtype=float) - self.origin) / self.units
        return np.asarray(own.clip(-_FARTHEST, _FARTHEST))


def rows_with_any(gaps: Mask) -> Integers:
    """As few rows have one, this is many times as fast as `any` along each row."""
    rows = np.flatnonzero(gaps) // gaps.shape[1]
    return np.asarray(rows[np.diff(rows, prepend=-1) > 0])


def _as_rows(values: Floats) -> Rows:
    return tuple(map(tuple, values.tolist()))


def _some(values: Array) -> Array:
    return values[np.random.default_rng(0).permutation(len(values))[:_MOST_ROWS]]


def _most_for(rows: Floats) -> int:
    return int(max(1, min(_MOST_RECORDS, _MOST_VALUES // rows.shape[1])))


def _squares(rows: Floats, means: Floats, variances: Floats) -> Floats:
    """(rows, typical records), in deviations, over the values that each row has."""
    present, known = ~np.isnan(rows), np.nan_to_num(rows)
    constants = present @ (means**2 / variances).T
    return np.asarray(known**2 @ (1 / variances).T - 2 * known @ (means / variances).T + constants)


def _likelihoods(rows: Floats, sizes: Floats, means: Floats, variances: Floats) -> Floats:
    """The log likelihood of each row under each typical record."""
    widths = ~np.isnan(rows) @ np.log(variances).T
    return np.asarray(np.log(sizes) - (_squares(rows, means, variances) + widths) / 2)


def _are_strange(rows: Floats, means: Floats, variances: Floats) -> Mask:
    """Which rows are farther from every typical record than one in a thousand of its own would be."""
    bounds = 9 + 3 * (~np.isnan(rows)).sum(axis=1)
    return np.asarray(_squares(rows, means, variances).min(axis=1, initial=np.inf) > bounds)


def _mixture(rows: Floats) -> tuple[Floats, Floats, Floats]:
    present, known = (~np.isnan(rows)).astype(float), np.nan_to_num(rows)
    means = _seeds(known, present, max(1, min(_most_for(rows), len(rows) // _ROWS_FOR_EACH)))
    sizes, variances = np.ones(len(means)), np.full(means.shape, 0.25)
    for _ in range(_ROUNDS):
        logs = _likelihoods(rows, sizes, means, variances)
        parts = np.exp(np.maximum(logs - logs.max(axis=1, keepdims=True), -50))
        parts /= parts.sum(axis=1, keepdims=True)
        # One that stands for a record or two would give their values away, and predict nothing.
        parts = parts[:, parts.sum(axis=0) >= min(5, parts.sum(axis=0).max())]
        seen = parts.T @ present + 1e-9
        means = parts.T @ known / seen
        squares = np.maximum(parts.T @ known**2 - seen * means**2, 0)
        usual = squares.sum(axis=0) / seen.sum(axis=0)
        variances = (squares + 5 * usual) / (seen + 5) + _LEAST_VARIANCE
        sizes = parts.sum(axis=0)
    return sizes, means, variances


def _seeds(known: Floats, present: Floats, count: int) -> Floats:
    """k-means++, among the fuller half of the rows."""
    sizes, rng = present.sum(axis=1), np.random.default_rng(0)
    rows = known[sizes >= np.median(sizes)]
    seeds, costs = list[Floats](), np.ones(len(rows))
    while len(seeds) < count and costs.any():
        seeds.append(rows[rng.choice(len(rows), p=costs / costs.sum())])
        own = ((rows - seeds[-1]) ** 2).sum(axis=1)
        costs = np.minimum(costs, own) if len(seeds) > 1 else own
    return np.array(seeds)
