"""Reading a question's options, as users write them."""

import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from ..errors import UsageError
from ..records.periods import period_step
from ..records.quantities import microseconds, whole_number
from ..records.schema import field_names
from ..spelling import option
from ..state.shape import MOST_K
from .options import Option, declared


def read_options(options: type, given: Mapping[str, Any]) -> dict[str, Any]:
    """A checked value for each option that is declared. Others that were given are an error."""
    known = declared(options)
    for name in given.keys() - known.keys():
        raise TypeError(f"got an unexpected keyword argument {name!r}")
    return {name: _read(given.get(name, each.default), name, each) for name, each in known.items()}


def options_among(options: type, given: Mapping[str, Any]) -> Any:
    """Those of the given that a narrower question declares."""
    return {name: given[name] for name in declared(options) if name in given}


def parse_k(k: int | str) -> Any:
    if k in ("auto", "fastest"):
        return k
    if isinstance(k, str) and not (k.isascii() and k.removeprefix("-").isdigit() and len(k) < 20):
        raise UsageError(
            f"{option('k')} must be a whole number, 'auto' or 'fastest', not {k[:40]!r}"
        )
    return whole_number(int(k) if isinstance(k, str) else k, "k", 1, MOST_K)


def _shares(value: Any, name: str) -> list[float]:
    """In rising order."""
    given = value.split(",") if isinstance(value, str) else value
    try:
        shares = {float(each) for each in (given if isinstance(given, Iterable) else [given])}
    except (TypeError, ValueError, OverflowError):
        shares = set()
    if not shares or not all(0 <= share <= 1 for share in shares):
        raise UsageError(
            f"{option(name)} takes numbers from 0 to 1, such as 0.5,0.99, not {repr(value)[:60]}"
        )
    return sorted(shares)


def _read(value: Any, name: str, declaration: Option) -> Any:
    if value is None and declaration.default is None:
        return None
    match declaration.form:
        case "N":
            return whole_number(value, name, *declaration.bounds)
        case "N|auto|fastest":
            return parse_k(value)
        case "SWITCH" if not isinstance(value, bool | np.bool_):
            raise UsageError(f"{option(name)} must be True or False, not {repr(value)[:60]}")
        case "DURATION":
            return microseconds(value, name)
        case "RATE":
            return _rate(value, name)
        case "LIST":
            return field_names(value)
        case "SHARES":
            return _shares(value, name)
        case "PERIOD" if value != "auto":
            period_step(value, name)
        case form if form.islower() and value not in form.split("|"):
            *firsts, last = form.split("|")
            raise UsageError(f"{option(name)} must be {', '.join(firsts)} or {last}, not {value!r}")
    # The rest, such as a time or a condition, mean something only beside the summary.
    return value


def _rate(value: Any, name: str) -> float:
    with suppress(TypeError, ValueError):
        if 0 < float(value) < math.inf and not isinstance(value, bool):
            return float(value)
    raise UsageError(f"{option(name)} must be a number above 0, such as 0.5, not {value!r}")
