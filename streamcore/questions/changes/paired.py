"""Two ranges' counts of the same groups, side by side."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._types import Floats, Integers
from ...sketch.grid import sums
from ..counts.counts import Counts
from ..range.noise import whole_ends
from .change import Figure, figures
from .rates import Rates, are_clear, direction

#: A group of which no event was stored may have had this many usual weights.
_UNSEEN = 3


class Named(NamedTuple):
    counts: Counts
    #: For each row, what its group is known by in both ranges. Rows of one name are added up.
    names: Sequence[Hashable]
    #: Whether a group may be missing because its events were sampled away.
    is_sampled: bool


class Paired(NamedTuple):
    then: Rates
    now: Rates
    #: For each range: each group's interval, and its largest row of the counts, or -1.
    intervals: tuple[Floats, Floats]
    rows: tuple[Integers, Integers]

    @classmethod
    def of(cls, before: Named, after: Named, share: float) -> "Paired":
        numbers = {name: at for at, name in enumerate(dict.fromkeys((*after.names, *before.names)))}
        (then, earlier, old), (now, later, new) = (
            _by_group(side, numbers, length) for side, length in ((before, share), (after, 1.0))
        )
        usual = np.maximum(then.dispersions, now.dispersions)
        for side, rates, intervals, rows in (
            (before, then, earlier, old),
            (after, now, later, new),
        ):
            if side.is_sampled:
                typical = np.maximum(
                    usual, np.median(rates.dispersions[rows >= 0]) if side.names else 1
                )
                rates.dispersions[rows < 0] = typical[rows < 0]
                intervals[rows < 0, 1] = _UNSEEN * typical[rows < 0]
        return cls(then, now, (earlier, later), (old, new))

    def verdicts(self, alarms: float) -> list[str | None]:
        found = map(direction, self.then.per_unit.tolist(), self.now.weights.tolist())
        are_sure = are_clear(self.then, self.now, alarms).tolist()
        return [
            verdict if is_sure else None for verdict, is_sure in zip(found, are_sure, strict=True)
        ]

    def figures(self, group: int) -> dict[str, Any]:
        before, after = (
            Figure(rates.weights[group].round(), whole_ends(intervals[group]).tolist())
            for rates, intervals in zip((self.then, self.now), self.intervals, strict=True)
        )
        return figures(before, after, self.then.length)


def _by_group(
    side: Named, numbers: dict[Hashable, int], length: float
) -> tuple[Rates, Floats, Integers]:
    groups = np.array([numbers[name] for name in side.names], np.int64)
    counts, lows, highs = (
        sums(groups, np.ascontiguousarray(column), len(numbers))
        for column in (side.counts.counts, *side.counts.intervals.T)
    )
    rows, order = np.full(len(numbers), -1), np.argsort(side.counts.counts, kind="stable")
    rows[groups[order]] = order
    dispersions = 1 + ((highs - lows) / 2) ** 2 / np.maximum(counts, 1)
    return Rates(counts, dispersions, length), np.column_stack([lows, highs]), rows
