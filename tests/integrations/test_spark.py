"""Spark, on real executor processes."""

import gzip
import os
import shutil
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from deltalake import DeltaTable, write_deltalake
from pyspark import TaskContext
from pyspark.ml.feature import VectorAssembler

from streamcore import StateError, StreamcoreWarning, Summary
from streamcore.integrations.spark import StateSink, assign, summarize
from streamcore.integrations.spark.files import locations_of
from streamcore.state.rejected import rejected_in_time
from tests.support import PLACES, ROOT, blobs, ok, skip_without, summary_of, traffic
from tools.spark import session

FRAME = pd.DataFrame(blobs(3000), columns=["x", "y"]).assign(w=2.0, t=np.arange(3000), tag="a")


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    skip_without(shutil.which("java"), "Java")
    os.chdir(tmp_path_factory.mktemp("spark"))
    with session(connect=True) as started:
        yield started


@pytest.mark.slow
def test_it_matches_one_machine_through_a_failed_task(spark, tmp_path):
    marker = tmp_path / "failed"

    def fail_once(batches):
        yield from batches
        if TaskContext.get().partitionId() == 3 and not marker.exists():
            marker.touch()
            raise RuntimeError("this attempt is lost")

    bad = pd.DataFrame({"x": [np.nan, np.inf], "y": 1.0, "w": 1.0, "t": 1, "tag": "a"})
    df = (
        spark.createDataFrame(pd.concat([FRAME, bad]))
        .repartition(10, "t")
        .where("spark_partition_id() != 5 or x is null")
    )
    expected = df.toPandas().replace(np.inf, np.nan)
    options = {"features": ["x", "log(y)", "onehot(tag)"], "scale": "standard", "keep": ["tag"]}
    with pytest.warns(StreamcoreWarning, match="x is missing"):
        summary = summarize(df.mapInArrow(fail_once, df.schema), weight="w", time="t", **options)
    local = summary_of(expected.dropna(), "w", "t", **options)
    assert (marker.exists(), summary.count, sum(summary.rejected.values())) == (
        True,
        local.count,
        expected.x.isna().sum(),
    )
    assert summary.kmeans(1, last=999).cost == pytest.approx(local.kmeans(1, last=999).cost)
    found, minutes = rejected_in_time(summary._state), expected.t[expected.x.isna()] // 60
    counted = np.repeat(found.firsts // 60_000_000, found.counts.astype(int))
    assert counted.tolist() == sorted(minutes)


@pytest.mark.slow
def test_vectors_and_assign(spark):
    df = VectorAssembler(inputCols=["x", "y"], outputCol="v").transform(
        spark.createDataFrame(FRAME).coalesce(2)
    )
    result = summarize(df, ["v"], size=64).kmeans(4)
    assert sorted(result.centers.round().tolist()) == sorted(PLACES.tolist())
    labelled = assign(df, result).drop("v").toPandas()
    np.testing.assert_array_equal(labelled.cluster, result.predict(labelled[["x", "y"]].to_numpy()))
    assert labelled.distance.max() < 6
    scored = assign(df, model := result.model()).drop("v").toPandas()
    expected = model.assign(scored[["x", "y"]].to_numpy())
    np.testing.assert_allclose(scored.anomaly_score, expected.anomaly_score)
    assert "anomaly_score" not in labelled


def test_a_wrong_column_starts_no_job(spark):
    spark.sparkContext.setJobGroup("wrong", "")
    with pytest.raises(ValueError, match="Did you mean 'tag'"):
        summarize(spark.createDataFrame(FRAME), ["x"], keep=["tags"])
    assert spark.sparkContext.statusTracker().getJobIdsForGroup("wrong") == []


def test_the_sink_skips_a_replay_and_refuses_a_gap(spark):
    df, sink = spark.createDataFrame(FRAME).coalesce(1), StateSink("s.sc", ["x"], query_id="q")
    for batch_id, batch in ((0, df.limit(0)), (1, df), (1, df)):
        sink(batch, batch_id)
    with pytest.raises(StateError, match="lacks batches 2 to 4"):
        sink(df, 5)
    spark.sparkContext.setLocalProperty("sql.streaming.queryId", "from a new checkpoint")
    try:
        with pytest.raises(StateError, match="built by another query"):
            StateSink("s.sc", ["x"])(df, 0)
    finally:
        spark.sparkContext.setLocalProperty("sql.streaming.queryId", None)
    assert Summary.load("s.sc").count == 3000


@pytest.mark.slow
def test_a_killed_driver_counts_its_replayed_batch_once(real_cluster, topic):
    def drive(fate):
        command = [
            sys.executable,
            "-m",
            "tests.spark_driver",
            real_cluster.address,
            topic.name,
            fate,
        ]
        environment = os.environ | {"PYTHONPATH": str(ROOT)}
        return subprocess.run(
            command,
            env=environment,
            start_new_session=True,
            capture_output=True,
            text=True,
            timeout=400,
        )

    topic.create().send([{"x": number} for number in range(300)])
    killed = drive("die")
    assert (killed.returncode, "batch 0" in killed.stdout) == (-9, True), killed.stderr
    assert "batch 0\nbatch 1" in drive("live").stdout
    assert sorted(Summary.load("s.sc").coreset().points.ravel()) == list(range(300))


@pytest.mark.slow
def test_keys_periods_and_a_history(spark):
    frame = traffic(40_000).fillna({"tenant": "none"})
    df = spark.createDataFrame(frame).repartition(3)
    summary = summarize(df, "x,y", time="t", by="tenant", size=128, history="h")
    found = {(r["key"]["tenant"], r["start"]): r["count"] for r in summary.counts("tenant", "1d")}
    days = pd.to_datetime(frame.t, unit="s").dt.strftime("%Y-%m-%dT00:00:00Z")
    assert found == frame.groupby(["tenant", days]).size().to_dict()
    assert len(pd.read_parquet("h"))


def test_the_dataframe_is_computed_once_unless_its_partitions_disagree(spark):
    rows = spark.sparkContext.accumulator(0)

    def counted(batches):
        for batch in batches:
            rows.add(len(batch))
            yield batch

    df = spark.createDataFrame(FRAME)
    summary = summarize(df.mapInArrow(counted, df.schema).repartition(3), "*", time="t")
    assert (summary.count, summary.kmeans(1).features, rows.value) == (3000, ["x", "y", "w"], 3000)
    # Only one of these partitions would take y for a feature.
    first, second = (df.where(half).coalesce(1) for half in ("t < 1500", "t >= 1500"))
    gappy = first.select("x", "y").union(second.selectExpr("x", "cast(null as double) as y"))
    with warnings.catch_warnings(action="ignore"):
        summary = summarize(gappy, "*")
    assert summary.count + summary.rejected.get("y is missing", 0) == 3000
    assert summarize(gappy).count == 3000


@pytest.mark.slow
def test_it_works_under_spark_connect(spark):
    port = spark.conf.get("spark.connect.grpc.binding.port")
    command = [sys.executable, "-m", "tests.spark_connect_client", f"sc://127.0.0.1:{port}"]
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=150)
    assert "pyspark.sql.connect.dataframe 3000 4 3000" in done.stdout, done.stderr
    assert Summary.load("s.sc").count == 3000, done.stderr


@pytest.fixture
def lake():
    """Seven files in two partitions, with a bad row, and Spark's own bookkeeping."""
    frame = traffic(7000).assign(day=lambda own: own.index // 3000)
    frame.loc[5, "x"] = np.nan
    for number in range(7):
        part = frame[1000 * number : 1000 * (number + 1)]
        Path(f"lake/day={number // 3}").mkdir(parents=True, exist_ok=True)
        part.drop(columns="day").to_parquet(f"lake/day={number // 3}/part-{number}.parquet")
    Path("lake/_SUCCESS").touch()
    return frame


@pytest.mark.slow
def test_a_path_gives_what_its_dataframe_does(spark, lake):
    options = {"time": "t", "by": "tenant,day", "where": "day != 1"}
    with pytest.warns(StreamcoreWarning, match="x is missing"):
        summaries = [
            summarize(source, "x,y", **options)
            for source in ("lake", Path("lake"), spark.read.parquet(os.path.abspath("lake")))
        ]
    for summary in summaries:
        assert (summary.count, summary.rejected) == (3999, {"x is missing": 1})
        assert summary.kmeans(1).cost == pytest.approx(summaries[2].kmeans(1).cost)
    found = {
        (row["key"]["tenant"], int(row["key"]["day"])): row["count"]
        for row in summaries[0].counts(by="tenant,day")
    }
    assert found["mid", 2] == ((lake.tenant == "mid") & (lake.day == 2)).sum()
    assert (
        summarize("lake/day=2/*.parquet").kmeans(1).features
        == Summary.load(_ingested("lake/day=2")).kmeans(1).features
    )
    with pytest.raises(ValueError, match="nope"):
        summarize("lake", "nope")
    Path("lake/day=2/part-9.parquet").write_bytes(b"PAR1 and no more")
    with pytest.raises(ValueError, match=r"cannot read \S+part-9.parquet as Parquet"):
        summarize("lake", "y")


def _ingested(source):
    ok("ingest", source, "--state", "s.sc")
    return "s.sc"


@pytest.mark.slow
def test_tables_and_logs_are_read_by_the_tasks(spark, lake):
    for start in range(0, 7000, 1000):
        write_deltalake("delta", lake[start : start + 1000][["y", "t"]], mode="append")
    DeltaTable("delta").delete("y > 20")
    assert summarize("delta", "y").count == (lake.y <= 20).sum()

    place = os.path.abspath("lake")
    spark.sql(
        f"CREATE TABLE trips (y double, day int) USING parquet PARTITIONED BY (day) LOCATION '{place}'"
    )
    spark.sql("ALTER TABLE trips ADD PARTITION (day=0)")
    spark.sql("CREATE TEMP VIEW low AS SELECT y FROM trips WHERE y < 0")
    assert [len(locations_of("trips")), summarize("trips", "y").count] == [3, 3000]
    assert summarize("low", "y").count == (lake.y[:3000] < 0).sum()

    for number in range(3):
        Path(f"{number}.log").write_text(
            "".join(f"disk {n} is full\nuser {n} came\n" for n in range(number, 900, 3))
        )
    Path("0.log.1.gz").write_bytes(gzip.compress(Path("0.log").read_bytes()))
    assert [each["count"] for each in summarize("*.log*").patterns()] == [900, 900]
