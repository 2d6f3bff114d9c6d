"""How a range's total, and each key's count, differ from the baseline's."""

from collections.abc import Sequence

import numpy as np

from ...state.state import State
from ..counts.by_key import counts_by_key
from ..range.keys import spelt_key
from ..range.scope import Scope
from ..wording import key_text
from .baseline import Baseline
from .change import Change, Key, change
from .paired import Named, Paired
from .rates import KEY_ALARMS, TOTAL_ALARMS, direction

#: So many keys, each with so many events, can show how keys in general have changed.
_FEWEST_KEYS, _FEWEST_EVENTS = 5, 20


def total_change(state: State, scope: Scope, baseline: Baseline) -> Change:
    """Its verdict is None if the total has not changed."""
    paired = _paired(state, scope, baseline, ())[0]
    verdict = paired.verdicts(TOTAL_ALARMS)[0]
    return change("total", verdict, {}, "all events", **paired.figures(0))


def key_changes(
    state: State, scope: Scope, baseline: Baseline, by: Sequence[str], only_unusual: bool = False
) -> list[Change]:
    """`only_unusual` leaves out the keys that merely went along with most of the others."""
    paired, keys = _paired(state, scope, baseline, by)
    verdicts = paired.verdicts(KEY_ALARMS)
    if only_unusual and (growth := _common_growth(paired)) is not None:
        expected = paired.then._replace(length=paired.then.length / growth)
        departures = paired._replace(then=expected).verdicts(KEY_ALARMS)
        verdicts = [
            own if departure else None for own, departure in zip(verdicts, departures, strict=True)
        ]
    return [
        change("key", verdict, key, key_text(key), **paired.figures(group))
        for group, (key, verdict) in enumerate(zip(keys, verdicts, strict=True))
        if verdict
    ]


def _common_growth(paired: Paired) -> float | None:
    """The median key's, if that is a change."""
    then, now = paired.then.per_unit, paired.now.weights
    are_telling = then + now >= _FEWEST_EVENTS
    if are_telling.sum() < _FEWEST_KEYS:
        return None
    growth = float(np.median((now[are_telling] + 0.5) / (then[are_telling] + 0.5)))
    return growth if direction(1, growth) else None


def _paired(
    state: State, scope: Scope, baseline: Baseline, by: Sequence[str]
) -> tuple[Paired, list[Key]]:
    """And each group's key."""
    sides, keys = [], []
    for own, asked in ((baseline.state, baseline.scope), (state, scope)):
        found = counts_by_key(own, asked, by)
        keys.append([found.keys[group] for group in found.counts.groups.tolist()])
        names = [spelt_key(key) for key in keys[-1]]
        sides.append(Named(found.counts, names, found.is_sampled))
    paired = Paired.of(sides[0], sides[1], baseline.share)
    rows = zip(*(each.tolist() for each in paired.rows), strict=True)
    return paired, [keys[1][new] if new >= 0 else keys[0][old] for old, new in rows]
