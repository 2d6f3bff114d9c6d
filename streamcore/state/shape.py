"""The options that shape a summary. They are saved with it."""

import math
from typing import Literal, TypeAlias, cast, get_args

import msgspec

from ..errors import UsageError
from ..records.periods import Step, period_step, spelt_width
from ..records.quantities import Duration, byte_count, microseconds, whole_number
from ..sketch.grid import DAY, HOUR
from ..spelling import option
from ..zones import check_zone, grain

Scale: TypeAlias = Literal["auto", "standard", "none"]

MOST_K = 100_000
#: The metric until the first records show whether they are text.
OPEN_METRIC = "auto"


class Shape(msgspec.Struct, frozen=True):
    max_k: int
    size: int
    metric: str
    #: Once there are records, it is "standard" or None. Until then None leaves it to the features.
    scale: Scale | None
    memory: int | None
    #: In microseconds.
    retain: int | None
    seed: int
    #: So many seconds; or, if negative, so many months.
    resolution: int | None = None
    #: Whether `size` is the default, which the first events' width may yet lower.
    is_size_open: bool = False

    def sized_for(self, width: int) -> "Shape":
        size = default_size(self.max_k, width) if self.is_size_open else self.size
        return msgspec.structs.replace(self, size=size, is_size_open=False)


def default_size(max_k: int, width: int = 1) -> int:
    """200 rows for each centre; or, on wide vectors, what 64 MB of float32 holds, down to 10.

    Past 26,000 centres the floor falls further, to 4, or a summary would take many gigabytes.

    >>> default_size(32, 4096), default_size(1000, 16), default_size(1000, 768), default_size(2**16, 128)
    (6400, 200000, 21845, 262144)
    """
    least = min(10 * max_k, max(2**18, 4 * max_k))
    return max(4096, min(200 * max_k, max(6400, least, 2**24 // width)))


def make_shape(
    *,
    max_k: int = 32,
    size: int | None = None,
    metric: str = "euclidean",
    scale: str | None = None,
    memory: int | str | None = None,
    retain: Duration | None = None,
    seed: int = 0,
    resolution: Duration | None = None,
) -> Shape:
    """From values as users write them."""
    max_k = whole_number(max_k, "max_k", 1, MOST_K)
    if scale not in (None, *get_args(Scale)):
        raise UsageError(f"{option('scale')} must be 'auto', 'standard' or 'none', not {scale!r}")
    require_scalable(scale, metric)
    return Shape(
        max_k,
        default_size(max_k) if size is None else whole_number(size, "size", 2, 10**8),
        metric,
        cast(Scale | None, scale),
        None if memory is None else byte_count(memory, "memory"),
        None if retain is None else microseconds(retain, "retain"),
        whole_number(seed, "seed", 0, 2**63 - 1),
        None if resolution is None else _width(resolution),
        size is None,
    )


def can_be_resolution(step: Step) -> bool:
    if step.is_months:
        return step.length <= 120
    return step.length % 1_000_000 == 0 and step.length <= 3660 * DAY * 1_000_000


def spelt_resolution(shape: Shape) -> str:
    return spelt_width(shape.resolution or HOUR)


def _width(resolution: Duration) -> int:
    if not can_be_resolution(step := period_step(resolution, "resolution")):
        raise UsageError(
            f"{option('resolution')} must be whole seconds, up to ten years; not {resolution!r}"
        )
    return -step.length if step.is_months else step.length // 1_000_000


def require_scalable(scale: str | None, metric: str) -> None:
    if scale == "standard" and metric not in ("euclidean", "manhattan", OPEN_METRIC):
        raise UsageError(
            f"{option('scale')} works with the euclidean and manhattan metrics, not with {metric}"
        )


def resolution_for(every: Duration, tz: str | None) -> str | None:
    """The widest slices that make up these periods. Slices are in UTC, whatever the zone.

    >>> resolution_for("month", None), resolution_for("day", "Asia/Kolkata")
    ('1mo', '30m')
    """
    if not can_be_resolution(step := period_step(every)):
        return None
    width = -step.length if step.is_months else step.length // 1_000_000
    if tz is not None:
        check_zone(tz)
    if (seconds := grain(tz)) is not None:
        width = seconds if step.is_months else math.gcd(width, seconds)
    return spelt_width(width)
