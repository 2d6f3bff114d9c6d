"""A question about a log's patterns, and its answer as JSON."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from ..._types import Integers, Mask
from ...errors import UsageError
from ...records.periods import no_times
from ...records.times import iso
from ...sketch.grid import taken
from ...spelling import for_commands, option, setting
from ...state.shape import OPEN_METRIC
from ...state.state import State
from ..counts.counts import Counts
from ..counts.report import period_starts
from ..range.auto_period import about_periods, chosen_period
from ..range.scope import scope_of
from ..range.window import lacks_shards, now_of
from ..reading import read_options
from .describe import describe, stored_examples
from .in_range import PatternsInRange
from .options import PatternOptions
from .search import Search, search_in
from .slot_figures import SlotFigures
from .slot_report import slot_reports
from .slot_values import SlotValues

# A sparkline is narrower than a chart.
_MOST_PERIODS = 60


class PatternQuestion:
    """Making one checks its options, which needs no event yet."""

    def __init__(self, state: State, options: Mapping[str, Any]) -> None:
        if state.shape.metric not in ("tokens", OPEN_METRIC):
            raise UsageError(
                "patterns are for text under the tokens metric, and this summary's is "
                f"{state.shape.metric}"
            )
        self._asked = asked = read_options(PatternOptions, options)
        if asked["half_life"] is not None:
            raise UsageError(
                f"patterns are counted, not weighted, so {option('half_life')} does not apply"
            )
        self.found = PatternsInRange(state, scope_of(state, asked), asked["by"])

    @cached_property
    def every(self) -> Any:
        state, window = self.found.state, self.found.scope.window
        return chosen_period(state, window, self._asked["every"], _MOST_PERIODS)

    @cached_property
    def shown(self) -> Counts:
        """The totals of the patterns that the answer lists, in its order."""
        return taken(self._totals, self._matching[: self._asked["limit"] or None])

    def report(self) -> dict[str, Any]:
        found, asked, rows = self.found, self._asked, self.shown.groups
        state, window, search = found.state, found.scope.window, self._search
        places = self._matching[: len(rows)] if search else np.arange(len(rows))
        abouts = describe(found, rows, [self._slots.templates[place] for place in places.tolist()])
        slots = slot_reports(SlotFigures(self._slots), places, search and search.values)
        are_least = lacks_shards(found.stream, window, is_by_period=False)
        parts = zip(abouts, self.shown.figures(are_least), slots, strict=True)
        patterns = [about | figures | values for about, figures, values in parts]
        if self.every is not None:
            for pattern, periods in zip(patterns, self._periods(rows), strict=True):
                pattern["periods"] = periods
        if asked["examples"]:
            stored = stored_examples(found, rows, asked["examples"])
            for pattern, examples in zip(patterns, stored, strict=True):
                pattern.update(examples)
        is_drawn = asked["every"] == "auto" or asked["examples"]
        return no_patterns(state) | {
            "patterns": patterns,
            "more": len(self._matching) - len(patterns),
            "count": round(self._totals.counts.sum()),
            "exact": bool(self._totals.exact.all()) and not are_least,
            "now": None if state.now is None else iso(now_of(found.stream, window)),
            "warnings": found.notices(),
            **({} if search is None else {"searched": search.covered}),
            **(about_periods(state, window, self.every) if is_drawn else {}),
        }

    @cached_property
    def _totals(self) -> Counts:
        """In the order that was asked for. The others come last."""
        found, new, rows = self.found, self._asked["new"], None
        if not found.stream.timed and (new or self.every):
            raise _no_times_for_new() if new else no_times()
        if new is not None:
            now = min(now_of(found.stream, found.scope.window), found.bounds[1])
            rows = np.flatnonzero(found.seen[0][:-1] > now - new)
        totals = found.counts(rows=rows)
        ranks = {
            "weight": -totals.counts,
            "rare": totals.counts,
            "new": -found.seen[0][totals.groups],
        }
        rank = ranks[self._asked["sort"] or ("weight" if new is None else "new")]
        return taken(totals, np.lexsort((rank, totals.groups == len(found.catalogue) - 1)))

    @cached_property
    def _slots(self) -> SlotValues:
        """Those of the first patterns, or of all that a search must look at."""
        return SlotValues(self.found, self._totals if self._words else self.shown)

    @cached_property
    def _are_named(self) -> Mask:
        """Whether what is sought is the pattern's id. With nothing sought, all are."""
        text, catalogue = self._asked["search"].strip(), self.found.catalogue
        rows = self._totals.groups.tolist()
        return np.array([not text or text in catalogue.ids(row) for row in rows], bool)

    @cached_property
    def _words(self) -> str:
        return "" if self._are_named.any() else self._asked["search"].strip()

    @cached_property
    def _search(self) -> Search | None:
        return search_in(self._slots, self._words) if self._words else None

    @cached_property
    def _matching(self) -> Integers:
        """Places among the totals."""
        return np.flatnonzero(self._search.patterns if self._search else self._are_named)

    def _periods(self, rows: Integers) -> list[list[dict[str, Any]]]:
        scope = self.found.scope
        counts = self.found.counts(scope.step(self.every), rows)
        figures = counts.figures(lacks_shards(self.found.stream, scope.window, is_by_period=True))
        pairs = zip(period_starts(counts.periods, scope, self.every), figures, strict=True)
        periods = [{"start": start, **figures} for start, figures in pairs]
        ends = np.searchsorted(counts.groups, [rows, rows + 1]).T.tolist()
        return [periods[start:stop] for start, stop in ends]


def no_patterns(state: State) -> dict[str, Any]:
    """The answer for a summary that took no line."""
    return {
        "patterns": [],
        "more": 0,
        "count": 0,
        "exact": True,
        "events": state.count,
        "rejected": sum(state.tally.rejected.values()),
        "filtered": state.tally.filtered,
        "now": None,
        "warnings": [],
    }


def _no_times_for_new() -> UsageError:
    by_pattern = for_commands(r"with --pattern, as in '^(?P<time>\S+ \S+) (?P<message>.*)', or ")
    return UsageError(
        f"{option('new')} needs the lines' times, and none were found. Say where they are "
        f"{by_pattern}with {setting('time')}"
    )
