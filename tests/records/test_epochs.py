import numpy as np
import pyarrow as pa
import pytest

from streamcore.records import frames, times
from streamcore.records.encode import read_weights
from streamcore.records.faults import Faults

SIZES = [1, 1.7e9, 1e11, 1.7e12, 1e14, 1.7e15, 1e17, 1.7e18]


def columns_near(size, dtype, odd):
    rng = np.random.default_rng(0)
    counts = (size * rng.uniform(1, 1.5, 203)).astype(dtype)
    yield counts
    yield counts[::2]
    yield counts[:0]
    for value in odd:
        for place in 0, 100, 202:
            yield np.where(np.arange(203) == place, np.array(value, dtype), counts)


def quick_and_slow(monkeypatch, read, values):
    quick = [read(each) for each in values]
    for module in times, frames:
        monkeypatch.setattr(module, "plain_microseconds", lambda *_: None)
    return zip(quick, map(read, values), strict=True)


@pytest.mark.parametrize("size", SIZES)
def test_counts_are_read_as_the_general_way_reads_them(monkeypatch, size):
    values = [
        *columns_near(size, np.int64, [0, -5, 10**11 - 1, 10**14, 2**63 - 1, -(2**63)]),
        *columns_near(size, np.float64, [0.0000005, -0.5, 1e11, np.nan, np.inf, 1e30]),
    ]

    def read(counts):
        return times.as_times(frames.as_column(counts))

    with np.errstate(all="ignore"):
        for quick, slow in quick_and_slow(monkeypatch, read, values):
            assert quick.tolist() == slow.tolist()


@pytest.mark.parametrize("unit", ["D", "s", "10s", "ms", "us", "ns"])
def test_timestamps_are_read_as_the_general_way_reads_them(monkeypatch, unit):
    counts = columns_near(1_700_000, np.int64, [-1, -1500, 10**11, -(2**63)])
    stamps = [each.view(f"M8[{unit}]") for each in counts]
    values = stamps + ([] if unit in ("D", "10s") else [pa.array(each)[1:] for each in stamps])

    def read(each):
        return times.as_times(frames.as_column(each))

    for quick, slow in quick_and_slow(monkeypatch, read, values):
        assert quick.tolist() == slow.tolist()


@pytest.mark.parametrize(
    ("odd", "read", "cause"),
    [(3.0, 3, None), (1e-200, 0, None), (-1.0, 0, "w is negative"), (None, 0, "w is missing")],
)
def test_one_odd_weight_is_seen(odd, read, cause):
    faults = Faults(3)
    assert read_weights(pa.array([1.0, odd, 2.0]), "w", faults).tolist() == [1, read, 2]
    assert faults.causes == ([cause] if cause else [])
