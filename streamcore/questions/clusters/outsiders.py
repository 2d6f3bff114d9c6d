"""Groups of events that are not among an answer's clusters."""

from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np

from ..._types import Mask
from ..range.events import plain_data
from ..wording import record_text
from .answer import Answer
from .describe import central_events
from .fit import Fit
from .identity import IdSource
from .landmarks import Landmarks


class OutsideIds:
    """For groups that are not in the range's table, so that none is taken for one that is."""

    def __init__(
        self,
        before: Answer | None,
        after: Answer | None,
        ids: IdSource | None,
        renames: bool = True,
    ) -> None:
        """Unless it `renames`, a cluster that vanished keeps the id that the caller knows it by."""
        self.renames = renames
        self._taken, self._ids = set(after.identity.ids.tolist() if after else ()), ids
        self._unused = count(
            max((each.identity.next_id for each in (before, after) if each), default=0)
        )

    def id_for(self, group: Fit, own: int | None = None) -> int:
        if (own is None or own in self._taken) and isinstance(self._ids, Landmarks):
            own = int(self._ids.without(self._taken).identify(group).ids[0])
        while own is None or own in self._taken:
            own = next(self._unused)
        self._taken.add(own)
        return own


def alone(fit: Fit, members: Mask) -> Fit:
    """These events as one cluster."""
    events = fit.selection.events.where(members)
    centres = events.points[:1]
    if events.points.ndim == 2:
        centres = np.average(events.points, 0, events.weights)[None].astype(events.points.dtype)
    labels, distances = fit.space.nearest(events.points, centres)
    selection = replace(fit.selection, events=events)
    return replace(fit, selection=selection, centres=centres, labels=labels, distances=distances)


def stray(group: Answer, what: str) -> dict[str, Any]:
    """Names a group that has no cluster, as a change does."""
    example = plain_data(central_events(group)[0])
    text = record_text(example, group.features[0] if group.fit.space.is_text else None)[:500]
    return {
        "center": plain_data(group.centres.tolist()[0]),
        "example": example,
        "description": f"{what}, such as {text}",
    }
