"""Saying how new events differ from the fitted ones."""

from typing import NamedTuple

import numpy as np

from ...records.features import in_user_units
from .assigner import Assigner
from .profile import Shares

_MOST_NAMED = 3
#: Fewer events than this are not a distribution, however odd they are.
_FEWEST = 10


class Shift(NamedTuple):
    #: What moved: a feature, a cluster, or the far events. It is the same from look to look.
    subject: str
    text: str


def shifts_of(assigner: Assigner, new: Shares) -> list[Shift]:
    """Features first, with the one that moved most at the head."""
    if (profile := assigner.profile) is None or new.size < _FEWEST:
        return []
    (above, gaps, clusters, is_further), fitted = profile.moved(new), profile.fitted
    if not (above.any() or gaps.any() or clusters.any() or is_further):
        return []
    changes = np.where(above, new.values_above - fitted.values_above, 0)
    shifts: dict[str, str] = {}
    for axis in np.flatnonzero(gaps):
        name, figures = assigner.features[axis], _against(new.gaps[axis], fitted.gaps[axis])
        shifts[f"(gaps in {name})"] = f"{name} is missing from {figures}"
    cuts = in_user_units(profile.cuts, assigner.schema.axes) if above.any() else profile.cuts
    joint = {name: f for f in assigner.schema.axes if f.kind != "number" for name in f.names}
    for axis in np.argsort(-np.abs(changes).max(axis=0), kind="stable")[: above.any(axis=0).sum()]:
        name, cut = assigner.features[axis], np.abs(changes[:, axis]).argmax()
        now, before = new.values_above[cut, axis], fitted.values_above[cut, axis]
        feature = joint.get(name)
        # Any one hour or day differs from the fitted days in its hours and its weekdays.
        if feature is not None and feature.kind == "circle":
            continue
        if feature is not None and feature.kind == "onehot":
            figures = f" ({name} is {_against(now, before)})" if feature.values else ""
            shifts.setdefault(feature.field, f"{feature.field} has another mix of values{figures}")
            continue
        side, way = ("above", "higher") if now > before else ("below", "lower")
        if side == "below":
            now, before = 1 - now, 1 - before
        if (changes[:, axis] > 0).any() and (changes[:, axis] < 0).any():
            way = "spread differently"
        shifts[name] = f"{name} is {way} ({side} {cuts[cut, axis]:.6g} in {_against(now, before)})"
    if is_further:
        shifts["(far)"] = f"more events are unlike any fitted ({_against(new.far, fitted.far)})"
    # The clusters follow the features, so they are named only when no feature is.
    has_circle = any(feature.kind == "circle" for feature in assigner.schema.axes)
    if not (above.any() or gaps.any() or has_circle):
        growth = np.where(clusters, np.abs(new.clusters - fitted.clusters), 0)
        for place in np.argsort(-growth, kind="stable")[: clusters.sum()]:
            name = f"cluster {assigner.ids[place]}"
            shifts[name] = f"{name} has {_against(new.clusters[place], fitted.clusters[place])}"
    return [Shift(*each) for each in shifts.items()]


def notice_of(shifts: list[Shift], count: float, which: str = "these") -> str:
    named = [shift.text for shift in shifts[:_MOST_NAMED]]
    if rest := len(shifts) - len(named):
        named.append(f"and {rest:,} more")
    return f"{which} {count:,.0f} events do not look like the fitted ones: {'; '.join(named)}"


def _against(now: float, before: float) -> str:
    return f"{max(now, 0):.0%} of them, against about {max(before, 0):.0%}"
