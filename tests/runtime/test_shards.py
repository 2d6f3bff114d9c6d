"""`--shard` on files, objects and tables: each event once, whatever N was along the way."""

import gzip
import itertools
import json
import os
import random
import shutil
import time
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake

from streamcore import Summary
from streamcore.runtime import sharding
from streamcore.state.shards import Shard
from streamcore.store.folders import folder_at
from streamcore.store.state_folder import StateFolder
from tests.questions.incidents import shop
from tests.serving import served
from tests.shard_support import held, lagging, run_shards
from tests.support import HOUR, START, eventually, ok, refused, running, saved_count, stopped

X = "--features", "x"


@pytest.fixture(autouse=True)
def _own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(sharding, "_SETTLING_SECONDS", 0)


def lines(numbers):
    return "".join(json.dumps({"x": n, "t": START + n, "pad": "." * 60}) + "\n" for n in numbers)


def append(path, numbers):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with open(path, "a") as file:
        file.write(lines(numbers))


def lay_out(files=12, each=100):
    for number in range(files):
        append(
            f"in/day={number % 3}/part-{number:05}.jsonl", range(each * number, each * (number + 1))
        )
    return list(range(files * each))


def test_shards_part_a_folder_between_them():
    every = lay_out()
    run_shards(3, "in", *X)
    counts = [saved_count(f"shards/{n}-of-3.sc") for n in range(3)]
    assert (held(), min(counts) > 0, lagging()) == (every, True, [])
    ok("merge", "shards", "-o", "all.sc")
    assert held("all.sc") == every
    assert all("took 0 new" in each.err for each in run_shards(3))


def test_a_name_keeps_its_shard_in_every_release():
    assert [Shard(0, 8).owner_of(f"part-{n}.parquet") for n in range(6)] == [4, 2, 7, 5, 5, 0]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("is_named", [False, True])
def test_n_changes_while_logs_grow_and_rotate(seed, is_named):
    """Some shards of an N may never start, and a state file may serve under one N after another."""
    rng, numbers = random.Random(seed), itertools.count()

    def write_and_rotate():
        for log in rng.sample(range(6), 4):
            append(path := f"in/app{log}.log", itertools.islice(numbers, rng.choice([70, 150])))
            if rng.random() < 0.3:
                older = Path(f"{path}-2024{next(numbers_of_days):04}")
                Path(path).rename(older)
                Path(f"{older}.gz").write_bytes(gzip.compress(older.read_bytes()))
                older.unlink()

    def run(number, among):
        state = f"shards/{number}.sc" if is_named else "shards/"
        ok(
            "ingest",
            "in",
            *X,
            "--format",
            "jsonl",
            "--state",
            state,
            "--shard",
            f"{number}/{among}",
        )

    numbers_of_days = itertools.count(101)
    for among in (2, 5, 3, 5, 1):
        write_and_rotate()
        for number in rng.sample(range(among), rng.randint(1, among)):
            run(number, among)
            write_and_rotate()
    for number in range(4):
        run(number, 4)
    assert (held(), lagging()) == (list(range(next(numbers))), [])


def test_shards_go_on_from_a_state_that_was_none():
    every = lay_out(6)
    ok("ingest", "in", *X, "--state", "s.sc")
    refused(2, "move it into a folder", "ingest", "--state", "s.sc", "--shard", "0/2")
    Path("shards").mkdir()
    shutil.move("s.sc", "shards")
    append("in/day=0/part-00000.jsonl", range(600, 650))
    run_shards(2, "in")
    assert held() == [*every, *range(600, 650)]


def test_a_state_that_only_lies_beside_the_shards_is_left_alone():
    every = lay_out(6)
    ok("ingest", "in", *X, "--state", "whole.sc")
    for number in range(2):
        ok("ingest", "in", *X, "--state", f"{number}.sc", "--shard", f"{number}/2")
    assert saved_count("0.sc") + saved_count("1.sc") == len(every)


def test_n_cannot_change_while_a_shard_runs():
    every = lay_out(6)
    with running("ingest", "in", *X, "--state", "shards/", "--shard", "0/2", "--follow") as old:
        eventually(Path("shards/0-of-2.sc").exists)
        refused(1, "Stop them all", "ingest", "in", "--state", "shards", "--shard", "0/3")
        assert stopped(old) == 0
    run_shards(3, "in")
    assert held() == every


@pytest.mark.parametrize("has_one_folder", [False, True])
def test_shards_settle_one_schema_unasked(rng, has_one_folder):
    """Left to its own files, each would choose otherwise: in some `b` is constant, or is huge."""
    Path("in").mkdir()
    for number in range(8):
        columns = {"a": rng.normal(size=300), "b": rng.normal(size=300) * 1000 * (number % 2)}
        pd.DataFrame(columns).to_csv(f"in/{number}.csv", index=False)
    for number in range(8):
        folder = "shards/" if has_one_folder else f"machine{number}/"
        run_shards(8, "in", numbers=[number], folder=folder)
        if has_one_folder and not number:  # A later shard would take another sample.
            pd.DataFrame({"a": rng.normal(size=9000), "b": 0.0, "c": rng.normal(size=9000)}).to_csv(
                "in/0-late.csv", index=False
            )
    if has_one_folder:
        run_shards(8)
    else:
        Path("shards").mkdir()
        for path in Path().glob("machine*/*.sc"):
            shutil.copy(path, "shards")
    answer = ok("query", "shards", "-k", 1, "--json").json
    assert (answer["features"], answer["events"]) == (["a", "b"], 2400 + 9000 * has_one_folder)


def test_what_cannot_be_a_shard_is_refused():
    lay_out(2)
    for shard in ("3/3", "1", "a/b", "0/0", "-1/2", "0/99999"):
        refused(2, "--shard must be I/N", "ingest", "in", "--state", "s.sc", f"--shard={shard}")
    refused(2, "not both", "ingest", "in", "--state", "s.sc", "--shard", "0/2", "--partitions", 0)
    refused(2, "is a pipe", "ingest", "-", "--state", "p.sc", "--shard", "0/2")
    refused(2, "give --shard", "ingest", "in", "--state", "shards/")
    ok("ingest", "in", *X, "--state", "a.sc", "--shard", "0/2")
    refused(2, "is shard 0/2, not 1/2", "ingest", "--state", "a.sc", "--shard", "1/2")
    refused(2, "a.sc is shard 0/2 already", "ingest", "in", "--state", "b.sc", "--shard", "0/2")
    refused(
        2, "conflicts with", "ingest", "in", "--features", "t", "--state", "c.sc", "--shard", "1/2"
    )


def test_a_shard_that_would_read_otherwise_is_refused():
    lay_out(4)
    run_shards(2, "in", *X, "--format", "jsonl", numbers=[0])
    refused(2, "with --format jsonl", "ingest", "in", "--state", "shards", "--shard", "1/2")
    assert not Path("shards/1-of-2.sc").exists()


def test_a_state_that_shards_went_on_from_does_not_lag():
    """Their files reach back to its start, so it seems to have run beside them."""
    hourly_files(range(0, 6, 2))
    Path("shards").mkdir()
    ok("ingest", "in", *X, "--time", "t", "--state", "shards/old.sc")
    hourly_files([1, 3, 5, 6, 7, 8])
    run_shards(2, "in")
    assert (Summary.load("shards").count, lagging()) == (5400, [])


def test_shards_that_never_met_are_not_counted_twice():
    lay_out()
    run_shards(2, "in", *X)
    run_shards(3, "in", *X, folder="other/")
    shutil.copy("other/1-of-3.sc", "shards")
    refused(1, "which a merge would count twice", "counts", "shards")


def hourly_files(hours):
    for hour in hours:
        for host in range(6):
            times = START + HOUR * hour + pd.RangeIndex(host, HOUR, 36)
            Path("in").mkdir(exist_ok=True)
            pd.DataFrame({"x": hour, "t": times}).to_csv(f"in/{hour}_{host}.csv", index=False)


def leave_one_behind(read_by_both):
    """Three more hours come after so many, and only shard 0/2 reads its share of them."""
    hourly_files(range(read_by_both))
    run_shards(2, "in", *X, "--time", "t")
    time.sleep(0.01)
    hourly_files(range(read_by_both, read_by_both + 3))
    run_shards(2, numbers=[0])


def test_a_shard_with_files_to_read_holds_the_others_back():
    leave_one_behind(read_by_both=4)
    counts = ok("counts", "shards", "--every", "1h", "--json").json
    assert [row["count"] for row in counts["counts"]] in ([600] * 3, [600] * 4)
    assert "shard 1/2 (1-of-2.sc) has read only as far as" in counts["warnings"][0]
    run_shards(2, numbers=[1])
    counts = ok("counts", "shards", "--every", "1h", "--json").json
    assert ([row["count"] for row in counts["counts"]], counts["warnings"]) == ([600] * 7, [])


def test_a_shard_with_nothing_to_read_holds_nobody_back():
    append("in/only.jsonl", range(100))
    run_shards(4, "in", *X, "--time", "t")
    append("in/only.jsonl", range(100, 9000))
    run_shards(4, numbers=[Shard(0, 4).owner_of("only.jsonl")])
    assert (
        lagging(),
        ok("counts", "shards", "--last", "10s", "--json").json["counts"][0]["count"],
    ) == ([], 10)
    assert Summary.load("shards").kmeans(1, last="1s").centers.tolist() == [[8999]]


def test_a_shard_with_records_waiting_is_named_though_the_others_are_idle():
    append("in/only.jsonl", range(100))
    run_shards(2, "in", *X, "--time", "t")
    time.sleep(0.01)
    append("in/only.jsonl", range(100, 110))
    run_shards(2, numbers=[1 - (owner := Shard(0, 2).owner_of("only.jsonl"))])
    report = ok("counts", "shards", "--json").json
    assert (report["counts"][0]["exact"], f"shard {owner}/2" in report["warnings"][0]) == (
        False,
        True,
    )


def test_a_merge_of_a_folder_knows_what_was_missing():
    lay_out()
    run_shards(2, "in", *X, numbers=[0])
    assert "shard 1/2 is missing" in ok("merge", "shards", "-o", "all.sc").err
    assert not ok("counts", "all.sc", "--json").json["counts"][0]["exact"]


def test_an_earlier_state_that_is_gone_or_older_is_named():
    hourly_files(range(2))
    run_shards(2, "in", *X, "--time", "t")
    shutil.copy("shards/0-of-2.sc", "backup")
    hourly_files(range(2, 5))
    run_shards(2)
    run_shards(3, "in")
    hourly_files(range(5, 8))
    run_shards(3)
    ok("merge", "shards/0-of-2.sc", "shards/1-of-2.sc", "-o", "earlier.sc")
    for damage in (partial(shutil.copy, "backup"), os.remove):
        damage("shards/0-of-2.sc")
        report = ok("counts", "shards", "--json").json
        assert (
            report["counts"][0]["interval"][1],
            "0-of-2.sc is gone" in report["warnings"][0],
        ) == (None, True)
    report = ok("counts", "shards", "--since", START + 5 * HOUR, "--json").json
    assert (report["counts"][0]["interval"], report["warnings"]) == ([1800, 1800], [])
    shutil.move("earlier.sc", "shards")
    os.remove("shards/1-of-2.sc")
    assert ok("counts", "shards", "--json").json["counts"][0]["interval"] == [4800, 4800]


def test_a_merge_of_earlier_shards_that_were_behind_holds_nobody_back():
    leave_one_behind(read_by_both=2)
    run_shards(3, "in")
    earlier = "shards/0-of-2.sc", "shards/1-of-2.sc"
    assert "shard 1/2" in ok("merge", *earlier, "-o", "shards/earlier.sc").err
    for path in earlier:
        os.remove(path)
    report = ok("counts", "shards", "--json").json
    assert (report["counts"][0]["interval"], report["warnings"]) == ([3000, 3000], [])


def test_a_watch_that_begins_before_its_shards_does_not_tell_of_old_incidents():
    frame = shop.without(shop.requests(), "acme", 80, 84)
    Path("in").mkdir()
    for number in range(6):
        frame[number::6].to_csv(f"in/{number}.csv", index=False)
    for number in range(2):
        run_shards(2, "in", "--time", "t", "--by", "tenant", numbers=[number])
        ok("watch", "shards", "--once", "--silence", "1d", "-o", "alerts.jsonl")
        told = ok("incidents", "shards").out
        assert ("no period was judged" in told, "acme" in told) == (not number, bool(number))
    assert not Path("alerts.jsonl").exists()


def test_a_logs_counts_are_a_least_while_a_shard_is_missing():
    Path("in").mkdir()
    for number in range(8):
        Path(f"in/{number}.log").write_text(
            "".join(f"disk {n} is full\n" for n in range(number, 800, 8))
        )
    run_shards(2, "in", numbers=[0])
    (pattern,) = ok("patterns", "shards", "--json").json["patterns"]
    assert (pattern["exact"], pattern["interval"]) == (False, [pattern["count"], None])
    assert "at least" in ok("patterns", "shards").out
    assert "shard 1/2 is missing" in ok("export", "shards", "-o", "e.csv").err
    with served("--state", "shards") as client:
        metrics = client.get("/metrics").text
    assert (
        "streamcore_held_back 1.0" in metrics,
        "+Inf" in metrics.partition("pattern_events_margin")[2],
    ) == (True, True)


def commit(numbers):
    write_deltalake("t", pa.table({"x": pa.array(numbers, pa.float64())}), mode="append")


@pytest.mark.parametrize("seed", range(3))
def test_a_table_is_shared_through_compactions_and_changes_of_n(seed):
    rng, numbers = random.Random(seed), itertools.count()
    for among in (3, 2, 4):
        for number in rng.sample(range(among), rng.randint(2, among)):
            for _ in range(3):
                commit(list(itertools.islice(numbers, 5)))
            run_shards(among, "t", *X, numbers=[number])
            DeltaTable("t").optimize.compact()
    run_shards(5, "t")
    assert (held(), lagging()) == (list(range(next(numbers))), [])


def test_a_new_shard_publishes_what_was_left_on_its_machine():
    """First a state that was no shard, and then a shard that was killed."""
    every = lay_out(6)
    Path("a").mkdir()
    ok("ingest", "in", *X, "--state", "a/old.sc")
    flags = "in", "--publish", "shared"
    for number, machine in enumerate("ab"):
        run_shards(2, *flags, numbers=[number], folder=f"{machine}/")
    following = "--state", "b", "--shard", "1/2", "--follow"
    with running("ingest", *following):
        eventually(lambda: StateFolder("shared").outline("1-of-2.sc")[0].standing.is_running)
    every = lay_out(12) + every
    refused(
        1, "does not say that it has stopped", "ingest", *flags, "--state", "a", "--shard", "0/3"
    )
    for number, machine in enumerate("bac"):
        run_shards(3, *flags, numbers=[number], folder=f"{machine}/")
    assert (held("shared"), ok("counts", "shared", "--json").json["warnings"]) == (
        sorted(every),
        [],
    )


@pytest.mark.slow
def test_shards_on_their_own_machines_meet_on_s3(place):
    place = f"s3://{place}"
    source, published = folder_at(f"{place}/in"), f"{place}/shards"
    for number in range(8):
        source.write(f"{number}.jsonl", lines(range(100 * number, 100 * number + 100)).encode())

    def command(number, among):
        own = "--state", f"machine{number}/s.sc", "--shard", f"{number}/{among}"
        return "ingest", f"{place}/in", *X, *own, "--publish", published

    ok(*command(0, 2))
    assert lagging(published) == ["shard 1/2 is missing"]
    assert "taking the schema of s3://" in ok(*command(1, 2)).err
    assert held(published) == list(range(800))
    assert len(ok("pick", published, "-n", 3, "-o", "-").out.splitlines()) in (3, 4)

    shutil.rmtree("machine1")
    source.write("8.jsonl", lines(range(800, 900)).encode())
    assert "going on from s3://" in ok(*command(1, 2)).err
    with running(*command(0, 2), "--follow", "--checkpoint-every", "0.1s") as killed:
        eventually(lambda: StateFolder(published).outline("0-of-2.sc")[0].standing.is_running)
        killed.kill()
    refused(1, "does not say that it has stopped", *command(1, 3))
    source.write("9.jsonl", lines(range(900, 1000)).encode())
    for number in range(3):
        ok(*command(number, 3))
    assert (held(published), lagging(published)) == (list(range(1000)), [])
