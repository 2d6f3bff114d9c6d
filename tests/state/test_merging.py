"""No combination of states counts an event twice."""

import copy
import gzip
import pickle
import random
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from streamcore import Summary
from streamcore.records.exclusion import exclude_each_other
from tests.support import blobs, ok, refused, saved_count, summary_of, taken


def write(name, first, end, mode="w"):
    with open(name, mode) as file:
        file.write("x,y\n" * (mode == "w") + "".join(f"{n},{n % 7}\n" for n in range(first, end)))


def shard(name, first, end, *flags):
    write(f"{name}.csv", first, end)
    ok("ingest", f"{name}.csv", "--state", f"{name}.sc", *flags)


@pytest.mark.parametrize("output", ["all.sc", "total.sc", "0.sc"])
def test_a_merge_from_cron_counts_each_event_once_though_its_output_is_among_its_inputs(output):
    shard("a", 0, 1000)
    shard("b", 1000, 2000)
    for end in (2000, 2000, 2300, 2300):
        write("b.csv", 1000 + saved_count("b.sc"), end, "a")
        ok("ingest", "--state", "b.sc")
        ok("merge", *sorted(Path().glob("*.sc")), "-o", output)
        assert taken(output) == list(range(end))


def test_a_copy_adds_nothing_and_an_older_one_gives_way():
    shard("a", 0, 1000)
    shutil.copy("a.sc", "copy.sc")
    assert "copy.sc adds nothing" in ok("merge", "a.sc", "copy.sc", "-o", "s.sc").err
    assert saved_count("s.sc") == 1000
    write("a.csv", 1000, 1200, "a")
    ok("ingest", "--state", "a.sc")
    ok("merge", "copy.sc", "a.sc", "-o", "s.sc")
    write("a.csv", 1200, 1300, "a")
    ok("ingest", "--state", "s.sc")
    assert taken() == list(range(1300))


def test_copies_that_went_their_own_ways_are_refused():
    shard("a", 0, 1000)
    shutil.copy("a.sc", "b.sc")
    for name, first in (("a", 1000), ("b", 2000)):
        write(f"more_{name}.csv", first, first + 10)
        ok("ingest", f"more_{name}.csv", "--state", f"{name}.sc")
    refused(1, "a.sc and b.sc both hold 1,000 events", "merge", "a.sc", "b.sc", "-o", "s.sc")
    assert not Path("s.sc").exists()


def test_a_merge_that_holds_an_old_part_of_a_shard_and_more_is_refused():
    shard("a", 0, 100)
    shard("b", 100, 200)
    ok("merge", "a.sc", "b.sc", "-o", "s.sc")
    write("b.csv", 200, 250, "a")
    ok("ingest", "--state", "b.sc")
    refused(1, "both hold 100 events of b.sc", "merge", "s.sc", "b.sc", "-o", "s.sc")
    assert saved_count("s.sc") == 200


@pytest.mark.parametrize("second", ["a.csv", "moved.csv", "a.csv.gz", "longer.csv"])
def test_two_states_that_read_one_file_are_refused_whatever_it_was_called(second):
    shard("a", 0, 3000)
    shutil.copy("a.csv", "moved.csv")
    Path("a.csv.gz").write_bytes(gzip.compress(Path("a.csv").read_bytes()))
    write("longer.csv", 0, 4000)
    ok("ingest", second, "--state", "b.sc")
    outcome = refused(1, "a.sc and b.sc both hold events of", "merge", "a.sc", "b.sc", "-o", "s.sc")
    assert second in outcome.err
    with pytest.raises(ValueError, match="both hold events of"):
        Summary.load("a.sc").merge(Summary.load("b.sc"))


def test_binary_files_and_tiny_ones_are_known_too():
    pd.DataFrame({"x": range(50), "y": 1}).to_parquet("a.parquet")
    write("tiny.csv", 0, 2)
    for name in ("a.parquet", "tiny.csv"):
        for state in (f"{name}.1", f"{name}.2"):
            ok("ingest", name, "--state", state)
        refused(1, name, "merge", f"{name}.1", f"{name}.2", "-o", "s.sc")


def test_files_that_only_begin_alike_are_merged():
    for name, first in (("a", 5000), ("b", 7000)):
        write(f"{name}.csv", 0, 20)
        write(f"{name}.csv", first, first + 1000, "a")
        ok("ingest", f"{name}.csv", "--state", f"{name}.sc")
    ok("merge", "a.sc", "b.sc", "-o", "s.sc")
    assert saved_count("s.sc") == 2040


def test_shards_of_one_file_by_filters_that_exclude_each_other_are_merged():
    write("a.csv", 0, 700)
    for name, where in (("low", "y < 3"), ("high", "y >= 3"), ("some", "y in (2, 3)")):
        ok("ingest", "a.csv", "--state", f"{name}.sc", "--where", where)
    ok("merge", "low.sc", "high.sc", "-o", "s.sc")
    assert taken() == list(range(700))
    refused(1, "both hold events of", "merge", "s.sc", "some.sc", "-o", "t.sc")


@pytest.mark.parametrize(
    ("first", "second", "are_apart"),
    [
        ('r == "eu"', 'r != "eu"', True),
        ('r in ("a", "b") and x > 1', 'r == "c"', True),
        ("x < -1", "x > -1", True),
        ("x > 1", "x < 1.5", False),
        ('r > "a"', 'r < "b"', False),
        ('r != "a"', 'r != "b"', False),
        ("x * 3 == 1", "x > 0 and x < 1", False),
        ('"a" in r', '"b" in r', False),
        ('r == "a" or x > 1', 'r == "b"', False),
    ],
)
def test_filters_are_taken_to_be_apart_only_when_they_are(first, second, are_apart):
    assert exclude_each_other(first, second) == are_apart


def test_a_merged_state_does_not_read_a_shards_file_again():
    shard("a", 0, 100)
    shard("b", 100, 200)
    ok("merge", "a.sc", "b.sc", "-o", "s.sc")
    refused(1, "b.csv is in this state already, from b.sc", "ingest", "b.csv", "--state", "s.sc")
    write("c.csv", 200, 300)
    ok("ingest", "a.csv", "c.csv", "--state", "s.sc")
    assert taken() == list(range(300))


@pytest.mark.parametrize(
    "copied", [copy.copy, copy.deepcopy, lambda s: pickle.loads(pickle.dumps(s))]
)
def test_summaries_of_arrays_have_a_lineage(copied):
    first, second = summary_of(blobs(100)), summary_of(blobs(100))
    twin = copied(first)
    for other in (first, twin, second, second):
        first.merge(other)
    assert first.count == 200
    twin.add(blobs(5))
    first.add(blobs(5))
    with pytest.raises(ValueError, match="both hold 100 events"):
        first.merge(twin)
    assert first.count == 205


@pytest.mark.parametrize("seed", range(8))
def test_any_mix_of_adds_copies_and_merges_holds_each_event_once(seed):
    rng, numbers = random.Random(seed), iter(range(10**6))
    pool, merges = [(Summary(), set()) for _ in range(4)], 0
    for _ in range(60):
        at, step = rng.randrange(4), rng.choice(["add", "add", "copy", "new", "merge", "merge"])
        (summary, held), (other, theirs) = pool[at], rng.choice(pool)
        if step == "add":
            summary.add([[number := next(numbers)]])
            held.add(number)
        elif step == "merge":
            try:
                summary.merge(other)
                held |= theirs
                merges += 1
            except ValueError:
                assert all((held & theirs, held - theirs, theirs - held))
        else:
            pool[at] = (copy.copy(other), set(theirs)) if step == "copy" else (Summary(), set())
        summary, held = pool[at]
        assert summary.count == len(held)
        assert not held or sorted(summary.coreset(all=True).points[:, 0]) == sorted(held)
    assert merges


def test_shards_that_filled_their_gaps_differently_are_refused():
    for name, level in (("a", 1), ("b", 100)):
        Path(f"{name}.csv").write_text(f"x,y\n1,{level}\n2,\n3,{level}\n")
        ok("ingest", f"{name}.csv", "--state", f"{name}.sc", "--fill", "y=mean")
        ok("ingest", f"{name}.csv", "--state", f"{name}.fixed", "--fill", "y=5")
    refused(1, "in y differently: with 1.0 and with 100.0", "merge", "a.sc", "b.sc", "-o", "s.sc")
    refused(1, "in y differently", "merge", "a.fixed", "b.sc", "-o", "s.sc")
    ok("merge", "a.fixed", "b.fixed", "-o", "s.sc")
    first, second = (summary_of(np.array([[n], [np.nan]]), fill="mean") for n in (1.0, 2.0))
    with pytest.raises(ValueError, match="differently"):
        first.merge(second)
