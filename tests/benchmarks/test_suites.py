"""The long benchmark's exit code."""

from types import SimpleNamespace

import pytest

from benchmarks.support import report, run

SUITE = SimpleNamespace(
    __name__="suite",
    bench_missed=lambda: report("speed", 1.5, ">= 2"),
    bench_met=lambda: report("cost", 1.0, "<= 1.01"),
)


def test_a_missed_target_fails_once_the_rest_has_run(capsys):
    with pytest.raises(SystemExit, match=r"missed: speed: 1\.5 is not >= 2"):
        run(SUITE, "")
    assert "met (<= 1.01)" in capsys.readouterr().out


def test_a_suite_that_meets_its_targets_ends_normally(capsys):
    run(SUITE, "met")
    assert "met (<= 1.01)" in capsys.readouterr().out


def test_an_unknown_function_fails():
    with pytest.raises(SystemExit, match="no bench_typo"):
        run(SUITE, "typo")
