"""A last row that holds the totals of the others."""

from pathlib import Path

import pandas as pd
import pytest

from streamcore import StreamcoreWarning, Summary
from tests.records.support import VALUES, clustered
from tests.support import ok


def test_a_row_of_totals_is_left_out_and_named():
    outcome = ok("cluster", VALUES / "totals_footer.csv", "-k", 1, "--json")
    assert outcome.json["clusters"][0]["center"] == [2.5, 25]
    assert "totals_footer.csv:6 holds totals" in outcome.err
    with pytest.warns(StreamcoreWarning, match="row 4 holds totals") as caught:
        (summary := Summary()).add(pd.read_csv(VALUES / "totals_footer.csv"))
    assert caught[0].filename == __file__
    assert summary.kmeans(1).centers.tolist() == [[2.5, 25]]


@pytest.mark.parametrize(
    ("rows", "count"),
    [
        ("BP,300\nShell,400\nTotal,200\n", 3),
        ("men,1\nwomen,2\nTotal,3\nmen,2\nwomen,2\nTotal,4\n", 6),
        ("a,1\nTotal,1\nb,2\n", 3),
        ("a,1\nb,2\nGrand Total,3", 2),
        ("a,1\n" * 100_000 + "Summe,100000\r\n", 100_000),
    ],
    ids=range(5),
)
def test_only_a_last_row_that_sums_the_others_is_totals(rows, count):
    Path("a.csv").write_text("name,x\n" + rows)
    assert clustered("a.csv")["events"] == count
    for _ in range(2):
        ok("ingest", "a.csv", "--state", "s.sc")
    assert Summary.load("s.sc").count == count


def test_totals_are_left_out_of_dicts_and_of_a_last_chunk():
    Path("a.csv").write_text("name,x\n" + "a,1\nb,3\n" * 50 + "Total,200\n")
    for data in (pd.read_csv("a.csv", chunksize=60), pd.read_csv("a.csv").to_dict("records")):
        with pytest.warns(StreamcoreWarning, match="holds totals"):
            (summary := Summary(features="x")).add(data)
        assert summary.kmeans(1).centers.tolist() == [[2]]
