"""How sure a departure is, in standard deviations of a normal variable."""

import math
from statistics import NormalDist

import numpy as np

from ...._types import Floats

#: The chance that a search of two like ranges finds any cause.
FALSE_CAUSES = 0.002
#: A measure is searched at most so many times: for each cause, and for each segment that is always odd.
MOST_ROUNDS = 8
_TINY = 1e-300


def deviations_for(chance: float) -> float:
    """What a normal variable passes, upward, with this chance."""
    return -NormalDist().inv_cdf(min(0.5, max(chance, _TINY)))


def deviations_of(evidence: float) -> float:
    """Those of a log likelihood ratio."""
    return math.sqrt(2 * max(0.0, evidence))


def surprise(found: Floats, expected: Floats) -> Floats:
    """The log likelihood ratio of a Poisson count."""
    found, expected = np.maximum(found, _TINY), np.maximum(expected, _TINY)
    return np.asarray(found * (np.log(found) - np.log(expected)) - found + expected)


def rates_differ(counts: tuple[Floats, Floats], exposures: tuple[Floats, Floats]) -> Floats:
    """The log likelihood ratio for two Poisson counts having rates of their own."""
    rate = (counts[0] + counts[1]) / np.maximum(exposures[0] + exposures[1], _TINY)
    return surprise(counts[0], rate * exposures[0]) + surprise(counts[1], rate * exposures[1])


def effective_size(weights: Floats) -> float:
    return float(weights.sum() ** 2 / max(np.square(weights).sum(), _TINY))


def typical_weight(weights: Floats, squares: Floats | None = None) -> float:
    """That of the row which stands for a usual event."""
    squares = np.square(weights) if squares is None else squares
    return float(squares.sum() / max(weights.sum(), _TINY))
