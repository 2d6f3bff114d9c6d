"""The options that shape a summary. They are fixed when it is made, and saved with it."""

from typing import Literal

import msgspec

from ..errors import UsageError
from ..records.quantities import Duration, byte_count, microseconds, whole_number

MOST_K = 100_000
#: The metric until the first records show whether they are text.
OPEN_METRIC = "auto"


class Shape(msgspec.Struct, frozen=True):
    max_k: int
    size: int
    metric: str
    scale: Literal["standard"] | None
    memory: int | None
    #: In microseconds.
    retain: int | None
    seed: int


def make_shape(
    *,
    max_k: int = 32,
    size: int | None = None,
    metric: str = "euclidean",
    scale: str | None = None,
    memory: int | str | None = None,
    retain: Duration | None = None,
    seed: int = 0,
) -> Shape:
    """From values as users write them."""
    max_k = whole_number(max_k, "max_k", 1, MOST_K)
    if scale not in (None, "standard"):
        raise UsageError(f"scale must be 'standard', not {scale!r}")
    require_scalable(scale, metric)
    return Shape(
        max_k,
        max(4096, 200 * max_k) if size is None else whole_number(size, "size", 2, 10**8),
        metric,
        "standard" if scale else None,
        None if memory is None else byte_count(memory, "memory"),
        None if retain is None else microseconds(retain, "retain"),
        whole_number(seed, "seed", 0, 2**63 - 1),
    )


def require_scalable(scale: str | None, metric: str) -> None:
    if scale and metric not in ("euclidean", "manhattan", OPEN_METRIC):
        raise UsageError(f"scale works with the euclidean and manhattan metrics, not with {metric}")
