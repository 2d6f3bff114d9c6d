"""What a server says of its summary."""

from typing import Any

import numpy as np
import pyarrow as pa

from ..records.columns import event_columns
from ..records.values import is_numeric
from ..state.info import state_info
from ..state.notices import about_lag, about_lost, about_strays
from ..state.state import State
from .served import ServedSummary

# Pixels or an embedding may have thousands, of which nobody asks about one.
_MOST_FIELDS = 200


def served_info(served: ServedSummary) -> dict[str, Any]:
    state = served.state
    warnings = [*about_lag(state.stream), *about_lost(state.stream), *about_strays(state)]
    return state_info(state) | served.health() | {"fields": _fields(state), "warnings": warnings}


def _fields(state: State) -> dict[str, str]:
    schema = state.schema
    if state.stream is not None and (parts := state.stream.parts):
        columns = event_columns(parts[-1].take(np.arange(1)), schema)
        kinds = {name: _kind(column) for name, column in columns.items()}
    else:
        kinds = dict.fromkeys(schema.fields().names, "text")
        kinds |= dict.fromkeys(schema.quantities, "number")
        kinds |= {schema.time: "time"} if schema.time else {}
    return dict(list(kinds.items())[-_MOST_FIELDS:])


def _kind(column: Any) -> str:
    if isinstance(column, list):
        return "text"
    if pa.types.is_timestamp(column.type):
        return "time"
    if is_numeric(column.type):
        return "number"
    return "list" if pa.types.is_nested(column.type) else "text"
