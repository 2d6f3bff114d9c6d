"""`by` when asking: the summary's keys, grouped by some of their fields."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..._types import Integers
from ...errors import UsageError
from ...records.names import comma_list, match_field
from ...sketch.keys import OTHERS, Keys, Values, spelt
from ...spelling import option, setting
from ...state.state import State

#: What stands for the values of the keys past the limit.
OTHER_KEYS = "(other keys)"


def key_fields(state: State, names: Sequence[str]) -> list[str]:
    """The fields that the user means, among those that the summary is by."""
    own = state.schema.by
    if not names:
        raise UsageError(f"{option('by')} is empty: name at least one field")
    for name in names:
        if match_field(name, own) is None:
            raise UsageError(
                f"the summary has no key {name!r}: it is by {comma_list(own)}. Build it with "
                f"{setting('by', name)}, or ask about one value with {option('where')}"
            )
    return list(dict.fromkeys(match_field(name, own) or name for name in names))


def key_groups(keys: Keys, fields: Sequence[str]) -> tuple[list[dict[str, Any]], Integers]:
    """The distinct values of some of the keys' fields, and each key's place among them."""
    places = [keys.fields.index(field) for field in fields]
    groups, numbers = Keys(tuple(fields)).including(
        [tuple(v[p] for p in places) for v in keys.values]
    )
    named = [dict(zip(fields, values, strict=True)) for values in groups.values]
    return [dict.fromkeys(fields, OTHER_KEYS), *named], np.append(OTHERS, numbers)


def spelt_key(key: Mapping[str, Any]) -> Values:
    """What a key is known by in any range or summary."""
    return spelt(tuple(key.values()))
