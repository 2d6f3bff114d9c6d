"""The slots of a log's patterns in one range, as a search for causes reads them."""

import math
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ...._types import Floats, Integers
from ....logs.pieces import ORIGINS
from ....records.log_lines import Stamps
from ....sketch.grid import taken
from ...patterns.in_range import PatternsInRange
from ...patterns.slot_figures import SlotFigures
from ...patterns.slot_report import slot_names
from ...patterns.slot_values import SlotValues
from ..change import Figure


class Place(NamedTuple):
    """A slot of one pattern, or one of its origins."""

    pattern: int
    cell: int
    name: str
    #: Its place among the template's slots. None for an origin.
    slot: int | None


class Share(NamedTuple):
    """A value's part of its pattern's lines."""

    row: int | None
    least: float
    most: float


@dataclass(frozen=True, eq=False)
class Side:
    """A pattern is known by its place among these rows of the catalogue."""

    found: PatternsInRange
    rows: Integers
    #: Over that of the range.
    length: float

    @cached_property
    def slots(self) -> SlotValues:
        counts = self.found.counts(rows=self.rows)
        return SlotValues(self.found, taken(counts, np.searchsorted(counts.groups, self.rows)))

    @cached_property
    def figures(self) -> SlotFigures:
        return SlotFigures(self.slots)

    def places(self, pattern: int) -> dict[Hashable, Place]:
        """Each by the words around it, since two logs have each their own templates. Times are left out."""
        template, found, seen = (
            self.slots.templates[pattern],
            dict[Hashable, Place](),
            Counter[str](),
        )
        are_times = Stamps.of(pa.array(template.values, pa.string())).are_stamped
        for at, name in enumerate(slot_names(template)):
            around = repr((template.between[at].split()[-1:], template.between[at + 1].split()[:1]))
            seen[around] += 1
            cell = self.slots.cell(pattern, template.slots[at])
            if cell is not None and not are_times[at]:
                found[around, seen[around]] = Place(pattern, cell, name or f"slot {at + 1}", at)
        cells = ((name, self.slots.cell(pattern, slot)) for name, slot in ORIGINS.items())
        return found | {n: Place(pattern, cell, n, None) for n, cell in cells if cell is not None}

    def leaders(self, place: Place, least: float) -> list[str]:
        """The values with at least this share, the commonest first."""
        counts = self.slots.values.rows.counts[own := self._rows_of(place.cell)]
        rows = np.flatnonzero(counts >= least * self.slots.lines[place.pattern])
        rows = own.start + rows[np.argsort(-counts[rows], kind="stable")]
        return list(self._values.take(rows).to_pylist())

    def share(self, place: Place, value: str) -> Share:
        (cells, rows, *_), own = self.slots.values, self._rows_of(place.cell)
        lines, floor = self.slots.lines[place.pattern], cells.floors[place.cell]
        if (row := own.start + self._values[own].index(value).as_py()) < own.start:
            return Share(None, 0.0, floor / lines)
        count = rows.counts[row]
        return Share(row, count / lines, (count + floor - rows.credits[row]) / lines)

    def size(self, pattern: int) -> float:
        """How many independent lines its values are as good as."""
        return float(min(self.slots.lines[pattern], self.slots.sample_sizes[pattern]))

    def rate(self, pattern: int) -> float:
        """Its lines in a span as long as the range."""
        return float(self.slots.totals.counts[pattern] / self.length)

    def count(self, place: Place, share: Share) -> Figure:
        if share.row is None:
            total, size = self.slots.totals.intervals[place.pattern, 1], self.slots.sample_sizes
            # Of a value that a sample lacks, so many lines might have been drawn.
            missed = self.slots.unknown if np.isinf(size[place.pattern]) else total * 2.3 / size
            most = share.most * self.slots.lines[place.pattern] + missed[place.pattern]
            return Figure(0, (0, math.ceil(min(most, total) - 1e-6)))
        value, low, high = (float(each[0]) for each in self.figures.counts(np.array([share.row])))
        return Figure(round(value), (math.floor(low + 1e-6), math.ceil(high - 1e-6)))

    def quantile(self, place: Place, level: float, deviations: float | None = None) -> Floats:
        """The value and its ends. With `deviations`, those allow for chance too."""
        if (key := (level, deviations)) not in self._quantiles:
            chance = () if deviations is None else (deviations, True)
            self._quantiles[key] = np.column_stack(self.figures.quantiles(level, *chance))
        return np.asarray(self._quantiles[key][place.cell])

    @cached_property
    def _quantiles(self) -> dict[tuple[float, float | None], Floats]:
        return {}

    def _rows_of(self, cell: int) -> slice:
        return slice(int(self._ends[cell]), int(self._ends[cell + 1]))

    @cached_property
    def _ends(self) -> Integers:
        return np.append(0, np.cumsum(self.slots.values.cells.sizes))

    @cached_property
    def _values(self) -> pa.Array:
        return self.slots.values.rows.values
