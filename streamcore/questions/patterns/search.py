"""Finding patterns by their templates, keys and values."""

import re
import unicodedata
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..._types import Mask
from ...logs.pieces import ORIGINS
from ...logs.templates import MARK
from ...records.values import as_text, flat, mask
from ...sketch.filled import users_fields
from ..wording import key_value
from .slot_values import SlotValues

_TEXT = pa.large_string()


class Search(NamedTuple):
    #: Which of the patterns were found, and which rows of their values.
    patterns: Mask
    values: Mask | None
    #: As JSON: what was looked at.
    covered: dict[str, Any]


def search_in(slots: SlotValues, text: str) -> Search:
    """The patterns in which each word is found, though perhaps in different lines."""
    catalogue, rows = slots.found.catalogue, slots.totals.groups.tolist()
    if not rows:
        return Search(np.empty(0, bool), None, _covered(0, 0, 0, True))
    examples = catalogue.examples(slots.found.stream.horizon)
    own = pa.array([f"{examples[row]} {_key_text(catalogue.key(row))}" for row in rows], _TEXT)
    values, selection = _in_their_places(slots), slots.found.selection
    events = [pc.utf8_normalize(each, "NFC") for each in _stored_texts(slots)]
    places = slots.values.cells.codes[slots.values.owners]

    are_found, are_sought = np.ones(len(rows), bool), np.zeros(len(values), bool)
    for word in unicodedata.normalize("NFC", text).replace(MARK, " ").split():
        has_word, in_values = _having(pc.utf8_normalize(own, "NFC"), word), _having(values, word)
        are_sought |= in_values
        has_word[places[in_values]] = True
        in_events = np.flatnonzero(np.any([_having(each, word) for each in events], axis=0))
        if len(in_events):
            has_word |= np.isin(rows, slots.found.rows_of(selection.events.take(in_events)))
        are_found &= has_word
    is_counted = not (slots.values.cells.floors.any() or slots.unknown.any())
    is_whole = selection.exact or (is_counted and bool(np.isinf(slots.sample_sizes).all()))
    covered = _covered(len(rows), len(values), len(selection.events), is_whole)
    return Search(are_found, are_sought, covered)


def _having(texts: pa.Array, word: str) -> Mask:
    return np.array(mask(pc.match_substring(texts, word, ignore_case=True)))


def _key_text(key: dict[str, Any]) -> str:
    return " ".join(
        f"{name}={key_value(value)}" for name, value in key.items() if value is not None
    )


def _in_their_places(slots: SlotValues) -> pa.Array:
    """Each value with the text that touches it, as in `user=bob`."""
    values = slots.values
    befores, afters = [""] * len(values.cells.codes), [""] * len(values.cells.codes)
    for place, (between, numbers, _) in enumerate(slots.templates):
        around = {slot: (f"{name}=", "") for name, slot in ORIGINS.items()}
        for at, slot in enumerate(numbers):
            around[slot] = re.split(r"\s", between[at])[-1], re.split(r"\s", between[at + 1])[0]
        for slot, texts in around.items():
            if (cell := slots.cell(place, slot)) is not None:
                befores[cell], afters[cell] = (text[-80:] for text in texts)
    before, after = (pa.array(each, _TEXT).take(values.owners) for each in (befores, afters))
    return pc.binary_join_element_wise(before, values.rows.values, after, pa.scalar("", _TEXT))


def _stored_texts(slots: SlotValues) -> Iterator[pa.Array]:
    """The stored events' messages, and each of their fields as `name=value`."""
    events = slots.found.selection.events
    yield pa.array(events.points, _TEXT)
    kept = users_fields(events.kept)
    for name in () if kept is None else kept.column_names:
        yield pc.binary_join_element_wise(name, as_text(flat(kept[name])), "=")  # type: ignore[index]


def _covered(patterns: int, values: int, events: int, is_whole: bool) -> dict[str, Any]:
    summary = f"searched the templates and keys of {patterns:,} pattern{'s' * (patterns != 1)}"
    if values or events:
        summary += f", {values:,} of their values and {events:,} stored lines"
        summary += (
            ", which cover every line" if is_whole else "; a rare value may not be among them"
        )
    figures = {"patterns": patterns, "values": values, "events": events}
    return figures | {"complete": is_whole, "summary": summary}
