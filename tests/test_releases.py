"""The two promises: what a release stored still opens, and its surface is still there."""

import gzip
import json
import os
import pickle
import shutil
import zlib
from functools import cache
from pathlib import Path

import pytest

from tests.kafka_support import Topic
from tests.releases import HERE, RELEASES, folders, pickles, states
from tests.releases.surface import surface
from tests.serving import served
from tests.support import ok, refused, saved_count


def stored(pattern):
    paths = [path for release in RELEASES for path in sorted(release.glob(pattern))]
    return pytest.mark.parametrize("path", paths, ids=lambda p: f"{p.parent.name}-{p.stem}")


@cache
def golden(release):
    return json.loads(gzip.decompress((release / "golden.json.gz").read_bytes()))


def assert_holds(found, expected, place=""):
    """Equal but for rounding, and for keys that were added since."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert key in found, f"{place}.{key} is gone"
            assert_holds(found[key], value, f"{place}.{key}")
    elif isinstance(expected, list):
        assert len(found) == len(expected), place
        for index, pair in enumerate(zip(found, expected, strict=True)):
            assert_holds(*pair, f"{place}[{index}]")
    elif found != expected:
        assert found == pytest.approx(expected, rel=1e-6, abs=1e-9), place


def with_ties_ordered(answer):
    """Which of two equally heavy clusters comes first follows the sampler's draws, which may change."""
    clusters = answer["clusters"]
    ordered = sorted(clusters, key=lambda each: (-round(each["weight"], 6), each["center"]))
    ids = [each["id"] for each in clusters]
    return answer | {"clusters": [c | {"id": id} for c, id in zip(ordered, ids, strict=True)]}


@stored("*.sc")
def test_a_state_file_opens_whole_and_answers_as_it_did(path):
    found, expected = states.facts(path), golden(path.parent)["states"][path.stem]
    assert found["stored"] == expected["stored"]
    assert_holds(found["info"], expected["info"])
    assert_holds(found["totals"], expected.get("totals", {}))
    (whole, *ranges), (whole_then, *ranges_then) = found["answers"], expected["answers"]
    # Corrected since: in any range, a log's `first_seen` is the first ever.
    firsts = {c["template"]: c["first_seen"] for c in whole_then["clusters"] if "template" in c}
    for cluster in (c for answer in ranges_then for c in answer["clusters"] if "template" in c):
        cluster["first_seen"] = firsts[cluster["template"]]
    assert_holds([with_ties_ordered(whole), *ranges], [with_ties_ordered(whole_then), *ranges_then])


@pytest.mark.parametrize(
    ("release", "name"),
    [
        pytest.param(r, name, id=f"{r.name}-{name}")
        for r in RELEASES
        for name in states.CASES
        if (r / f"{name}.sc").exists()
    ],
)
class TestResuming:
    @pytest.fixture
    def case(self, release, name):
        shutil.copy(release / f"{name}.sc", "s.sc")
        states.lay_out(states.CASES[name], release)
        return states.CASES[name]

    def test_only_new_records_are_taken(self, release, name, case):
        before = saved_count("s.sc")
        assert_holds(states.after_resume(case), golden(release)["states"][name]["resumed"])
        assert "warning" not in ok("ingest", "--state", "s.sc").err
        assert saved_count("s.sc") == before + case.taken

    def test_the_source_may_have_moved(self, case):
        before = saved_count("s.sc")
        case.write(range(states.FIRST, states.FIRST + states.MORE))
        names = set(os.listdir()) - {"s.sc"}
        os.mkdir("moved")
        for name in names:
            shutil.move(name, "moved")
        ok("ingest", f"moved/{case.source}", "--state", "s.sc")
        assert saved_count("s.sc") == before + case.taken


@stored("folder")
def test_a_history_a_model_and_the_records_of_runs(path):
    shutil.copytree(path, ".", dirs_exist_ok=True)
    assert_holds(folders.facts(), golden(path.parent)["folder"])


@stored("posts.sc")
def test_idempotency_keys_are_remembered(path):
    shutil.copy(path, "s.sc")
    with served() as client:
        receipts = [states.post(client, key) for key in states.POSTS]
    assert [(r["duplicate"], r["accepted"], r["events"]) for r in receipts] == [(True, 50, 150)] * 3


@stored("kafka.sc")
def test_kafka_positions_resume(path, real_cluster):
    topic = Topic(real_cluster, "released").create(2).send(states.records(range(1100)), 2)
    ok("ingest", topic.url, "--state", "ids.sc")
    then, now = (ok("info", p, "--json").json["positions"] for p in (path, "ids.sc"))
    shutil.copy(path, "s.sc")
    refused(1, "this is another", "ingest", topic.url, "--state", "s.sc")
    # No broker can be given a topic's id, so the file gets this broker's, which are as long.
    data = path.read_bytes()[:-4]
    for name in ("cluster_id", "topic_id"):
        data = data.replace(*(each["kafka:released"][name].encode() for each in (then, now)))
    for client in ("confluent", "python"):
        Path("s.sc").write_bytes(data + zlib.crc32(data).to_bytes(4, "little"))
        ok("ingest", topic.url, "--state", "s.sc", "--kafka-client", client)
        assert saved_count("s.sc") == 1100
    topic.delete()


@stored("*.pickle")
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_pickle_loads_and_works(path):
    expected = golden(path.parent)["pickles"][path.stem]
    assert_holds(pickles.facts(path.stem, pickle.loads(path.read_bytes())), expected)
    again = pickle.loads(pickle.dumps(pickle.loads(path.read_bytes())))
    assert_holds(pickles.facts(path.stem, again), expected)


def test_the_surface_is_the_released_one_and_what_was_added_on_purpose():
    released = {
        line for release in RELEASES for line in (release / "surface.txt").read_text().splitlines()
    }
    found = surface()
    assert sorted(released - found) == []
    assert sorted(found - released) == (HERE / "unreleased.txt").read_text().splitlines()
