"""What is told of each cluster."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from streamcore import Summary
from tests.documents import TOPICS, documents
from tests.support import ok, refused, summary_of


def test_descriptions():
    frame = pd.DataFrame(
        {"x": [*range(101), *[1000] * 50], "y": 1, "side": ["low"] * 101 + ["high"] * 50}
    )
    low, high = summary_of(frame, features="x,y", keep="side").kmeans(2).describe()
    assert (low["quantiles"]["x"], low["share"]) == ({"p10": 10, "p50": 50, "p90": 90}, 101 / 151)
    assert (high["distinctive"][0]["feature"], high["top_values"]["side"][0]["value"]) == (
        "x",
        "high",
    )
    assert low["examples"][0] == {"x": 50, "y": 1, "side": "low"}


def test_clusters_are_named_by_their_words(rng):
    topics, texts = documents(9000, rng)
    vectors = list(np.eye(3)[topics] + rng.normal(0, 0.1, (9000, 3)))
    pq.write_table(pa.table({"embedding": vectors, "title": texts}), "e.parquet")
    table = ok("cluster", "e.parquet", "-k", 3, "--label", "title").out
    assert ("embedding[" in table, "orbit" in table, "report" in table) == (False, True, False)
    ok("ingest", "e.parquet", "--state", "s.sc", "--keep", "title", "--size", 256)
    labels = [
        c["label"]
        for c in ok("query", "s.sc", "-k", 3, "--label", "title", "--json").json["clusters"]
    ]
    assert sorted(sorted(label.split(", ")) for label in labels) == sorted(
        sorted(t.split()) for t in TOPICS
    )
    assert (
        Summary.load("s.sc").kmeans(3, label="title").to_frame(details=True).label.tolist()
        == labels
    )
    refused(2, "--keep body", "query", "s.sc", "--label", "body")
