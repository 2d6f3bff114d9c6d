"""The patterns of a log, as users hold them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from .._types import Array, Integers
from ..coreset.grid import numbered
from ..coreset.keys import Keys, spelt, values_in
from ..coreset.leaf import NewEvents
from ..engine.listing import Listing
from ..engine.points import read_points
from ..engine.state import State
from ..patterns.catalogue import OTHER_ID, Catalogue
from ..patterns.forms import Form, forms_of
from ..patterns.miner import UNKNOWN, Miner
from ..query.noise import whole_ends
from ..query.periods import Step
from ..query.tallies import Tallies
from ..query.window import now_of
from ..records.encode import kept_table
from ..records.frames import as_table, has_fields
from ..records.names import match_field
from ..records.schema import Schema
from ..records.times import iso
from ..records.values import column_of
from ..spaces.metrics import space_for
from ..spaces.tokens import Tokenised
from .tables import as_frame, event_records, plain_data, with_columns
from .templates import blanked
from .top_values import top_values

_AT_ONCE = 4096


class Patterns:
    """Each pattern that the range has, as a dict. It does not change when the summary does.

    >>> from streamcore import Summary
    >>> summary = Summary(metric="tokens")
    >>> summary.add([f"user {name} logged in" for name in ("ann", "bob", "cy")] + ["disk 3 is full"])
    >>> [(each["template"], each["count"]) for each in summary.patterns()]
    [('user <*> logged in', 3), ('disk <*> is full', 1)]
    """

    def __init__(self, listing: Listing) -> None:
        catalogue = listing.catalogue
        self._answer = patterns_answer(listing)
        self._miner, self._text = catalogue.miner, listing.state.schema.text
        self._fields = list(catalogue.keys[0])
        #: For each pattern by its first form, its id under each key, the commonest first.
        self._ids: dict[int, dict[tuple[Any, ...], str]] = {}
        for row in np.argsort(-catalogue.counts()[:-1], kind="stable").tolist():
            key = spelt(tuple(catalogue.key(row).values()))
            self._ids.setdefault(catalogue.root(row), {})[key] = catalogue.ids(row)[0]
        self.warnings: list[str] = list(self._answer["warnings"])

    def __len__(self) -> int:
        return len(self._answer["patterns"])

    def __iter__(self) -> Iterator[dict[str, Any]]:
        yield from self.to_dict()["patterns"]

    def predict(self, lines: Any) -> Array:
        """Each message's pattern id, or "other" if it fits none.

        Where keys split a pattern, give a frame or dicts with those fields too. Without them a line
        gets the id of the commonest.
        """
        names = as_table(lines).column_names if has_fields(lines) else []
        fields = [field for field in self._fields if match_field(field, names)]
        schema = Schema(text=self._text)
        texts, kept, faults = read_points(lines, schema, space_for("tokens"), None, fields)
        faults.refuse()
        roots = np.append(self._miner.roots(), UNKNOWN)[self._miner.find(texts)]
        events = NewEvents(texts, kept=kept_table(kept)).stored(0)
        keys, numbers = Keys().of(values_in(events, tuple(self._fields) if fields else ()))
        values = [None, *map(spelt, keys.values)]
        pairs, places = numbered((roots + 1) * len(values) + numbers)
        ids = []
        for root, number in (divmod(pair, len(values)) for pair in pairs.tolist()):
            own = self._ids.get(root - 1, {})
            ids.append(own.get(values[number] or next(iter(own), ()), OTHER_ID))
        return np.array(ids, object)[places]

    def to_dict(self) -> dict[str, Any]:
        """What `streamcore patterns --json` prints."""
        return self._answer | {"patterns": [dict(each) for each in self._answer["patterns"]]}

    def to_frame(self, library: str = "pandas") -> Any:
        """A row for each pattern, with a column for each key. `library` may be polars or arrow."""
        rows = self._answer["patterns"]
        names = ["id", "template", "count", "exact", "interval", "first_seen", "last_seen"]
        names += ["example", *(["periods"] if rows and "periods" in rows[0] else [])]
        columns = {name: pa.array([row[name] for row in rows]) for name in names}
        for name in ("first_seen", "last_seen") if self._answer["now"] else ():
            columns[name] = columns[name].cast(pa.timestamp("us", "UTC"))
        keys = {field: column_of([row["key"].get(field) for row in rows]) for field in self._fields}
        return as_frame(with_columns(keys, columns), library)

    def __getstate__(self) -> dict[str, Any]:
        forms = [tuple(form) for form in self._miner.forms]
        return vars(self) | {"_miner": (forms, self._miner.roots().tolist())}

    def __setstate__(self, state: dict[str, Any]) -> None:
        forms, roots = state["_miner"]
        vars(self).update(state, _miner=Miner([Form(*form) for form in forms], roots))

    def __repr__(self) -> str:
        return f"<Patterns: {len(self):,} in {self._answer['count']:,} events>"


def listed_rows(listing: Listing) -> Integers:
    """The places in `listing.totals`, in the order asked for. The others come last."""
    totals, sort = listing.totals, listing.question.sort
    rank = {"weight": -totals.counts, "rare": totals.counts, "new": -listing.seen[0][totals.groups]}
    return np.lexsort((rank[sort], totals.groups == len(listing.catalogue) - 1))


def described(listing: Listing, rows: Integers) -> Iterator[dict[str, Any]]:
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
    listing: Listing, limit: int | None = None, search: str = "", examples: int = 0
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


def _matching(listing: Listing, search: str) -> Integers:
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


def _stored(listing: Listing, rows: Integers, count: int) -> Iterator[dict[str, Any]]:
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


def _was_counted(listing: Listing, time: int) -> bool:
    return bool(listing.ledger.sampled is None or time > listing.ledger.sampled[1])


def _figures(tallies: Tallies, places: Integers | slice) -> list[dict[str, Any]]:
    ends = np.column_stack([tallies.lows[places], tallies.highs[places]])
    counts = tallies.counts[places].round().astype(int).tolist()
    return [
        {"count": count, "exact": interval[0] == interval[1], "interval": interval}
        for count, interval in zip(counts, whole_ends(ends).tolist(), strict=True)
    ]


def _periods(listing: Listing, step: Step, rows: Integers) -> list[list[dict[str, Any]]]:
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
