"""What `add` takes beside one clean batch."""

import pickle
import tracemalloc
from datetime import UTC, datetime

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pytest

from streamcore import DataError, StreamcoreError, Summary
from tests.support import blobs, content, ok, summary_of

FRAME = pd.DataFrame(blobs(20_000), columns=["x", "y"])


def pieces(whole):
    return (whole[start : start + 3000] for start in range(0, len(FRAME), 3000))


class LikeDatasets:
    def with_format(self, name):
        assert name == "arrow"
        return self

    def iter(self, batch_size):
        return pieces(pa.table(FRAME))


STREAMS = {
    "duckdb": lambda: duckdb.from_df(FRAME),
    "lazy polars": lambda: pl.from_pandas(FRAME).lazy(),
    "arrow dataset": lambda: pyarrow.dataset.dataset(pa.table(FRAME)),
    "arrow reader": lambda: pa.table(FRAME).to_reader(777),
    "datasets": LikeDatasets,
    "frames": lambda: pieces(FRAME),
    "a list of frames": lambda: list(pieces(FRAME)),
    "arrays": lambda: pieces(FRAME.to_numpy()),
    "lists of dicts": lambda: pieces(FRAME.to_dict("records")),
    "dicts of columns": lambda: (piece.to_dict("list") for piece in pieces(FRAME)),
    "dicts": lambda: iter(FRAME.to_dict("records")),
    "rows": lambda: iter(FRAME.to_numpy().tolist()),
}


@pytest.mark.parametrize("name", STREAMS)
def test_a_stream_gives_the_summary_of_its_rows(name):
    weights = 1.0 + np.arange(len(FRAME)) % 3
    assert content(summary_of(STREAMS[name](), weights, size=256)) == content(
        summary_of(FRAME, weights, size=256)
    )


def test_a_stream_is_never_held_whole():
    summary = summary_of(blobs(40_000), size=512)
    tracemalloc.start()
    summary.add(blobs(50_000, seed) for seed in range(80))
    summary.nbytes  # noqa: B018  It waits for the workers, under which stopping can crash Python.
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (summary.count, peak < 20e6) == (4_040_000, True)


def test_a_bad_row_is_named_by_its_place_in_the_stream_and_nothing_is_taken():
    FRAME.assign(y=FRAME.y.mask(FRAME.index == 7001)).to_csv("e.csv", index=False)
    summary = Summary(fill="none")
    with pytest.raises(DataError, match="row 7001: y is missing"):
        summary.add(pd.read_csv("e.csv", chunksize=3000))
    with pytest.raises(DataError, match="20,000 events, and weights"):
        summary.add(pieces(FRAME), np.ones(20_001))
    assert summary.count == 0


def test_skipping_counts_as_the_command_line_does():
    frame = pd.DataFrame(
        {"x": [1, None, 3, np.inf, 5], "y": ["1", "2", "oops", "4", "5"], "t": [1, 2, 3, 4, None]}
    )
    frame.to_csv("e.csv", index=False)
    ok("ingest", "e.csv", "--state", "s.sc", "--features", "x,y", "--time", "t")
    summary = pickle.loads(pickle.dumps(Summary(features="x,y", on_error="skip")))
    summary.add(frame, times="t")
    assert (summary.count, summary.rejected) == (1, Summary.load("s.sc").rejected)


@pytest.mark.parametrize(
    ("rows", "metric"),
    [([[1, 2], [np.nan, 1], [3], ["a", 1], [3, 4]], "euclidean"), (["a", None, 7, 2.5, "b"], "tokens"),
     (np.array([[1, 0], [0, 0], [np.inf, 1], [0, 0], [0, 1]]), "cosine")],
)  # fmt: skip
def test_skipping_among_plain_rows(rows, metric):
    summary = Summary(metric=metric)
    summary.add(rows, [1, 2, 3, 4, 5], on_error="skip")
    assert (summary.coreset().weights.tolist(), sum(summary.rejected.values())) == ([1, 5], 3)


def test_dates_have_one_order_for_the_summary():
    summary = summary_of([[1]], times=["25/04/2024"])
    summary.add([[2]], times=["03/04/2024"])
    with pytest.raises(DataError, match="not a time"):
        summary.add([[3]], times=["04/25/2024"])
    assert summary.coreset().events[1]["time"] == datetime(2024, 4, 3, tzinfo=UTC)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: summary_of([[1]], times=["03/04/2024"]), "date_order='dmy' or mdy"),
        (lambda: summary_of([[1]], retain="1h"), "times="),
        (lambda: summary_of([[1]]).kmeans(1, last="1h"), "times="),
        (lambda: summary_of([{"a": "b"}]), "features="),
        (lambda: summary_of([{"a": 1}], fill={"b": 0}), "fill="),
        (lambda: summary_of([{"a": 1}]).counts(where="a >"), "where="),
        (lambda: summary_of([{"a": 1}]).kmeans(1, by="b"), "by='b'"),
        (lambda: summary_of(["a"], metric="tokens").patterns(new="1h"), "times="),
        (lambda: summary_of([[1]]).kmeans(1).over_time("1h"), "times="),
    ],
)
def test_errors_name_arguments(call, words):
    with pytest.raises(StreamcoreError, match=words) as caught:
        call()
    assert "--" not in str(caught.value)


def test_a_frame_can_have_all_that_the_table_shows():
    result = summary_of(
        FRAME.assign(side=np.where(FRAME.x > 10, "east", "west")), keep="side", size=256
    ).kmeans(4)
    frame = result.to_frame(details=True)
    assert (
        frame[["weight_low", "weight_high"]].to_numpy().tolist() == result.weight_intervals.tolist()
    )
    assert (frame.share.sum(), frame.traits.str.contains("side=").all()) == (pytest.approx(1), True)
    assert (
        summary_of(["a 1", "a 2"], metric="tokens")
        .kmedoids(1)
        .to_frame("polars", details=True)["template"][0]
        == "a <*>"
    )
