"""A message gives the same numbers whichever way its batch is decoded."""

import numpy as np
import pytest

from connectors.decoders.json import JsonDecoder
from streamcore.records.values import as_numbers
from streamcore.runtime import Fields

FIELDS = Fields(("x", "y"), frozenset("xy"))
PLAIN = [b'{"x": 1, "y": 2.5}', b'{"y": -4e2, "note": "a", "x": 3}']


@pytest.mark.parametrize(
    ("value", "row"),
    [
        (b'{"x": 5, "y": 6}', [5, 6]),
        (b'{"x": 100000000000000000000, "y": 6}', [1e20, 6]),
        (b'{"x": "5", "y": 6}', [5, 6]),
        (b'{"x": null, "y": 6}', [np.nan, 6]),
        (b'{"x": NaN, "y": 6}', [np.nan, 6]),
        (b'{"y": 6}', [np.nan, 6]),
    ],
)
def test_one_message_does_not_change_its_neighbours(value, row):
    records, failures = JsonDecoder().decode([*PLAIN, value], FIELDS)
    columns = [as_numbers(records[name].combine_chunks())[0] for name in FIELDS.names]
    np.testing.assert_array_equal(np.column_stack(columns), [[1, 2.5], [3, -400], row])
    assert not failures


def test_a_malformed_message_among_numbers_is_the_only_one_lost():
    records, failures = JsonDecoder().decode([PLAIN[0], b'{"x": 1,', PLAIN[1]], FIELDS)
    assert records.to_pydict() == {"x": [1, 3], "y": [2.5, -400]}
    assert list(failures) == [1]


def test_a_field_that_is_not_only_a_number_keeps_its_digits():
    fields = Fields(("x", "id"), frozenset("x"))
    records, _ = JsonDecoder().decode([b'{"x": 1, "id": 9007199254740993}'], fields)
    assert records["id"].to_pylist() == [9007199254740993]
