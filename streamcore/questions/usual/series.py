"""Series of one kind, as a table with a row for each and a column for each period."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from ..._types import Floats, Integers
from ...sketch.stored import StoredEvents
from ...state.state import State
from ..range.keys import key_groups
from ..range.scope import Scope, stream_of
from ..range.window import Selection
from .periods import Periods

#: With fewer stored events than this, a period says little of its own.
FEWEST_ROWS = 3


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
    #: For a series, its values in the user's units.
    shown: Callable[[int, Floats], Floats] = lambda _, values: values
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
    def reference(self) -> Integers:
        return np.flatnonzero((self.places >= 0) & (self.places < self.judged))

    @cached_property
    def keys(self) -> tuple[list[dict[str, Any]], Integers]:
        """The distinct values of `by`, and the place among them of each of the summary's keys."""
        return key_groups(stream_of(self.state).coded.timeline.keys, self.by)

    @cached_property
    def key_places(self) -> Integers:
        """Each stored event's."""
        return self.keys[1][self.selection.coverage.keys]

    def table(self, groups: Integers, values: Floats | None, size: int) -> Floats:
        """Sums over the stored events."""
        return self.periods.table(groups, self.places, values, size)

    @cached_property
    def typical_count(self) -> Floats:
        """In each period, how many events a stored one stands for."""
        together, counts = np.zeros(len(self.events), np.int64), self.events.counts
        noise = self.selection.noise
        totals, squares = (self.table(together, counts**power, 1)[0] for power in (1, 2))
        return ratio(squares, totals, 1.0 if noise is None else noise.typical[1])

    def summed(self, groups: Integers, size: int, by_weight: bool, unseen: Floats) -> Amounts:
        """From the stored events alone. `unseen` is the grain of a series that has had none yet."""
        rows, events = np.flatnonzero(groups >= 0), self.events
        each, groups = (events.weights if by_weight else events.counts)[rows], groups[rows]
        table = partial(self.periods.table, groups, self.places[rows], size=size)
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
