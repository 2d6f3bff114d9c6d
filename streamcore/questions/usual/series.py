"""Series of one kind, as a table with a row for each and a column for each period."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..._types import Floats, Integers, Mask
from ...sketch.stored import StoredEvents
from ...state.state import State
from ..range.keys import key_groups
from ..range.scope import Scope, stream_of
from ..range.window import Selection
from .periods import Periods, Tabulator

#: With fewer stored events than this, a period says little of its own.
FEWEST_ROWS = 3
#: A reference needs so many, and a key so many of those.
FEWEST_KNOWN = 30
_MOST_REFERRED_TO = 300_000


class Amounts(NamedTuple):
    """Each is (series, periods), as `kernels/departures.py` takes them."""

    values: Floats
    grains: Floats
    #: The deviation of each value's sampling error.
    errors: Floats


@dataclass(frozen=True, eq=False)
class Series:
    #: The `kind` of their changes, and their form as the kernel knows it.
    kind: str
    form: int
    amounts: Amounts
    #: Their part of the false alarms.
    share: float
    #: For a series and a period: `key`, `description`, and what else names its change.
    about: Callable[[int, int], dict[str, Any]]
    #: For a series and a period, its figures in the user's units.
    shown: Callable[[int, int, Floats], Floats] = lambda _series, _period, figures: figures
    #: Those of which these are parts.
    whole: "Series | None" = None
    #: Whether they are sums of weights, where others count events.
    is_weighed: bool = False


@dataclass(frozen=True, eq=False)
class Survey:
    """The stored events of some periods. Those before the `judged` place are the reference."""

    state: State
    scope: Scope
    periods: Periods
    judged: int
    #: As many as there will be by the end of the stretch, so that no limit depends on how far it has got.
    most_periods: int
    selection: Selection
    #: The fields of the keys that are told apart.
    by: tuple[str, ...]

    @property
    def events(self) -> StoredEvents:
        return self.selection.events

    @cached_property
    def places(self) -> Integers:
        """Each stored event's period, or -1."""
        return self.periods.places(self.events.clock)

    @cached_property
    def is_reference(self) -> Mask:
        return (self.places >= 0) & (self.places < self.judged)

    @cached_property
    def reference(self) -> Integers:
        """Enough of its rows to say what a feature is like."""
        rows = np.flatnonzero(self.is_reference)
        if len(rows) <= _MOST_REFERRED_TO:
            return rows
        return np.compress(
            np.random.default_rng(0).random(len(rows)) < _MOST_REFERRED_TO / len(rows), rows
        )

    @cached_property
    def keys(self) -> tuple[list[dict[str, Any]], Integers]:
        """The distinct values of `by`, and the place among them of each of the summary's keys."""
        return key_groups(stream_of(self.state).coded.timeline.keys, self.by)

    @cached_property
    def key_places(self) -> Integers:
        """Each stored event's."""
        return self.keys[1][self.selection.coverage.keys]

    def tabulator(self, groups: Integers, size: int) -> Tabulator:
        """Over the stored events."""
        return self.periods.tabulator(groups, self.places, size)

    @cached_property
    def typical_count(self) -> Floats:
        """In each period, how many events a stored one stands for."""
        table, noise = self.tabulator(0 * self.places, 1), self.selection.noise
        totals, squares = (table(self.events.counts**power)[0] for power in (1, 2))
        return ratio(squares, totals, 1.0 if noise is None else noise.typical[1])

    def summed(self, groups: Integers, size: int, by_weight: bool, unseen: Floats) -> Amounts:
        """From the stored events alone. `unseen` is the grain of a series that has had none yet."""
        rows, events = np.flatnonzero(groups >= 0), self.events
        each, groups = (events.weights if by_weight else events.counts)[rows], groups[rows]
        table = self.periods.tabulator(groups, self.places[rows], size)
        values, squares = table(each), table(each**2)
        so_far = ratio(np.cumsum(squares, axis=1), np.cumsum(values, axis=1), unseen)
        grains = ratio(squares, values, 0.0)
        is_few = table(None) < FEWEST_ROWS
        variances = table(events.variance[rows] * (each / events.weights[rows]) ** 2)
        grains = np.where(is_few, np.maximum(grains, so_far), grains)
        if not self.selection.exact:  # One that was not drawn may have been there.
            variances += (values == 0) * (self.typical_count > 1) * grains**2
        return Amounts(values, grains, np.sqrt(variances))


def ratio(above: Floats, below: Floats, otherwise: Floats | float) -> Floats:
    return np.where(below > 0, above / np.where(below > 0, below, 1), otherwise)


def as_shares(parts: Amounts, totals: Floats) -> Amounts:
    """Unknown where there is nothing to be a share of."""
    return Amounts(*(ratio(each, totals, np.nan) for each in parts))
