"""One change, in the shape that totals, keys, clusters and patterns all share."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

from ...sketch.keys import Values
from ..range.keys import spelt_key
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


def change(
    kind: str,
    verdict: str | None,
    key: Key,
    description: str,
    wording: Callable[[Change], str] = summary_of,
    **more: Any,
) -> Change:
    """A total or a key has no `id`, `center` or `example`."""
    about = {"id": None, "key": key, "center": None, "example": None, "description": description}
    found = {"change": verdict, "kind": kind, **about, **more}
    return found | {"summary": wording(found)}


def untold(wholes: list[Change], parts: list[Change]) -> list[Change]:
    """The wholes of whose change the parts within them account for less than half."""
    if not wholes:
        return []
    fields, told = list(wholes[0]["key"]), dict[Values, float]()
    for part in parts:
        if all(name in part["key"] for name in fields):
            whole = spelt_key({name: part["key"][name] for name in fields})
            told[whole] = told.get(whole, 0) + part["after"] - part["before"]
    return [
        whole
        for whole in wholes
        if told.get(spelt_key(whole["key"]), 0) / (whole["after"] - whole["before"]) < 0.5
    ]


def _rounded(value: float) -> float:
    """Decay can make a weight tiny."""
    return round(float(value), 6 if abs(value) >= 1 else 300)
