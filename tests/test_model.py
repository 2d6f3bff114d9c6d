"""Models, anomaly scores, and scoring files."""

import json
import pickle
import random
import signal
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from streamcore import Model, StateError, Summary, UsageError
from tests.doomed import KILLS, doomed
from tests.serving import served
from tests.support import PLACES, blobs, eventually, ok, refused, running, stopped, summary_of

COLUMNS = ["cluster", "distance", "outlier_score", "anomaly_score", "anomaly_reason"]


def table(count=5000, seed=0):
    """Its first five rows are odd, and close together, in a column of small numbers."""
    frame = pd.DataFrame(1000 * blobs(count, seed), columns=["x", "y"])
    frame["z"] = np.random.default_rng(seed).normal(size=count) - 40 * (frame.index < 5)
    return frame.assign(who=[f"secret-{n}" for n in range(count)])


def fitted(*flags):
    table().to_csv("e.csv", index=False)
    ok("ingest", "e.csv", "--state", "s.sc", "--keep", "who", *flags)
    ok("query", "s.sc", "-k", 5, "--save-model", "m.json")


def written(path="out.jsonl"):
    return [json.loads(line) for line in Path(path).read_text().split("\n")[:-1]]


@pytest.mark.parametrize(
    "options",
    [{}, {"scale": "standard"}, {"metric": "manhattan"}, {"metric": "cosine"}, {"metric": "haversine"}],
)  # fmt: skip
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_model_labels_as_its_result_did(options, dtype):
    points = blobs(3000).astype(dtype)
    result = summary_of(points, size=256, **options).kmedoids(6)
    result.model().save("m.json")
    model = pickle.loads(pickle.dumps(Model.load("m.json")))
    np.testing.assert_array_equal(model.predict(points), result.predict(points))
    assert list(model.assign(points[:0])) == COLUMNS
    # By its angle alone, this is only at the far side of the blob around the origin.
    assert model.assign(np.array([[-70, -100]], dtype)).anomaly_score[0] > np.quantile(model.assign(points)["anomaly_score"], 0.8)  # fmt: skip


def test_a_model_of_text_and_of_categories():
    lines = ["user 1 logged in"] * 50 + ["disk 2 is full"] * 30
    model = summary_of(lines, metric="tokens").kmedoids(2).model()
    found = model.assign(["disk 9 is full", "what is this"])
    assert (found.cluster[0], found.anomaly_score.argmax()) == (1, 1)
    frame = pd.DataFrame({"size": np.arange(200.0), "tier": ["a"] * 200})
    model = summary_of(frame, features="log(size),onehot(tier)").kmeans(2).model()
    assert model.assign({"size": [100], "tier": ["b"]}).anomaly_reason[0] == "rare tier"


def test_a_model_is_small_and_holds_no_event():
    fitted()
    text, model = Path("m.json").read_text(), Model.load("m.json")
    assert (len(text) < 20_000, "secret" in text, "who" in text) == (True, False, False)
    odd = model._assigner.oddness
    events = odd.placed(model._assigner.space, table()[["x", "y", "z"]].to_numpy())
    assert np.abs(events[:, None] - odd.anchors).sum(axis=2).min() > 1e-4


def test_anomalies_score_highest_though_they_have_a_centre():
    fitted("--scale", "standard")
    found = Model.load("m.json").assign(frame := table())
    assert len(set(found.cluster[:5]) & set(found.cluster[5:])) == 0
    assert roc_auc_score(frame.index < 5, found.anomaly_score) == 1
    assert set(found.anomaly_reason[:5]) == {"low z"}
    oddest = ok("query", "s.sc", "--oddest", 5, "--json").json["oddest"]
    assert {each["event"]["who"] for each in oddest} == set(frame.who[:5])
    assert "low z" in ok("query", "s.sc", "--oddest", 5).out


@pytest.mark.slow
def test_scores_come_by_default():
    fitted()
    for file, flags in (("s.sc", ["-k", 5]), ("s.sc", ["-k", 5, "--anomaly"]), ("m.json", [])):
        ok("assign", file, "e.csv", "-o", "out.jsonl", *flags)
        assert list(written()[0]) == ["x", "y", "z", "who", *COLUMNS]
        assert [row["cluster"] for row in written()] == Model.load("m.json").predict(
            table()
        ).tolist()
    for file in ("s.sc", "m.json"):
        ok("assign", file, "e.csv", "-o", "out.jsonl", "--no-anomaly")
        assert list(written()[0])[4:] == COLUMNS[:3]
    refused(2, "not both", "assign", file, "e.csv", "-o", "o.csv", "--no-anomaly", "--top", "1%")
    ok("assign", "m.json", "e.csv", "-o", "out.jsonl", "--top", "0.1%")
    assert {row["who"] for row in written()} == set(table().who[:5])
    with served("--read-only") as client:
        assert client.get("/v1/model?k=5").json() == json.loads(Path("m.json").read_text())
        for query, columns in (("", COLUMNS), ("?anomaly=false", COLUMNS[:3])):
            reply = client.post(f"/v1/assign{query}", json=[{"x": 0, "y": 0, "z": 99}]).json()
            assert list(reply["assignments"][0]) == columns
        assert len(client.get("/v1/clusters?oddest=3").json()["oddest"]) == 3


def test_previous_carries_ids_into_the_next_model():
    summary_of(np.vstack([blobs(400), blobs(300, places=PLACES[:1])])).kmeans(4).model().save(
        "m.json"
    )
    summary_of(np.vstack([blobs(400), blobs(300, places=PLACES[3:])])).save("s.sc")
    ok("query", "s.sc", "-k", 4, "--previous", "m.json", "--save-model", "n.json")
    old, new = (Model.load(name).predict(PLACES).tolist() for name in ("m.json", "n.json"))
    assert old == new != Summary.load("s.sc").kmeans(4).predict(PLACES).tolist()


def test_a_bad_model_is_refused_by_name():
    fitted()
    text = Path("m.json").read_text()
    Path("tidy.json").write_text("\ufeff" + json.dumps(json.loads(text), indent=2, sort_keys=True), newline="\r\n")  # fmt: skip
    assert Model.load("tidy.json").k == 5
    for bad, words in (
        (text[:900], "is a damaged model"),
        (text.replace('"next_id":5', '"next_id":6'), "is a damaged model"),
        (text.replace('"version":2', '"version":3'), "is a model of version 3"),
        ("[1]", "is not a streamcore model"),
    ):
        Path("bad.json").write_text(bad)
        refused(1, f"bad.json {words}", "assign", "bad.json", "e.csv", "-o", "-")
    with pytest.raises(StateError, match=r"cannot read none\.json"):
        Model.load("none.json")
    Path("other.csv").write_text("a,b\n1,2\n")
    refused(2, "m.json was made for other features", "assign", "m.json", "other.csv", "-o", "-")
    refused(
        2, "m.json: the previous model is for other", "cluster", "other.csv", "--previous", "m.json"
    )
    refused(2, "already fitted", "assign", "m.json", "e.csv", "-k", 3, "-o", "-")
    refused(2, "would replace a state file", "query", "s.sc", "--save-model", "s.sc")
    with pytest.raises(UsageError, match="metric of your own"):
        summary_of([1, 2], metric=lambda a, b: abs(a - b)).kmedoids(1).model()


def test_output_lines_up_with_input_on_request():
    fitted()
    Path("in.jsonl").write_text(
        '{"x":0,"y":0,"z":0}\n{"x":"bad","y":1,"z":1}\nbroken\n{"x":2,"y":2,"z":2}\n'
    )
    ok("assign", "m.json", "in.jsonl", "-o", "out.jsonl", "--keep-unplaced")
    assert [(row["y"], row["cluster"] is None) for row in written()] == [(0, False), (1, True), (None, True), (2, False)]  # fmt: skip


@pytest.mark.parametrize("output", ["out.jsonl", "out.csv"])
@pytest.mark.slow
def test_kill_9_while_a_file_is_scored(output):
    fitted()
    rng, total = random.Random(0), 0
    command = ["assign", "m.json", "in.csv", "-o", output, "--resume", "job"]
    Path("in.csv").write_text("n,x,y,z\n")

    def grow():
        nonlocal total
        with open("in.csv", "a") as file:
            file.writelines(f"{n},1,2,3\n" for n in range(total, total + 50))
        total += 50

    for _ in range(KILLS):
        with doomed(*command, "--follow") as process:
            grow()
            eventually(
                lambda: Path(output).exists() and str(total - 1) in Path(output).read_text()[-200:]
            )
            for _ in range(rng.randrange(6)):
                grow()
                time.sleep(rng.uniform(0, 0.2))
        assert process.exitcode == -signal.SIGKILL, Path("stderr.txt").read_text()
    ok(*command)
    ok(*command)
    found = pd.read_csv(output) if output.endswith("csv") else pd.DataFrame(written())
    assert found.n.astype(int).tolist() == list(range(total))
    refused(2, "belongs to --resume job", *command[:-1], "another")
    Path(output).write_text("")
    refused(1, "bytes of the", *command)


def test_refit_takes_up_the_newer_state_and_keeps_ids():
    (summary := summary_of(np.vstack([blobs(400), blobs(300, places=PLACES[:1])]))).save("s.sc")
    Path("in.csv").write_text("a,b\n0,0\n23,20\n")
    command = ["assign", "s.sc", "in.csv", "-k", 4, "-o", "out.jsonl", "--resume", "job"]

    def next_row():
        count = len(written())
        with open("in.csv", "a") as file:
            file.write("23,20\n")
        return eventually(lambda: written()[count:])[0]

    with running(*command, "--follow", "--refit", "0.1s") as process:
        first = eventually(lambda: Path("out.jsonl").exists() and written()[1:])[0]
        summary.add(blobs(5000, places=np.array([[23.0, 20]])))
        summary.save("s.sc")
        eventually(lambda: next_row()["distance"] < 1)
        assert stopped(process) == 0
    with open("in.csv", "a") as file:
        file.write("23,20\n")
    ok(*command)
    assert {row["cluster"] for row in written()[1:]} == {first["cluster"]} != {0}
