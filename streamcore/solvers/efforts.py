"""How hard a search for many centres tries."""

import math
from typing import NamedTuple

from ..sketch.stored import StoredEvents

#: The axes that a search is on, where the rows have many more.
DEPTH = 128
_LEAST_SURPLUS = 1.25


class Effort(NamedTuple):
    #: The axes that the seeds are sown on, and the rows for each seed.
    sowing_depth: int
    rows_a_seed: int
    #: Before the joining: the rows for each cluster, and the most clusters as a multiple of k.
    rows_a_cluster: int
    most_surplus: int
    neighbours: int
    #: The share of the cost that a pass must gain for another to follow, and that a search for strays must.
    tolerance: float
    least_gain: float
    #: The most times that some clusters are halved and as many joined, at the end.
    breaths: int

    def surplus(self, rows: int, k: int) -> int:
        """How many clusters there are to be before the joining."""
        return math.ceil(
            min(max(rows / self.rows_a_cluster, _LEAST_SURPLUS * k), self.most_surplus * k)
        )


_SHORT = {
    "lean": Effort(128, 12, 12, 3, 96, 0.01, 0.02, 0),
    "thorough": Effort(128, 12, 12, 4, 96, 0.01, 0.005, 0),
    "high": Effort(128, 12, 12, 4, 96, 0.002, 0.003, 2),
}
_LONG = {
    "lean": Effort(64, 100, 64, 4, 72, 0.01, 0.02, 0),
    "thorough": Effort(64, 50, 30, 4, 48, 0.003, 0.004, 0),
    "high": Effort(128, 80, 30, 4, 48, 0.002, 0.003, 1),
}
# On narrow rows the passes are cheap, and gain slowly.
_NARROW = Effort(64, 100, 50, 4, 18, 0.0003, 0.01, 12)
_NARROW_HIGH = Effort(64, 50, 25, 4, 24, 0.0001, 0.002, 36)
# The width from which rows are not narrow, and the rows times centres past which a search is long.
_NOT_NARROW, _LONGEST_SHORT = 64, 10**8
# With so many events to a centre, reading them took about as long as a thorough search does.
_PLENTY = 256


def effort_for(events: StoredEvents, k: int, is_high: bool, is_lossy: bool) -> Effort:
    """If the main axes are `lossy`, only a thorough search finds the groups."""
    if events.points.shape[1] < _NOT_NARROW:
        return _NARROW_HIGH if is_high else _NARROW
    efforts = _SHORT if len(events) * k <= _LONGEST_SHORT else _LONG
    usual = efforts["thorough" if is_lossy or events.counts.sum() >= _PLENTY * k else "lean"]
    if is_high:
        return efforts["high"]._replace(
            rows_a_seed=min(usual.rows_a_seed, efforts["high"].rows_a_seed)
        )
    return usual._replace(sowing_depth=DEPTH) if is_lossy else usual
