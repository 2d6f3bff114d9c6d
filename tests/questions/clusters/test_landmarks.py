"""A served cluster's id depends on the stream, and not on who asked what before."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from streamcore import Summary
from streamcore.questions.changes.comparison import comparison_for
from streamcore.questions.clusters.answer import ask
from streamcore.questions.clusters.question import make_question
from streamcore.runtime.id_file import IdFile
from streamcore.summary import state_of
from tests.serving import served
from tests.support import PLACES, START, blobs, summary_of


def four_groups(sizes=(4000, 3000, 2000, 1000), **options):
    points = np.vstack([blobs(size, at, PLACES[[at]]) for at, size in enumerate(sizes)])
    frame = pd.DataFrame(np.random.default_rng(0).permutation(points), columns=["x", "y"])
    summary = Summary(features="x,y", **options)
    summary.add(frame.assign(t=START + np.arange(len(frame))), times="t")
    summary.save("s.sc")
    return summary


def ids_of(summary, id_file, **options):
    """Each cluster's id, by its centre to the nearest ten."""
    state = state_of(summary)
    answer = ask(state, make_question(state, **options), id_file.landmarks(state))
    assert len(set(answer.identity.ids)) == len(answer.identity.ids)
    places = map(tuple, answer.centres.round(-1).astype(int).tolist())
    return dict(zip(answer.identity.ids.tolist(), places, strict=True))


BY_SIZE = {0: (0, 0), 1: (20, 0), 2: (0, 20), 3: (20, 20)}
VIEWS = [
    *({"k": k} for k in (2, 3, 6, 9)),
    *({"k": 4, "last": f"{seconds}s"} for seconds in range(300, 9000, 290)),
    {"k": 4, "where": "x > 10"},
    {"k": 4, "where": "x > 10 and y > 10"},
    {"k": 5, "method": "kmedoids"},
]


@pytest.mark.slow
def test_no_order_of_questions_changes_an_answer():
    four_groups()
    answers = []
    for views in (VIEWS, VIEWS[::-1]):
        Path("s.sc.ids").unlink(missing_ok=True)
        with served() as client:
            found = {str(view): client.get("/v1/clusters", params=view).json() for view in views}
            answers.append(found | {"link": client.get("/v1/clusters?k=4").json()})
    assert answers[0] == answers[1]
    assert [cluster["id"] for cluster in answers[0]["link"]["clusters"]] == [0, 1, 2, 3]


def test_an_id_is_of_one_group_under_any_filter_range_or_k():
    summary, id_file = four_groups(), IdFile("s.sc")
    assert ids_of(summary, id_file, where="x > 10") == {1: (20, 0), 3: (20, 20)}
    assert ids_of(summary, id_file, k=4, last="5m") == ids_of(summary, id_file) == BY_SIZE
    homes = dict(BY_SIZE)
    for view in (view for view in VIEWS if view["k"] >= 4):
        found = ids_of(summary, id_file, **view)
        assert all(homes.setdefault(id_, place) == place for id_, place in found.items()), view
        assert "where" in view or BY_SIZE.keys() <= found.keys()


def test_a_filter_does_not_hand_a_group_its_neighbours_id_among_embeddings(rng):
    centres, topics = rng.normal(size=(5, 64)) * 0.6, rng.integers(5, size=5000)
    summary, id_file = Summary(keep="topic"), IdFile("s.sc")
    summary.add(centres[topics] + rng.normal(size=(5000, 64)), keep={"topic": topics})
    state = state_of(summary)
    whole = ask(state, make_question(state), id_file.landmarks(state))
    for topic, id_ in enumerate(whole.assigner.assign(centres).cluster):
        assert list(ids_of(summary, id_file, k=1, where=f"topic == {topic}")) == [id_]


def test_ids_last_as_the_stream_grows_and_a_new_group_takes_the_next():
    summary, id_file = four_groups(size=256, max_k=8), IdFile("s.sc")
    assert ids_of(summary, id_file) == BY_SIZE
    summary.add(blobs(60_000, 5, PLACES[2:]), times=START + 10_000 + np.arange(60_000))
    assert ids_of(summary, id_file, k=4) == BY_SIZE
    summary.add(blobs(30, 6, np.array([[80.0, 80]])), times=START + 70_000 + np.arange(30))
    assert ids_of(summary, id_file, k=1, last_events=30) == {4: (80, 80)}
    assert ids_of(summary, IdFile("s.sc")) == BY_SIZE | {4: (80, 80)}


def test_two_processes_on_one_file_give_no_id_twice():
    summary, first, second = four_groups(), IdFile("s.sc"), IdFile("s.sc")
    behind = Summary.load("s.sc")
    assert ids_of(behind, second) == BY_SIZE
    summary.add(blobs(50, 6, np.array([[80.0, 80]])), times=START + 10_000 + np.arange(50))
    assert ids_of(summary, first)[4] == (80, 80)
    behind.add(blobs(50, 6, np.array([[-80.0, 0]])), times=START + 10_000 + np.arange(50))
    assert ids_of(behind, second) == BY_SIZE | {5: (-80, 0)}


def test_a_cluster_that_holds_no_landmark_takes_no_other_groups_id():
    summary, id_file = four_groups(), IdFile("s.sc")
    known = ids_of(summary, id_file, k=12)
    summary.add([[80.0, 80]], times=START + 10_000)
    ((id_, place),) = ids_of(summary, id_file, k=1, last_events=1).items()
    assert (place, id_ in known, ids_of(summary, id_file, k=5, last="1m")[id_]) == (
        (80, 80),
        False,
        place,
    )


def test_an_expired_line_leaves_the_file():
    summary, id_file = Summary(metric="tokens", retain="1h"), IdFile("s.sc")
    summary.add(["login with password hunter2 was fine"] * 50 + ["job 1 is done"] * 9, times=START)
    state = state_of(summary)
    before = ask(state, make_question(state), id_file.landmarks(state)).identity.ids.tolist()
    assert "hunter2" in Path("s.sc.ids").read_text()
    summary.add(["job 2 is done"] * 200, times=START + 7200 + np.arange(200))
    state = state_of(summary)
    assert (
        ask(state, make_question(state), id_file.landmarks(state)).identity.ids.tolist()
        == before[1:]
    )
    assert [text in Path("s.sc.ids").read_text() for text in ("hunter2", "job 1")] == [False, False]


def test_the_ids_that_a_release_kept_go_on():
    summary = four_groups()
    last = {"centres": PLACES.tolist(), "ids": [7, 2, 9, 4], "next_id": 10, "radii": [1.25] * 4}
    other = last | {"ids": [0, 1, 2, 3]}
    answers = {f"kmeans auto pam {(None,) * 7}": last, f"kmeans 4 pam {(60, *(None,) * 6)}": other}
    Path("s.sc.ids").write_text(json.dumps(answers))
    assert ids_of(summary, IdFile("s.sc")) == dict(zip([7, 2, 9, 4], BY_SIZE.values(), strict=True))


@pytest.mark.parametrize(
    "damage", ["", "{", "[1]", '{"format":"streamcore-ids","version":9}', "wider"]
)
def test_a_damaged_file_costs_only_the_old_ids(damage):
    if damage == "wider":
        IdFile("s.sc").landmarks(state_of(summary_of(np.ones((5, 3)))))
    else:
        Path("s.sc.ids").write_text(damage)
    assert ids_of(four_groups(), IdFile("s.sc")) == BY_SIZE


def test_a_folder_that_cannot_be_written_still_has_ids():
    assert ids_of(four_groups(), IdFile("missing/s.sc"), k=4, last="5m") == BY_SIZE


def test_a_part_that_vanishes_is_not_named_after_the_group_that_stays():
    halves = np.array([[0.0, 0.0], [2.5, 0.0]])
    wide = np.vstack([blobs(3000, 0, halves), blobs(300, 1, PLACES[3:])])
    narrow = np.vstack([0.2 * blobs(1500, 2, halves[:1]) + [2.5, 0], blobs(300, 3, PLACES[3:])])
    summary = summary_of(np.vstack([wide, narrow]))
    state = state_of(summary)
    landmarks = IdFile("s.sc").landmarks(state)
    for k in (2, 3, 4, 5, 6):
        table = ask(state, make_question(state, k=k, last_events=1800), landmarks).identity.ids
        changes = comparison_for(state, landmarks, k=k, last_events=1800).changes
        gone = [change["id"] for change in changes if change["change"] == "vanished"]
        assert len({*gone, *table}) == len(gone) + k


def test_the_ids_of_another_stream_are_not_trusted():
    assert ids_of(four_groups(), IdFile("s.sc")) == BY_SIZE
    other = Summary(features="p,q")
    other.add(
        pd.DataFrame(
            np.vstack([blobs(300, 0, PLACES[3:]), blobs(200, 1, PLACES[:1])]), columns=["p", "q"]
        )
    )
    assert ids_of(other, IdFile("s.sc")) == {0: (20, 20), 1: (0, 0)}
    shorter = Summary(features="p,q")
    shorter.add(pd.DataFrame(0.01 * blobs(200, 0, 5 * PLACES[:3]), columns=["p", "q"]))
    assert max(ids_of(shorter, IdFile("s.sc"))) < 1000
