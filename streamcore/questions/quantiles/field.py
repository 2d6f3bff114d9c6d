"""The number that a user names, read from stored events."""

import numpy as np
import pyarrow as pa

from ..._types import Floats
from ...errors import UsageError
from ...records.columns import event_columns
from ...records.features import in_user_units
from ...records.gaps import number_filler
from ...records.names import match_field
from ...records.schema import Schema
from ...records.values import as_numbers, flat, is_numeric
from ...sketch.stored import StoredEvents
from ...spelling import setting
from ...state.state import State
from ..range.where import stored_field


def number_field(state: State, name: str) -> str:
    """The stored field that the user means; or one element of a list, as `scores[2]`."""
    if not isinstance(name, str):
        raise UsageError(f"quantiles needs the name of a field, not {name!r}")
    lists = (feature for feature in state.schema.axes if feature.length is not None)
    element = match_field(name, (each for feature in lists for each in feature.names))
    return element or stored_field(state, name, "quantiles")


def numbers_of(events: StoredEvents, schema: Schema, field: str) -> tuple[Floats, list[str]]:
    """In the user's units, with NaN where an event had none; and any notices about them."""
    if events.kept is not None and field in events.kept.column_names:
        # A point may have a filler or a log. A kept field is as it came.
        return _read(flat(events.kept[field]), field)
    if field in schema.kept_fields or not len(events):
        return np.full(len(events), np.nan), []
    if (column := event_columns(events, schema).get(field)) is None:
        values = in_user_units(events.points, schema.axes)[:, schema.names.index(field)]
        return values, []
    if isinstance(column, list):
        raise _no_number(field, "text")
    values, notices = _read(flat(column), field)
    return values, [*notices, *_about_fillers(values, schema, field)]


def _read(column: pa.Array, field: str) -> tuple[Floats, list[str]]:
    kind = column.type
    if not (is_numeric(kind) or kind in (pa.string(), pa.bool_(), pa.null())):
        is_time = pa.types.is_temporal(kind)
        raise _no_number(field, "times" if is_time else f"lists: name one element, as {field}[0]")
    values, are_texts = as_numbers(column)
    are_odd = np.isinf(values) if are_texts is None else np.isinf(values) | are_texts
    if not are_odd.any():
        return values, []
    values = np.where(are_odd, np.nan, values)
    example = repr(column[int(are_odd.argmax())].as_py())[:60]
    if np.isnan(values).all():
        raise _no_number(field, f"values such as {example}")
    return values, [
        f"values of {field} that are not finite numbers, such as {example}, are left out"
    ]


def _no_number(field: str, what: str) -> UsageError:
    return UsageError(f"quantiles needs a number, and {field} holds {what}")


def _about_fillers(values: Floats, schema: Schema, field: str) -> list[str]:
    """Only the gaps that were filled from typical records are marked."""
    for place, feature in enumerate(schema.features):
        filler = number_filler(schema, place) if feature.names == [field] else None
        if filler is not None and np.isclose(values, filler, rtol=1e-7, atol=0).any():
            return [
                f"gaps in {field} were filled with {np.ravel(filler)[0]:.6g}, and count as real "
                f"values. To leave them out, build the summary with {setting('keep', field)}"
            ]
    return []
