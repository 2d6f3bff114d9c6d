"""What each pattern is like."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ..._types import Integers
from ...logs.templates import Template, templates
from ...records.times import iso
from ..counts.top_values import top_values
from ..range.events import event_records, plain_data
from .in_range import PatternsInRange


def describe(
    found: PatternsInRange, rows: Integers, texts: Iterable[Template] | None = None
) -> Iterator[dict[str, Any]]:
    """All but the counts and the slots, for these rows of the catalogue, whose templates may be known."""
    catalogue, (firsts, lasts), slack = found.catalogue, found.seen, found.catalogue.slack()
    examples, sampled = catalogue.examples(found.stream.horizon)[rows], found.counted.sampled
    moment = iso if found.stream.timed else lambda place: int(place) + 1
    texts = texts or templates(examples, list(map(catalogue.constant_words, rows.tolist())))
    for row, template, example in zip(rows.tolist(), texts, examples, strict=True):
        own, *aliases = catalogue.ids(row)
        was_counted = bool(sampled is None or firsts[row] > sampled[1])
        yield {
            "id": own,
            "template": "(other patterns)" if row == len(catalogue) - 1 else template.text,
            "first_seen": moment(firsts[row]),
            "last_seen": moment(lasts[row]),
            "seen_exact": was_counted and not slack[row],
            "example": example,
            "key": catalogue.key(row),
            "aliases": aliases,
        }


def stored_examples(found: PatternsInRange, rows: Integers, count: int) -> Iterator[dict[str, Any]]:
    """What the sample holds of each pattern in the range, which may be nothing."""
    selection, schema = found.selection, found.state.schema
    own = found.sample_rows if len(selection.events) else np.empty(0, np.int64)
    present, groups = np.unique(np.where(np.isin(own, rows), own, -1), return_inverse=True)
    tops = top_values(selection, groups, schema) if len(own) else {}
    tops = {name: each for name, each in tops.items() if name not in found.catalogue.keys[0]}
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
