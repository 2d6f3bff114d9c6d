"""The values in the slots of some patterns, in a range."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..._types import Floats, Integers, Mask
from ...logs.alignment import alignments, realigned
from ...logs.lines import Lines
from ...logs.pieces import Words, values_in_slots
from ...logs.templates import Template, templates
from ...logs.values import LINES, SLOT_BITS, Grouped, Values
from ...sketch.grid import keys_of, sums
from ..counts.counts import Counts
from .in_range import PatternsInRange

# With less than this share of a pattern's lines counted, the sample tells more.
_ENOUGH = 0.5


class _Source(NamedTuple):
    values: Values
    #: For each pattern: how many stored events that is as good as, which is infinite for counts.
    sample_sizes: Floats


@dataclass(frozen=True, eq=False)
class SlotValues:
    """A cell's code is its pattern's place among the `totals`."""

    found: PatternsInRange
    totals: Counts

    @cached_property
    def constants(self) -> list[str]:
        return list(map(self.found.catalogue.constant_words, self.totals.groups.tolist()))

    @cached_property
    def templates(self) -> list[Template]:
        examples = self.found.catalogue.examples(self.found.stream.horizon)
        return list(templates(examples[self.totals.groups], self.constants))

    @property
    def values(self) -> Values:
        return self._source.values

    @property
    def sample_sizes(self) -> Floats:
        return self._source.sample_sizes

    @cached_property
    def lines(self) -> Floats:
        """For each pattern, how many of its lines the values are of."""
        return _lines_in(self.values, len(self.totals.groups))

    @cached_property
    def unknown(self) -> Floats:
        """The most that it may have had besides."""
        return np.asarray(np.maximum(0, self.totals.intervals[:, 1] - self.lines).round(6))

    def cell(self, place: int, slot: int) -> int | None:
        return self._cells.get((place << SLOT_BITS) + slot)

    @cached_property
    def _cells(self) -> dict[int, int]:
        keys = (self.values.cells.codes << SLOT_BITS) + self.values.cells.slots
        return {key: cell for cell, key in enumerate(keys.tolist())}

    @cached_property
    def _places(self) -> Integers:
        """For each row of the catalogue, or -1. The last, which is for the others, has no slots."""
        places = np.full(len(self.found.catalogue), -1)
        places[self.totals.groups] = np.arange(len(self.totals.groups))
        places[-1] = -1
        return places

    @cached_property
    def _source(self) -> _Source:
        counted, count = self._counted(), len(self.totals.groups)
        lines = _lines_in(counted, count)
        are_short = (lines < self.totals.intervals[:, 1]) & (self._places[self.totals.groups] >= 0)
        are_short &= self.found.state.samples
        if are_short.any() and not self.found.selection.exact:
            are_short &= lines < _ENOUGH * self.totals.counts
        if not (are_short.any() and len(self.found.selection.events)):
            return _Source(counted.folded(), np.full(count, np.inf))
        stored = self._stored(are_short)
        are_short &= _lines_in(stored.values, count) > 0
        values = Values.concat([counted.where(~are_short[counted.cells.codes]), stored.values])
        return _Source(values.folded(), np.where(are_short, stored.sample_sizes, np.inf))

    def _counted(self) -> Values:
        """Those of the periods that lie wholly in the range."""
        found, slots = self.found, self.found.counted.slots
        if (rows := found.entry_rows) is None:
            return Values.none()
        values, entries = slots.unexpired(found.stream.horizon).values(), found.counted.entries
        numbers = keys_of(values.cells.codes)
        seen = entries.firsts[numbers], entries.lasts[numbers]
        firsts, lasts = (np.clip(ends, *seen) for ends in slots.grid.spans(values.cells.codes))
        places = np.append(self._places, -1)[rows]
        are_in = (places[numbers] >= 0) & (firsts >= found.bounds[0]) & (lasts <= found.bounds[1])
        values, numbers = values.where(are_in), numbers[are_in]
        return self._in_patterns(values.with_cells(codes=places[numbers]), numbers, places)

    def _in_patterns(self, values: Values, numbers: Integers, places: Integers) -> Values:
        """Each cell is of the entry with that number. `places` has each entry's pattern."""
        entries, forms = self.found.counted.entries, self.found.counted.miner.forms
        present = np.unique(numbers)
        own = [forms[form].words for form in entries.forms[present].tolist()]
        kept = [self.constants[place] for place in places[present].tolist()]
        if not (differing := [at for at in range(len(own)) if own[at] != kept[at]]):
            return values
        words = ([each[at] for at in differing] for each in (own, kept))
        found = alignments(entries.examples[present[differing]], *words)
        are_moved = np.isin(numbers, present[differing])
        owners = np.searchsorted(present[differing], numbers[are_moved])
        moved = realigned(values.where(are_moved), owners, found)
        return Values.concat([values.where(~are_moved), moved])

    def _stored(self, are_wanted: Mask) -> _Source:
        selection, count = self.found.selection, len(self.totals.groups)
        places = self._places[self.found.sample_rows]
        rows = np.flatnonzero(np.append(are_wanted, False)[places])
        events, places = selection.events.take(rows), places[rows]
        if not len(rows):
            return _Source(Values.none(), np.zeros(count))
        lines, grouped = Lines.of(events.points), Grouped(np.arange(count), places, events.counts)
        words = Words.of(self.constants)
        values = values_in_slots(lines, words, places, events.kept, grouped)
        totals, squares = (sums(places, each, count) for each in (events.counts, events.counts**2))
        sizes = np.full(count, np.inf) if selection.exact else totals**2 / np.maximum(squares, 1)
        return _Source(Values.concat(values), sizes)


def _lines_in(values: Values, count: int) -> Floats:
    cells = values.cells
    return sums(cells.codes, cells.totals * (cells.slots == LINES), count)
