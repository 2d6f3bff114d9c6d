"""Whether events with no valley among them are one plain cloud, or have a shape worth cutting up."""

import math

import numpy as np

from ...._types import Array, Floats

_MOST_ROWS, _MOST_COLUMNS, _MOST_AXES = 4000, 256, 5
#: Among fewer events, no skew would show.
_FEWEST_FOR_SYMMETRY = 100
#: However many events show it, less dependence or skewness than this is of no use.
_SLIGHT_DEPENDENCE, _SLIGHT_SKEWNESS = 0.15, 0.1


def is_one_cloud(rows: Array, weights: Floats, units: Floats) -> bool:
    """It is, if its columns are independent, as in noise of any skew; or if it is symmetric about
    its mean, as a Gaussian is however it is stretched and turned."""
    some = slice(None, None, len(rows) // _MOST_ROWS + 1)
    shares = weights[some] / weights[some].sum()
    rows = (rows[some] - rows[0]) * units
    rows -= shares @ rows
    spreads = shares @ np.square(rows)
    widest = np.argsort(-spreads)[: min(_MOST_COLUMNS, (spreads > 1e-3 * spreads.max()).sum())]
    if len(widest) < 2:
        return True
    rows, count = rows[:, widest], float(1 / np.square(shares).sum())
    return _are_independent(rows, shares, count) or (
        count >= _FEWEST_FOR_SYMMETRY and _is_symmetric(rows, shares, count)
    )


def _are_independent(rows: Floats, shares: Floats, count: float) -> bool:
    """By the largest eigenvalue of the rank correlations, against Marchenko and Pastur's edge."""
    ranks = np.column_stack([_ranks(column, shares) for column in rows.T])
    ranks *= np.sqrt(shares)[:, None]
    ranks /= np.linalg.norm(ranks, axis=0) + 1e-300
    by_chance = (1 + math.sqrt(rows.shape[1] / count)) ** 2 + 1 / math.sqrt(count)
    return bool(np.linalg.eigvalsh(ranks.T @ ranks)[-1] <= by_chance + _SLIGHT_DEPENDENCE)


def _ranks(column: Floats, shares: Floats) -> Floats:
    places = np.unique(column, return_inverse=True)[1]
    own = np.bincount(places, shares)
    return np.asarray((np.cumsum(own) - own / 2)[places] - 0.5)


def _is_symmetric(rows: Floats, shares: Floats, count: float) -> bool:
    """By Mardia's skewness on the main axes."""
    spreads, axes = np.linalg.eigh((rows.T * shares) @ rows)
    main = np.flatnonzero(spreads > 1e-2 * spreads[-1])[-_MOST_AXES:]
    rows = rows @ (axes[:, main] / np.sqrt(spreads[main]))
    skewness = np.square(np.einsum("n,na,nb,nc->abc", shares, rows, rows, rows)).sum()
    # For a Gaussian, count / 6 times the skewness is χ² with this many degrees of freedom.
    freedom = math.comb(len(main) + 2, 3)
    by_chance = 6 * (freedom + 3 * math.sqrt(2 * freedom)) / count
    return bool(skewness <= by_chance + _SLIGHT_SKEWNESS)
