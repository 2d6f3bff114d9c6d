"""The patterns of a log, as users hold them."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..._types import Array, Integers
from ...logs.catalogue import Catalogue
from ...logs.forms import forms_of
from ...logs.templates import blanked
from ...records.periods import Step
from ...records.times import iso
from ...sketch.grid import numbered
from ...spaces.tokens import Tokenised
from ...state.state import State
from ..counts.top_values import top_values
from ..range.events import event_records, plain_data
from ..range.noise import whole_ends
from ..range.window import now_of
from .cells import Tallies
from .in_range import PatternsInRange

_AT_ONCE = 4096


def listed_rows(listing: PatternsInRange) -> Integers:
    """The places in `listing.totals`, in the order asked for. The others come last."""
    totals, sort = listing.totals, listing.question.sort
    rank = {"weight": -totals.counts, "rare": totals.counts, "new": -listing.seen[0][totals.groups]}
    return np.lexsort((rank[sort], totals.groups == len(listing.catalogue) - 1))


def described(listing: PatternsInRange, rows: Integers) -> Iterator[dict[str, Any]]:
    """All but the counts, for these rows of the catalogue."""
    catalogue, (firsts, lasts), slack = listing.catalogue, listing.seen, listing.catalogue.slack()
    examples = catalogue.examples(listing.stream.horizon)[rows]
    moment = iso if listing.stream.timed else lambda place: int(place) + 1
    templates = _templates(catalogue, rows, examples)
    for row, template, example in zip(rows.tolist(), templates, examples, strict=True):
        own, *aliases = catalogue.ids(row)
        yield {
            "id": own,
            "template": template,
            "first_seen": moment(firsts[row]),
            "last_seen": moment(lasts[row]),
            "seen_exact": not slack[row] and _was_counted(listing, firsts[row]),
            "example": example,
            "key": catalogue.key(row),
            "aliases": aliases,
        }


def patterns_answer(
    listing: PatternsInRange, limit: int | None = None, search: str = "", examples: int = 0
) -> dict[str, Any]:
    state, totals, found = listing.state, listing.totals, _matching(listing, search)
    rows = totals.groups[places := found[:limit]]
    pairs = zip(described(listing, rows), _figures(totals, places), strict=True)
    patterns = [about | figures for about, figures in pairs]
    if (step := listing.question.step) is not None:
        for pattern, periods in zip(patterns, _periods(listing, step, rows), strict=True):
            pattern["periods"] = periods
    if examples:
        for pattern, stored in zip(patterns, _stored(listing, rows, examples), strict=True):
            pattern.update(stored)
    return {
        "patterns": patterns,
        "more": len(found) - len(patterns),
        "count": round(totals.counts.sum()),
        "exact": totals.are_exact,
        **about_reading(state),
        "now": None if state.now is None else iso(now_of(listing.stream, listing.question.window)),
        "warnings": listing.notices(),
    }


def _matching(listing: PatternsInRange, search: str) -> Integers:
    """Of `listed_rows`: the one with this id, or else those whose example or key has every word."""
    places, catalogue, words = (
        listed_rows(listing),
        listing.catalogue,
        search.casefold().replace("<*>", " ").split(),
    )
    if not words:
        return places
    rows = listing.totals.groups[places].tolist()
    if any(are_named := [search in catalogue.ids(row) for row in rows]):
        return np.compress(are_named, places)
    examples = catalogue.examples(listing.stream.horizon)
    texts = (
        f"{examples[row]} {' '.join(map(str, catalogue.key(row).values()))}".casefold()
        for row in rows
    )
    return np.compress([all(word in text for word in words) for text in texts], places)


def _stored(listing: PatternsInRange, rows: Integers, count: int) -> Iterator[dict[str, Any]]:
    """What the sample holds of each pattern in the range, which may be nothing."""
    selection, schema = listing.selection, listing.state.schema
    own = listing.sample_rows if len(selection.events) else np.empty(0, np.int64)
    present, groups = np.unique(np.where(np.isin(own, rows), own, -1), return_inverse=True)
    tops = top_values(selection, groups, schema) if len(own) else {}
    tops = {name: each for name, each in tops.items() if name not in listing.catalogue.keys[0]}
    for row in rows.tolist():
        members = np.flatnonzero(own == row)
        chosen = members[
            np.unique(np.linspace(0, len(members) - 1, min(count, len(members))).astype(int))
        ]
        yield {
            "examples": plain_data(event_records(selection.events.take(chosen), schema))
            if len(members)
            else [],
            "top_values": {
                name: each[int(np.searchsorted(present, row))]
                for name, each in tops.items()
                if len(members)
            },
        }


def about_reading(state: State) -> dict[str, int]:
    rejected = sum(state.tally.rejected.values())
    return {"events": state.count, "rejected": rejected, "filtered": state.tally.filtered}


def _was_counted(listing: PatternsInRange, time: int) -> bool:
    return bool(listing.counted.sampled is None or time > listing.counted.sampled[1])


def _figures(tallies: Tallies, places: Integers | slice) -> list[dict[str, Any]]:
    ends = np.column_stack([tallies.lows[places], tallies.highs[places]])
    counts = tallies.counts[places].round().astype(int).tolist()
    return [
        {"count": count, "exact": interval[0] == interval[1], "interval": interval}
        for count, interval in zip(counts, whole_ends(ends).tolist(), strict=True)
    ]


def _periods(listing: PatternsInRange, step: Step, rows: Integers) -> list[list[dict[str, Any]]]:
    found = listing.tallies(step, np.isin(np.arange(len(listing.catalogue)), rows))
    numbers, places = numbered(found.periods)
    starts = [iso(start, step.zone) for start in step.starts(numbers).tolist()]
    pairs = zip(places.tolist(), _figures(found, slice(None)), strict=True)
    periods = [{"start": starts[place], **figures} for place, figures in pairs]
    ends = np.searchsorted(found.groups, [rows, rows + 1]).T.tolist()
    return [periods[start:stop] for start, stop in ends]


def _templates(catalogue: Catalogue, rows: Integers, examples: Array) -> Iterator[str]:
    for start in range(0, len(rows), _AT_ONCE):
        tokens = Tokenised.of(examples[start : start + _AT_ONCE], spans=True)
        spans = (tokens.spans - tokens.bounds[tokens.owners, None]).tolist()
        for place, form in enumerate(forms_of(tokens)):
            if (row := int(rows[start + place])) == len(catalogue) - 1:
                yield "(other patterns)"
                continue
            constant = catalogue.constant_words(row)
            own = spans[tokens.offsets[place] : tokens.offsets[place + 1]]
            stays = [token in constant for token in form.tokens]
            yield blanked(examples[start + place], own, stays).rstrip()
