"""`by` over a selection: which group each key, or else each stored event, is in."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ..._types import Integers
from ...errors import UsageError
from ...sketch.keys import MOST_KEYS, OTHERS, Keys, values_in
from ...spelling import option
from ...state.state import State
from .keys import key_groups
from .scope import stream_of
from .where import stored_field
from .window import Selection


class Grouping(NamedTuple):
    """With neither `by_key` nor `by_row`, there is one group."""

    #: The key of each group.
    names: list[dict[str, Any]]
    by_key: Integers | None = None
    by_row: Integers | None = None

    @classmethod
    def of(cls, state: State, selection: Selection, fields: list[str]) -> "Grouping":
        if not fields:
            return cls([{}])
        if set(fields) <= set(state.schema.by):
            return cls(*key_groups(stream_of(state).coded.timeline.keys, fields))
        kept = selection.events.kept
        if len(selection.events) and (kept is None or set(fields) - set(kept.column_names)):
            raise UsageError(f"{option('by')} takes keys and kept fields, not features or the time")
        keys, by_row = Keys(tuple(fields)).of(values_in(selection.events, tuple(fields)))
        return cls(key_groups(keys, fields)[0], None, by_row)

    def about_others(self) -> str:
        others = next(iter(self.names[OTHERS].values()))
        return f"the keys after the first {MOST_KEYS:,} are counted together, as {others}"


def grouping_fields(state: State, by: Sequence[str] | None) -> list[str]:
    return list(dict.fromkeys(stored_field(state, name, option("by")) for name in by or ()))
