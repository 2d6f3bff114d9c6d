"""A question's options are declared once, and are then at every door."""

import inspect

import numpy as np
import pytest
import typer

from streamcore import Summary
from streamcore.cli.main import app
from streamcore.questions.changes.options import ChangeOptions
from streamcore.questions.clusters.options import ClusterOptions, FitOptions
from streamcore.questions.counts.options import CountOptions
from streamcore.questions.options import declared
from streamcore.questions.patterns.options import PatternOptions
from streamcore.questions.quantiles.options import QuantileOptions
from streamcore.service import parameters
from tests.support import START, ok, summary_of


@pytest.mark.parametrize(
    ("options", "commands", "route"),
    [
        (FitOptions, ["assign", "audit"], parameters.FitParameters),
        (ClusterOptions, ["cluster", "query"], parameters.ClusterParameters),
        (CountOptions, ["counts"], parameters.CountParameters),
        (QuantileOptions, ["quantiles"], parameters.QuantileParameters),
        (PatternOptions, ["patterns"], parameters.PatternParameters),
        (ChangeOptions, ["changes"], parameters.ChangeParameters),
    ],
)
def test_each_is_a_flag_and_a_parameter(options, commands, route):
    for name in commands:
        flags = {each.name for each in typer.main.get_command(app).commands[name].params}
        assert declared(options).keys() <= flags
    assert declared(options).keys() <= route.model_fields.keys()


@pytest.mark.parametrize(
    ("options", "method"),
    [
        (FitOptions, Summary.kmeans),
        (FitOptions, Summary.kmedoids),
        (CountOptions, Summary.counts),
        (PatternOptions, Summary.patterns),
        (ChangeOptions, Summary.changes),
    ],
)
def test_each_is_an_argument(options, method):
    assert (
        declared(options).keys() - {"method", "solver"}
        < inspect.signature(method).parameters.keys()
    )
    assert "\n    half_life: " in method.__doc__
    with pytest.raises(TypeError, match="lats"):
        method(summary_of(["a line"], metric="tokens"), lats="1h")


def test_search_examples_and_an_automatic_period_are_not_only_for_http():
    lines = ["disk 3 is full", "user 7 logged in", "user 9 logged in"] * 40
    (summary := summary_of(lines, times=START + 60 * np.arange(120), metric="tokens")).save("s.sc")
    (found,) = summary.patterns(search="disk", examples=2, every="auto")
    assert (found["count"], len(found["examples"]), len(found["periods"])) == (40, 2, 24)
    flags = "--search", "disk", "--examples", 2, "--every", "auto"
    assert ok("patterns", "s.sc", *flags, "--json").json["patterns"] == [found]
    assert ok("patterns", "s.sc", *flags).out.count("disk 3 is full") == 2
    assert len(summary.counts(every="auto")) == len(
        ok("query", "s.sc", "--every", "1m", "--json").json["periods"]
    )
