import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from streamcore import DataError, Summary
from streamcore.intake.survey import thinned
from streamcore.records.frames import as_column
from streamcore.records.nearest import rows_with_any
from streamcore.records.stacking import side_by_side


@pytest.mark.parametrize("count", [0, 1, 63, 64, 200])
@pytest.mark.parametrize("types", ["ff", "dd", "fdf"])
def test_blocks_of_any_layout_are_stacked_as_numpy_stacks_them(count, types):
    rng = np.random.default_rng(0)
    blocks = []
    for kind in types:
        wide = rng.normal(size=(count, 5)).astype(kind)
        unaligned = np.frombuffer(b"\0" + wide.tobytes(), kind, offset=1).reshape(count, 5)
        blocks += [wide, np.asfortranarray(wide), wide[::-1, ::-2], wide[:, 3:4], unaligned]
    points, is_usable = side_by_side(blocks)
    assert is_usable
    assert points.flags.c_contiguous
    np.testing.assert_array_equal(points, np.column_stack(blocks), strict=True)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf, -1.0000001e100])
def test_a_bad_value_shows_wherever_it_is(bad):
    for place in range(0, 130 * 3, 7):
        values = np.ones((130, 3))
        values.flat[place] = bad
        assert not side_by_side([values[:, :1], values[:, 1:]]).is_plainly_usable


def test_large_values_within_the_limit_are_taken_and_one_beyond_it_is_named():
    summary, table = Summary(features="x,y"), {"x": np.full(300, 9e99), "y": np.arange(300)}
    summary.add(table)
    assert summary.coreset().points.tolist() == [[9e99, y] for y in range(300)]
    table["x"][7] = 2e100
    with pytest.raises(DataError, match="row 7: x is beyond the limit"):
        summary.add(table)


@pytest.mark.parametrize("kind", ["f4", "f8"])
def test_a_gap_among_floats_is_null_however_it_is_given(kind):
    values = np.array([1, np.nan, 3], kind)
    for given in values, pd.Series(values), np.ma.array([1, 2, 3], kind, mask=[0, 1, 0]):
        assert as_column(given).equals(pa.array([1, None, 3], pa.from_numpy_dtype(kind)))


def test_rows_with_gaps_are_those_that_numpy_finds():
    for share in 0, 0.02, 0.9:
        gaps = np.random.default_rng(0).random((500, 7)) < share
        assert rows_with_any(gaps).tolist() == np.flatnonzero(gaps.any(axis=1)).tolist()


def test_a_table_is_thinned_alike_however_it_is_cut():
    table = pa.table({"x": np.arange(50_000)})
    cut = pa.concat_tables([table[:3], table[3:3], table[3:30_000], table[30_000:]])
    assert thinned(cut).equals(thinned(table))
    assert len(thinned(cut)) == 20_000
