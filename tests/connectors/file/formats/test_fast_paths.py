"""The quick ways to read a block give what the careful ones do."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from streamcore.connectors.file.formats import binary
from streamcore.connectors.file.formats.delimited import Delimited
from streamcore.connectors.file.formats.dialect import sniff
from streamcore.runtime import Fields, ReadOptions
from streamcore.toolkit import count_of, places_of


@pytest.mark.parametrize("size", [0, 1, 7, 8, 9, 70_003])
@pytest.mark.parametrize("letters", [[10], [0, 9, 10, 11, 138, 255], range(256)])
def test_a_byte_is_found_where_numpy_finds_it(size, letters):
    data = np.random.default_rng(0).choice(letters, size + 3).astype(np.uint8)
    for byte in 0, 10, 255:
        expected = np.flatnonzero(data[:size] == byte).tolist()
        assert places_of(byte, data.tobytes(), size).tolist() == expected
        assert count_of(byte, data.tobytes(), size) == len(expected)


@pytest.mark.parametrize("gap", ["", "NA", "nan", "-nan", "-", '"null"'])
def test_a_gap_is_null_in_whichever_block_it_first_comes(gap):
    head = b"x,y\n1.5,2\n3,4\n"
    parser = Delimited(sniff(head, "e.csv", ReadOptions(), ())[0], head, "e.csv", None)
    for cell, value in [("1", 1), (gap, None), ("2", 2), (gap, None)]:
        parsed = parser.parse(f"{cell},5\n".encode(), Fields(("x", "y"), frozenset("xy")), False)
        assert parsed.records["x"].chunk(0).equals(pa.array([value], pa.float64()))


@pytest.mark.parametrize("can_reopen", [True, False])
def test_parquet_is_read_from_the_file_that_was_opened(tmp_path, monkeypatch, can_reopen):
    def refuse(_):
        raise FileNotFoundError

    pq.write_table(pa.table({"x": np.arange(300_000.0)}), path := tmp_path / "e.parquet")
    if not can_reopen:
        monkeypatch.setattr(binary.pa, "OSFile", refuse)
    with path.open("rb", buffering=0) as file:
        path.unlink()
        reading = binary.read_parquet(file, "e.parquet", Fields(("x",)), 5)
        batches, places = zip(*((batch, file.tell()) for batch in reading), strict=True)
    assert [batch.position for batch in batches] == [131_072, 262_144, 300_000]
    assert np.concatenate([b.records["x"] for b in batches]).tolist() == list(range(5, 300_000))
    assert not can_reopen or 0 < places[0] < places[1] < places[2]
