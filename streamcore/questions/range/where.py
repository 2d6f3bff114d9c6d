"""`where` when asking: which keys, and which stored events, meet a condition."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..._types import Mask
from ...errors import UsageError
from ...records.columns import event_columns
from ...records.dates import NO_TIME
from ...records.filters import Filter
from ...records.names import comma_list, match_field
from ...records.schema import Schema
from ...records.times import as_times
from ...records.values import column_of, flat
from ...sketch.keys import OTHERS, Keys, spelt
from ...sketch.stored import StoredEvents
from ...spelling import option, setting
from ...state.state import State


@dataclass(frozen=True)
class Where:
    """Those of one state are equal if they pick the same events."""

    text: str | None
    #: The numbers of the keys that it is limited to.
    numbers: tuple[int, ...] | None
    schema: Schema = field(compare=False)

    def of_keys(self, keys: Keys) -> tuple[Mask, bool]:
        """The keys that may have matching events, and whether all of their events match."""
        wanted = np.full(len(keys), self.numbers is None)
        wanted[list(self.numbers or ())] = True
        if self.text is None:
            return wanted, True
        condition = Filter(self.text, None, self.schema.field_types)
        names = {name: match_field(name, keys.fields) for name in condition.fields}
        if not keys.fields or any(
            field is None or self._is_shadowed(name) for name, field in names.items()
        ):
            return wanted, False
        values = dict(zip(keys.fields, zip(*map(spelt, keys.values), strict=True), strict=False))
        columns = {name: _key_column(values.get(str(field), ())) for name, field in names.items()}
        wanted[1:] &= (holds := condition.holds(columns, len(keys.values)))
        # A key that was named and found cannot be among the others. Any other condition may be.
        has_others = keys.is_full and not (
            len(keys.fields) == 1 and holds.sum() == condition.named_values
        )
        wanted[OTHERS] &= has_others
        return wanted, not has_others

    def of_events(self, events: StoredEvents) -> Mask:
        if self.text is None or not len(events):
            return np.ones(len(events), bool)
        known = event_columns(events, self.schema)
        time = None if events.times is None else self.schema.time or list(known)[-1]
        if (
            self.schema.fill and events.kept is not None
        ):  # A point has the filler, and these the gap.
            known |= {name: events.kept[name] for name in events.kept.column_names if name != time}
        condition = Filter(self.text, time, self.schema.field_types)
        found = {
            name: known.get(match_field(name, known) or "", pa.nulls(len(events)))
            for name in condition.fields
        }
        columns = {
            name: column_of(c) if isinstance(c, list) else flat(c) for name, c in found.items()
        }
        return condition.holds(columns, len(events))

    def _is_shadowed(self, name: str) -> bool:
        return name not in self.schema.by and name in self.schema.fields().names


def _key_column(values: Sequence[str | None]) -> pa.Array:
    """A key holds a timestamp as the text that Arrow gave it."""
    column = pa.array(values, pa.string())
    are_times = pc.match_substring_regex(column, r"^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.\d{6}Z$")
    if not pc.all(are_times).as_py():
        return column
    return pa.array(times := as_times(column), pa.timestamp("us", "UTC"), times == NO_TIME)


def where_for(state: State, text: str | None, zone: str | None) -> Where | None:
    if text is None:
        return None
    if not isinstance(text, str):
        raise UsageError(
            f"{option('where')} must be a condition such as 'status >= 500', not {text!r}"
        )
    for name in Filter(text).fields:
        stored_field(state, name, option("where"))
    return Where(text, None, msgspec.structs.replace(state.schema, tz=zone))


def stored_field(state: State, name: str, needed_by: str) -> str:
    """The field that the user means, if the stored events have it."""
    if state.stream is None or name in state.schema.kept_fields:
        return name
    names = [*state.schema.kept_fields]
    for part in state.stream.parts:
        names += event_columns(part.take(np.arange(1)), state.schema)
    if (match := match_field(name, names := list(dict.fromkeys(names)))) is None:
        raise UsageError(
            f"{needed_by} needs the field {name!r}, which the summary did not keep: it has "
            f"{comma_list(names)}. Build it with {setting('keep', name)}, or with {setting('by', name)} for exact counts"
        )
    return match
