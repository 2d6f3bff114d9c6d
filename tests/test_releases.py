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
from tests.releases import RELEASES, folders, pickles, states
from tests.releases.likeness import assert_holds
from tests.releases.surface import surface
from tests.serving import served
from tests.support import ok, refused, saved_count


def stored(pattern):
    paths = [path for release in RELEASES for path in sorted(release.glob(pattern))]
    return pytest.mark.parametrize("path", paths, ids=lambda p: f"{p.parent.name}-{p.stem}")


@cache
def golden(release):
    return json.loads(gzip.decompress((release / "golden.json.gz").read_bytes()))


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
    assert_holds([whole, *ranges], [whole_then, *ranges_then])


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
    found, expected = folders.facts(), dict(golden(path.parent)["folder"])
    assert_holds(found["hour"], expected.pop("hour"), is_estimate=True)
    assert_holds(found, expected)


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
    is_fitted_anew = path.stem in ("kmeans-unsolved", "river")
    for data in (path.read_bytes(), pickle.dumps(pickle.loads(path.read_bytes()))):
        assert_holds(pickles.facts(path.stem, pickle.loads(data)), expected, is_fitted_anew)


def test_what_a_manual_showed_is_still_there():
    released = {
        line for release in RELEASES for line in (release / "surface.txt").read_text().splitlines()
    }
    today = surface()
    # Columns may have been added at the end of a list of them.
    grown = {line[:at] + "]" for line in today for at in range(len(line)) if line.startswith(", '", at)}  # fmt: skip
    # CHANGELOG.md has the step to upgrade for each of these.
    changed = {"streamcore assign --anomaly = False", "POST /v1/assign query anomaly = False"}
    assert sorted(released - today - grown - changed) == []
