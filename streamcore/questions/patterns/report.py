"""A question about a log's patterns, and its answer as JSON."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from ..._types import Integers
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
from ..range.window import now_of
from ..reading import read_options
from .describe import describe, stored_examples
from .in_range import PatternsInRange
from .options import PatternOptions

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
        return taken(self._matching, slice(self._asked["limit"] or None))

    def report(self) -> dict[str, Any]:
        found, asked, rows = self.found, self._asked, self.shown.groups
        state, window = found.state, found.scope.window
        pairs = zip(describe(found, rows), self.shown.figures(), strict=True)
        patterns = [about | figures for about, figures in pairs]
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
            "more": len(self._matching.groups) - len(patterns),
            "count": round(self._totals.counts.sum()),
            "exact": bool(self._totals.exact.all()),
            "now": None if state.now is None else iso(now_of(found.stream, window)),
            "warnings": found.notices(),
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
    def _matching(self) -> Counts:
        """The one with the id that was searched for, or else those whose example or key has every word."""
        catalogue, search, totals = self.found.catalogue, self._asked["search"], self._totals
        if not (words := search.casefold().replace("<*>", " ").split()):
            return totals
        rows = totals.groups.tolist()
        if any(are_named := [search in catalogue.ids(row) for row in rows]):
            return taken(totals, np.array(are_named))
        examples = catalogue.examples(self.found.stream.horizon)
        texts = (
            f"{examples[row]} {' '.join(map(str, catalogue.key(row).values()))}".casefold()
            for row in rows
        )
        return taken(totals, np.array([all(w in text for w in words) for text in texts], bool))

    def _periods(self, rows: Integers) -> list[list[dict[str, Any]]]:
        scope = self.found.scope
        counts = self.found.counts(scope.step(self.every), rows)
        pairs = zip(period_starts(counts.periods, scope, self.every), counts.figures(), strict=True)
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
