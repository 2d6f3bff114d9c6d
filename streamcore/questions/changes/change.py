"""One change, in the shape that totals, keys, clusters and patterns all share."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

from .wording import summary_of

Change: TypeAlias = dict[str, Any]
Key: TypeAlias = dict[str, Any]


class Figure(NamedTuple):
    value: float
    interval: Sequence[float]


class Findings(NamedTuple):
    changes: list[Change]
    #: False if the samples could not have shown most groups halving, as the events would have.
    comparable: bool
    notices: list[str]


def figures(before: Figure, after: Figure, share: float) -> dict[str, Any]:
    """`before` is of a range `share` times as long, and is given for the length of the later one."""
    scale = 1.0 if abs(share - 1) < 1e-4 else 1 / share
    is_exact = all(low == high for low, high in (before.interval, after.interval))
    is_scaled = bool(scale != 1 and before.interval[1])
    return {
        "before": _rounded(before.value * scale),
        "after": _rounded(after.value),
        "before_interval": [_rounded(end * scale) for end in before.interval],
        "after_interval": [_rounded(end) for end in after.interval],
        "scaled": is_scaled,
        "exact": is_exact and not is_scaled,
    }


def change(kind: str, verdict: str | None, key: Key, description: str, **more: Any) -> Change:
    """A total or a key has no `id`, `center` or `example`."""
    about = {"id": None, "key": key, "center": None, "example": None, "description": description}
    found = {"change": verdict, "kind": kind, **about, **more}
    return found | {"summary": summary_of(found)}


def _rounded(value: float) -> float:
    """Decay can make a weight tiny."""
    return round(float(value), 6 if abs(value) >= 1 else 300)
