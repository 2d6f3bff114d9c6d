"""How many distances one iteration of the alternating k-medoids method computes.

>>> round(equal_size_steps(10_000, 1_000))
10045000
>>> fastest_k(10_000)
71
"""

import math
from collections.abc import Iterable

import numpy as np

from ..errors import UsageError


def medoid_steps(sizes: Iterable[int]) -> int:
    """Σ C(z, 2) + k n, for clusters of these sizes."""
    counts = [int(size) for size in sizes]
    if not counts or min(counts) < 0:
        raise UsageError("sizes must be one or more counts, none negative")
    return sum(math.comb(count, 2) for count in counts) + len(counts) * sum(counts)


def equal_size_steps(n: int, k: int) -> float:
    """n²/(2k) + k n - n/2: the steps when all k clusters have the same size, which is the least."""
    _check(n, k)
    return n * n / (2 * k) + k * n - n / 2


def fastest_k(n: int) -> int:
    """The whole k next to sqrt(n/2) at which `equal_size_steps` is least."""
    _check(n, 1)
    below = max(1, math.isqrt(n // 2))
    return min(below, min(below + 1, n), key=lambda k: equal_size_steps(n, k))


def simulated_steps(n: int, k: int, *, skew: float = 1.0, trials: int = 20, seed: int = 0) -> float:
    """The mean steps over random cluster sizes.

    Each cluster has its medoid. The other events fall into the cluster of rank r with probability
    proportional to r^-skew, so a skew of 0 gives sizes that are equal but for chance.
    """
    _check(n, k)
    if not 0 <= skew < math.inf or trials < 1:
        raise UsageError("skew must be zero or more, and trials at least 1")
    shares = np.arange(1.0, k + 1) ** -skew
    sizes = 1.0 + np.random.default_rng(seed).multinomial(n - k, shares / shares.sum(), trials)
    return float((sizes * (sizes - 1) / 2).sum(axis=1).mean() + k * n)


def _check(n: int, k: int) -> None:
    if not 1 <= k <= n:
        raise UsageError(f"k must be from 1 to n, which is {n:,}; not {k:,}")
