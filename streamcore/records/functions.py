"""The functions of the expression language."""

from collections.abc import Callable
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ..zones import offsets

#: Those of a time, with the first of their values and how many they have.
CYCLES = {"hour": (0, 24), "weekday": (0, 7), "month": (1, 12)}


def _log(values: Any) -> Any:
    return pc.multiply(pc.sign(values), pc.log1p(pc.abs(values)))


def _root(values: Any) -> Any:
    return pc.sqrt(pc.if_else(pc.less(values, 0.0), None, values))


OF_NUMBERS: dict[str, Callable[[Any], Any]] = {"abs": pc.abs, "log": _log, "sqrt": _root}


def part_of_time(name: str, microseconds: pa.Array, zone: str, is_whole: bool) -> pa.Array:
    """Monday is weekday 0. Unless it `is_whole`, half past nine is hour 9.5."""
    microseconds = microseconds.cast(pa.int64())
    ahead = offsets(microseconds.fill_null(0).to_numpy(), zone)
    times = pc.add(microseconds, ahead).cast(pa.timestamp("us"))
    part = pc.call_function("day_of_week" if name == "weekday" else name, [times])
    if name == "hour" and not is_whole:
        return pc.add(part, pc.divide(pc.minute(times), 60.0))
    return part.cast(pa.float64())
