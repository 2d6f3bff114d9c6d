"""The quick benchmark's verdicts, JSON and exit code, on made-up measurements."""

import itertools
import json
import math

import pytest

from benchmarks.quick import __main__ as quick
from benchmarks.quick import figures, sides
from benchmarks.quick.figures import COST, SCORE, SPEED, Figure
from benchmarks.quick.rounds import MOST_ROUNDS, NotMeasured, measure_in_rounds
from benchmarks.quick.runner import Runner

FAST = Figure("add.fast", "a peer", SPEED, 2)
CHEAP = Figure("kmeans.cheap", "a peer", COST, 1.05)
RIGHT = Figure("logs.right", "a peer", SCORE, 0.9)


def giving(*measurements):
    """The last one is given again and again."""
    values = itertools.chain(measurements, itertools.repeat(measurements[-1]))
    return lambda: next(values)


@pytest.mark.parametrize(
    ("figure", "ours", "peer", "other", "verdict"),
    [
        (FAST, 1, 2, None, "passed"),
        (FAST, 1.01, 2, None, "past floor"),
        (CHEAP, 104, 100, None, "passed"),
        (CHEAP, 106, 100, None, "past floor"),
        (RIGHT, 0.75, 0.8, None, "passed"),
        (RIGHT, 0.7, 0.8, None, "past floor"),
        (FAST, 1.05, 10, 1, "passed"),
        (FAST, 1, 10, 2, "passed"),
        (FAST, 1.5, 10, 1, "regressed"),
        (FAST, 6, 10, 6, "past floor"),
        (CHEAP, 90, 100, 100, "passed"),
        (CHEAP, 100, 100, 90, "regressed"),
        (RIGHT, 0.9, 0.8, 0.8, "passed"),
        (RIGHT, 0.8, 0.8, 0.9, "regressed"),
        (FAST, 0, 2, None, "not measured"),
        (CHEAP, 100, math.inf, None, "not measured"),
        (RIGHT, 0.9, 0.8, math.nan, "not measured"),
    ],
)
def test_verdicts(figure, ours, peer, other, verdict):
    result = measure_in_rounds(figure, giving(ours), giving(peer), other and giving(other))
    assert result.verdict == verdict


def test_the_two_commits_take_turns():
    order = []
    measure_in_rounds(
        FAST, lambda: order.append("A") or 1, giving(9), lambda: order.append("B") or 1
    )
    assert order == ["A", "B", "A", "B"]


def test_a_slow_moment_is_measured_again_but_a_loss_stays():
    moment = measure_in_rounds(FAST, giving(5, 1), giving(3))
    loss = measure_in_rounds(FAST, giving(5), giving(3))
    assert (moment.verdict, moment.ours) == ("passed", [5, 1])
    assert (loss.verdict, loss.ours) == ("past floor", [5] * MOST_ROUNDS)


@pytest.fixture
def run(monkeypatch, tmp_path):
    """The command's exit code and JSON, when each trial takes these seconds."""

    def run(*arguments, ours=1, peer=3, other=1):
        def worker(_runner, _name, _inputs, _broker, side, role):
            seconds = peer if role == "peer" else ours if side.root == sides.ROOT else other
            if seconds is None:
                raise NotMeasured("it crashed")
            return seconds

        monkeypatch.setattr(figures, "FIGURES", [FAST, FAST._replace(name="files.easy", floor=0.1)])
        monkeypatch.setattr(Runner, "_run_worker", worker)
        monkeypatch.setattr(sides, "commit_of", lambda name: f"hash of {name}")
        monkeypatch.setattr(sides, "has_uncommitted_changes", lambda: False)
        monkeypatch.setattr(sides, "install", lambda commit, at: sides.Side(commit, at, at))
        code = quick.main([*arguments, "--json", str(path := tmp_path / "quick.json")])
        return code, json.loads(path.read_text())

    return run


def verdicts(document):
    return [figure["verdict"] for figure in document["figures"]]


def test_a_run_that_passes_writes_each_figure(run):
    code, document = run("add")
    assert (code, document["passed"], document["commit"]) == (0, True, "hash of HEAD")
    assert document["machine"]["cores"] >= 1
    assert document["figures"] == [
        {
            "name": "add.fast",
            "peer": "a peer",
            "direction": ">=",
            "value": 3,
            "floor": 2,
            "over_other_commit": None,
            "tolerance": SPEED.tolerance,
            "verdict": "passed",
            "error": None,
            "unit": "seconds",
            "measurements": {"ours": [1], "peer": [3], "other_commit": []},
        }
    ]


def test_one_figure_under_its_floor_fails_the_run(run, capsys):
    code, document = run(ours=2)
    assert (code, document["passed"], verdicts(document)) == (1, False, ["past floor", "passed"])
    assert "Failed: add.fast\n" in capsys.readouterr().out


def test_a_regression_fails_the_run_though_it_is_above_the_floor(run):
    code, document = run("add.fast", "--against", "v1", other=0.5)
    assert (code, document["against"], verdicts(document)) == (1, "hash of v1", ["regressed"])
    assert document["figures"][0]["over_other_commit"] == 0.5


@pytest.mark.parametrize("who", ["ours", "peer", "other"])
def test_a_figure_that_cannot_be_measured_fails_the_run(run, who, capsys):
    code, document = run("--against", "v1", **{who: None})
    assert (code, verdicts(document)) == (1, ["not measured"] * 2)
    assert "it crashed" in capsys.readouterr().out


def test_an_unknown_figure_is_refused_and_leaves_no_earlier_json(run, tmp_path):
    run()
    with pytest.raises(SystemExit, match="2"):
        run("add.fats")
    assert not (tmp_path / "quick.json").exists()
