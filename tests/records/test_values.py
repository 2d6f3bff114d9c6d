"""A value means the same to the filter, the key, a category and the output, by every door."""

import json
from decimal import Decimal
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from streamcore import Model, Summary
from streamcore.errors import DataError
from tests.records.support import VALUES, clustered
from tests.serving import served
from tests.support import ok, points_in, refused


def lines_of(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


@pytest.mark.parametrize(
    ("name", "condition", "count"),
    [
        ("us_dates.csv", 'when >= "2024-01-01"', 12),
        ("us_dates.csv", 'when < "3/1/2023"', 2),
        ("us_dates.csv", 'when == "2023-02-15"', 1),
        ("us_dates.csv", 'when.startswith("1/")', 2),
        ("mixed_offsets.csv", 'seen >= "2024-03-01T12:00:00Z"', 2),
        ("prices.parquet", "price <= 3.3", 330),
        ("prices.parquet", "price == 0.35", 1),
        ("prices.parquet", 'price == "3.30"', 1),
        ("labels_map.parquet", 'labels.env == "prod"', 5),
        ("tenants_uuid.parquet", 'tenant == "11111111-2222-4333-8444-555555555555"', 3),
    ],
)
def test_a_condition_compares_values_and_not_their_spelling(name, condition, count):
    assert clustered(VALUES / name, "--features", "x", "--where", condition)["events"] == count


def test_a_later_question_reads_a_kept_date_as_the_first_records_settled_it():
    Path("a.csv").write_text("day,x\n13/01/2024,1\n02/03/2024,2\n03/02/2024,4\n")
    ok("ingest", "a.csv", "--features", "x", "--keep", "day", "--state", "s.sc")
    answer = ok("query", "s.sc", "-k", 1, "--where", 'day > "2024-02-15"', "--json").json
    assert answer["clusters"][0]["center"] == [2]


def test_day_numbers_compare_as_the_dates_that_they_are():
    Path("a.csv").write_text("date,x\n45352,1\n45354,2\n45356,4\n")
    condition = "--where", 'date >= "2024-03-03"'
    assert clustered("a.csv", *condition)["events"] == 2
    ok("ingest", "a.csv", "--keep", "date", "--state", "s.sc")
    assert ok("query", "s.sc", "--json", *condition).json["weight"] == 2


def test_dates_that_could_be_either_way_are_not_compared_by_guess():
    Path("a.csv").write_text("day,x\n02/03/2024,2\n03/02/2024,4\n")
    condition = "--where", 'day > "2024-02-15"'
    refused(1, "--date-order", "cluster", "a.csv", *condition)
    assert clustered("a.csv", *condition, "--date-order", "mdy")["clusters"][0]["center"] == [4]
    ok("ingest", "a.csv", "--features", "x", "--keep", "day", "--state", "s.sc")
    refused(1, "--date-order", "query", "s.sc", *condition)


@pytest.mark.parametrize(
    ("feature", "name", "rows"),
    [
        ("onehot(plan)", "plans_new_floats.csv", [{"plan": 1}, {"plan": 2}, {"plan": 3}]),
        ('onehot(plan,"1.0","2")', "plans_new_floats.csv", [{"plan": 1}, {"plan": 2}, {"plan": 3}]),
        ("onehot(vip)", "plans_new_bools.csv", [{"vip": True}, {"vip": False}] * 2),
        ('onehot(vip,"True")', "plans_new_bools.csv", [{"vip": True}, {"vip": False}] * 2),
    ],
)
def test_a_category_is_the_same_however_it_is_spelt(feature, name, rows):
    k = len({str(row) for row in rows})
    ok(
        "cluster",
        VALUES / "plans_fit.csv",
        "--features",
        f"{feature},x",
        "-k",
        k,
        "--save-model",
        "m.json",
    )
    ok("assign", "m.json", VALUES / name, "-o", "out.jsonl")
    written, model = lines_of("out.jsonl")[: len(rows)], Model.load("m.json")
    wanted = model.predict([row | {"x": 0} for row in rows]).tolist()
    assert [row["cluster"] for row in written] == wanted
    assert len(set(wanted)) == k
    assert max(row["distance"] for row in written) < 0.1
    assert model.predict(pd.read_csv(VALUES / name)[: len(rows)]).tolist() == wanted


def test_a_key_is_the_same_however_it_is_spelt_and_nothing_else_is_lost():
    Path("a.csv").write_text("plan,vip,x\n1,true,1\n1.0,TRUE,2\n2,False,3\n")
    Path("b.csv").write_text("plan,vip,x\n1.00,True,1\n007,maybe,2\nA7,1,3\n")
    ok("ingest", "a.csv", "b.csv", "--by", "plan,vip", "--features", "x", "--state", "s.sc")
    counts = Summary.load("s.sc").counts
    assert sorted(row["count"] for row in counts("plan")) == [1, 1, 1, 3]
    assert {"007", "A7"} < {row["key"]["plan"] for row in counts("plan")}
    assert sorted(row["count"] for row in counts("vip")) == [1, 1, 4]


@pytest.mark.parametrize(
    "values",
    [
        ["00501", "10115"],
        ["+4915112345678", "+331"],
        ["1" * 20, "1" * 19 + "2"],
        ["450", "45E1"],
        ["$5", "€5"],
        ["401.1", "401.10"],
    ],
)
def test_digits_that_a_number_would_spoil_stay_as_they_are(values):
    Path("a.csv").write_text(
        "code,version,x\n" + "".join(f"{v},1.1{'0' * at},1\n" for at, v in enumerate(values))
    )
    ok("ingest", "a.csv", "--by", "code,version", "--features", "x", "--state", "s.sc")
    keys = [row["key"] for row in Summary.load("s.sc").counts("code,version")]
    assert sorted(tuple(key.values()) for key in keys) == sorted(
        zip(values, ["1.1", "1.10"], strict=True)
    )


def test_a_question_orders_keys_by_their_value():
    Path("a.csv").write_text("plan,x\n2,1\n10,2\n1.0,3\n")
    ok("ingest", "a.csv", "--by", "plan", "--state", "s.sc")
    assert Summary.load("s.sc").counts(where='plan < "3"')[0]["count"] == 2


@pytest.mark.slow
def test_the_command_a_frame_a_post_and_a_model_read_a_table_alike():
    rng = np.random.default_rng(0)
    spend, share = rng.uniform(-2000, 9000, 60).round(2), rng.integers(0, 1000, 60) / 10
    spelt = [f"${value:,.2f}" if value >= 0 else f"(${-value:,.2f})" for value in spend]
    frame = pd.DataFrame({"spend": spelt, "share": [f"{value}%" for value in share]})
    frame.to_csv("a.csv", index=False)
    wanted = pytest.approx(np.array(sorted(zip(spend, share / 100, strict=True))))
    ok("ingest", "a.csv", "--state", "file.sc")
    (summary := Summary()).add(pd.read_csv("a.csv"))
    summary.save("frame.sc")
    with served() as client:
        assert client.post("/v1/events", json=frame.to_dict("records")).json()["accepted"] == 60
    for path in ("file.sc", "frame.sc", "s.sc"):
        assert np.array(points_in(path)) == wanted
    ok("query", "file.sc", "-k", 3, "--save-model", "m.json")
    model, plain = Model.load("m.json"), pd.DataFrame({"spend": spend, "share": share / 100})
    assert model.assign(frame).distance == pytest.approx(model.assign(plain).distance)


def test_a_model_keeps_its_decimal_mark_but_a_file_may_show_its_own():
    ok("cluster", VALUES / "decimal_commas.csv", "-k", 3, "--save-model", "m.json")
    assert Model.load("m.json").assign([{"wert": "-1,5", "menge": "1.200,5"}]).distance == [0]
    Path("us.csv").write_text("wert,menge\n-1.5,1200.500\n2.25,3.000\n")
    ok("assign", "m.json", "us.csv", "-o", "out.jsonl")
    assert [row["distance"] for row in lines_of("out.jsonl")] == [0, 0]


def test_a_frame_is_asked_for_its_decimal_mark_as_a_file_is():
    with pytest.raises(DataError, match="decimal=','"):
        Summary().add({"x": ["1,234", "5"]})
    (summary := Summary(decimal=",")).add({"x": ["1,234"]})
    assert summary.coreset().points.tolist() == [[1.234]]


def test_a_uuid_is_text_and_an_interval_is_seconds():
    answers = ok("cluster", VALUES / "tenants_uuid.parquet", "--by", "tenant", "--json").json
    assert answers["answers"][0]["key"] == {"tenant": "11111111-2222-4333-8444-555555555555"}
    duckdb.sql(
        "copy (select uuid '11111111-2222-4333-8444-555555555555' as id, '\\xFF'::blob as raw, "
        "to_days(n::int) + interval 90 second as took, 0.35::decimal(9, 2) as price from range(2) t(n)) to 'a.parquet'"
    )
    ok("cluster", "a.parquet", "--features", "took,price", "-k", 2, "--save-model", "m.json")
    assert sorted(Model.load("m.json").centers.tolist()) == [[90, 0.35], [86_490, 0.35]]
    for output in ("out.csv", "out.jsonl", "out.parquet"):
        ok("assign", "m.json", "a.parquet", "-o", output)
    for row in (pd.read_csv("out.csv").iloc[0], lines_of("out.jsonl")[0]):
        assert (row["id"], row["took"], row["price"]) == (
            "11111111-2222-4333-8444-555555555555",
            90,
            0.35,
        )
    assert pq.read_table("out.parquet")["price"][0].as_py() == Decimal("0.35")


def test_assign_keeps_numbers_as_numbers_and_formulas_guarded():
    ok("cluster", VALUES / "decimal_commas.csv", "--features", "menge", "--save-model", "m.json")
    ok("assign", "m.json", VALUES / "decimal_commas.csv", "-o", "out.csv")
    assert pd.read_csv("out.csv").wert.tolist() == [-1.5, 2.25, -3.75]
    Path("a.csv").write_text(
        "menge,n,share,zip,vip,day,note\n1,7,0.5,00501,true,1/15/2024,=1+1\n2,,NA,10115,FALSE,,ok\n"
    )
    ok("assign", "m.json", "a.csv", "-o", "out.parquet")
    rows = pq.read_table("out.parquet").select(range(7)).to_pylist()
    assert [repr(list(row.values())) for row in rows] == [
        "[1, 7, 0.5, '00501', True, '1/15/2024', '=1+1']",
        "[2, None, None, '10115', False, '', 'ok']",
    ]
    ok("assign", "m.json", "a.csv", "-o", "out.csv")
    assert pd.read_csv("out.csv").note[0] == "'=1+1"


def test_a_column_that_widens_late_is_written_whole_to_parquet():
    Path("a.csv").write_text("x,n,ticket,late\n1,1,1,\n2,2,2,\n")
    Path("b.csv").write_text("x,n,ticket,late\n3,2.5,A/5,4\nbad,1,1,1\n")
    ok("cluster", "a.csv", "--features", "x", "--save-model", "m.json")
    ok("assign", "m.json", "a.csv", "b.csv", "-o", "out.parquet")
    found = pq.read_table("out.parquet").select(range(4)).to_pydict()
    assert found == {
        "x": [1, 2, 3],
        "n": [1, 2, 2.5],
        "ticket": ["1", "2", "A/5"],
        "late": [None, None, 4],
    }


def test_assign_leaves_the_types_of_a_format_that_has_them():
    table = pa.table(
        {
            "x": pa.array([1, 2], pa.int16()),
            "code": ["12", "$3"],
            "y": pa.array([1, 2], pa.float32()),
        }
    )
    pq.write_table(table, "a.parquet")
    ok("cluster", "a.parquet", "--features", "x,y", "--save-model", "m.json")
    ok("assign", "m.json", "a.parquet", "-o", "out.parquet")
    assert pq.read_table("out.parquet").select(range(3)).equals(table)


def test_accounting_formats_are_read():
    ok("ingest", VALUES / "accounting.csv", "--state", "s.sc")
    assert [x for x, _ in points_in()] == [-1000, -300, -20, -10, 0, 50, 70, 1200]


def test_assign_carries_units_and_late_text_as_they_were_written():
    Path("a.csv").write_text("x,fee,share,part\n1,$5.50,5%,1\n2,$7,6%,2\n")
    Path("b.csv").write_text("x,fee,share,part\n3,€5,1%,3.10\n4,$1,2%,A7\n")
    ok("cluster", "a.csv", "--features", "x", "--save-model", "m.json")
    ok("assign", "m.json", "a.csv", "b.csv", "-o", "out.csv")
    written = pd.read_csv("out.csv", dtype=str).iloc[:, :4]
    assert written.equals(
        pd.concat([pd.read_csv(f"{n}.csv", dtype=str) for n in "ab"], ignore_index=True)
    )


def test_a_frame_s_floats_show_that_its_commas_group_thousands():
    (summary := Summary()).add(pd.DataFrame({"rate": [1.5, 2.25], "sales": ["11,151", "900"]}))
    assert summary.kmeans(1).centers[0, 1] == pytest.approx(6025.5)


def test_text_that_is_like_a_date_can_be_equal_in_no_known_order():
    Path("a.csv").write_text("part,x\n10-12-20,1\n11-12-20,2\n")
    assert clustered("a.csv", "--where", 'part == "10-12-20"')["clusters"][0]["center"] == [1]
    assert clustered("a.csv", "--where", 'part != "10-12-20"')["clusters"][0]["center"] == [2]
    refused(1, "--date-order", "cluster", "a.csv", "--where", 'part == "2020-12-10"')


def test_shards_that_would_split_a_key_are_not_merged():
    for name, plans in (("a", ["1", "2"]), ("b", ["1", "A7"]), ("c", ["1.0", "A7"])):
        Path(f"{name}.csv").write_text(f"plan,x\n{plans[0]},1\n{plans[1]},2\n")
        ok("ingest", f"{name}.csv", "--by", "plan", "--state", f"{name}.sc")
    (merged := Summary.load("a.sc")).merge(Summary.load("b.sc"))
    assert sorted(row["count"] for row in merged.counts("plan")) == [1, 1, 2]
    with pytest.raises(DataError, match=r"the text '1\.0', which the other reads as 1"):
        Summary.load("a.sc").merge(Summary.load("c.sc"))
