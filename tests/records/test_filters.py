"""`--where`: which records a condition holds for, and which conditions are refused."""

import random
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from streamcore.errors import DataError, UsageError
from streamcore.records.exclusion import exclude_each_other
from streamcore.records.filters import Filter
from tests.records.support import clustered
from tests.support import ok, refused, summary_of


@pytest.mark.parametrize(
    "condition",
    ["open('made', 'w')", "[x for x in y]", "a = 1", "9**9**9", "(" * 500, "-" * 9000 + "a", "a\0"],
)
def test_conditions_are_never_run(condition):
    Path("e.csv").write_text("a\n1\n")
    refused(2, "--where", "cluster", "e.csv", "--where", condition)
    assert not Path("made").exists()


def test_filtered_is_counted_apart_from_rejected():
    Path("e.csv").write_text("x,s\n1,500\n2,200\nbad,200\nbad,500\n")
    answer = ok("cluster", "e.csv", "--features", "x", "--where", "s >= 500", "--json").json
    assert (answer["events"], answer["filtered"], answer["rejected"]) == (1, 2, 1)
    refused(1, "filtered out", "cluster", "e.csv", "--features", "x", "--where", "s > 900")


@pytest.mark.parametrize(
    ("condition", "rows"),
    [
        ("n >= 500 and r == 'eu'", [0]), ("not n >= 500", [1]), ("n is None or r != 'eu'", [2, 3]), ("200 < n <= 500", [0]),
        ("r in ('us', 'x')", [2]), ("n not in [200, 500]", [2]), ("'s' in r", [2]), ("n / 100 - 1 == 1", [1]),
        ("`a b` == true", [0]), ("r.startswith('e') and n > -1", [0, 1]), ("t >= '2024-01-03'", [2, 3]),
    ],
)  # fmt: skip
def test_conditions(condition, rows):
    columns = {
        "n": ["500", "200", "503", "NA"],
        "r": ["eu", "eu", "us", "eu"],
        "a b": [True, False, None, False],
    }
    columns["t"] = [f"Jan {day}, 2024" for day in (1, 2, 3, 4)]
    holds = Filter(condition, "t").holds(
        {name: pa.array(values) for name, values in columns.items()}, 4
    )
    assert np.flatnonzero(holds).tolist() == rows


def test_a_later_filter_reads_times_and_gaps_as_the_first_one_did():
    frame = pd.DataFrame(
        {"x": [9, None, 1, 8], "t": [2013020101, 2013020102, 2013030103, 2013030104]}
    )
    summary = summary_of(
        frame, times="t", features="x,hour(t)", time_format="%Y%m%d%H", fill="mean", keep="x"
    )
    assert [
        summary.counts(where=w)[0]["count"] for w in ("month(t) == 2", "x > 5", "x is None")
    ] == [2, 2, 1]


def test_two_columns_of_dates_compare_as_times():
    Path("a.csv").write_text("due,paid,x\n9/30/2024,10/1/2024,1\n10/13/2024,9/1/2024,2\n")
    assert clustered("a.csv", "--where", "paid > due")["clusters"][0]["center"] == [1]


def test_a_float32_equals_the_constant_that_it_was_written_as():
    pq.write_table(pa.table({"x": pa.array([0.35, 3.3, 4], pa.float32())}), "a.parquet")
    assert clustered("a.parquet", "--where", "x == 0.35 or x >= 3.3")["events"] == 3


@pytest.mark.parametrize(
    ("first", "second", "are_apart"),
    [
        ('day > "2024-01-01"', 'day < "2024-01-03"', False),
        ('day < "2024-01-02"', 'day >= "2024-01-02"', True),
        ('day < "3/4/2024"', 'day >= "4/3/2024"', False),
        ('hour < "10"', 'hour >= "9"', False),
        ('plan == "1"', 'plan == "1.0"', False),
        ('vip == "true"', 'vip == "TRUE"', False),
    ],
)
def test_shards_are_apart_only_if_their_values_are(first, second, are_apart):
    assert exclude_each_other(first, second) == are_apart


def test_a_folder_is_ruled_out_by_its_value_and_not_its_spelling():
    for folder in ("plan=1.0", "plan=2", "plan=10"):
        (Path("lake") / folder).mkdir(parents=True)
        Path("lake", folder, "a.csv").write_text("x\n1\n")
    assert clustered("lake", "--where", 'plan == "1"')["events"] == 1
    assert clustered("lake", "--where", 'plan < "3"')["events"] == 2


def test_any_expression_is_evaluated_or_refused_in_words():
    rng = random.Random(2)
    atoms = ["n", "s", "d", "b", "l", "`n`", "1", "0", "1e400", "9" * 30, '"a"', '"1"', '""', '"2024-01-02"',
             '"3/4/2024"', '"\\ud800"', "None", "true", "b''", "1j", "..."]  # fmt: skip
    forms = ["{} < {}", "{} == {}", "{} != {}", "{} in {}", "{} in ({}, {})", "{} is {}", "({} and {})", "not {}", "-{}",
             "({} / {})", "({} + {})", "log({})", "hour({})", "hour({}, {})", "{}.startswith({})", "{} <= {} <= {}"]  # fmt: skip
    columns = {
        "n": pa.array([1.5, None, 2], pa.float32()),
        "s": pa.array(["a", "", "2024-01-01"]),
        "d": pa.array([0, None, 10**15], pa.timestamp("us")),
        "b": pa.array([True, None, False]),
        "l": pa.array([[1], None, []]),
    }

    def expression(depth):
        parts = (
            expression(depth - 1) if depth and rng.random() < 0.3 else rng.choice(atoms)
            for _ in range(3)
        )
        return rng.choice(forms).format(*parts)

    evaluated = 0
    for _ in range(2500):
        try:
            evaluated += len(Filter(expression(2), rng.choice([None, "d"])).holds(columns, 3)) == 3
        except (UsageError, DataError):
            continue
    assert evaluated > 500
