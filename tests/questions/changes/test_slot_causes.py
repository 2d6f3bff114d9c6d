"""Causes in a log: the values of its slots, and where its lines came from."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from streamcore import Summary
from tests.log_support import words
from tests.support import HOUR, START, ok, refused

NAMES = words(200)


def write(name, hours, start=0, seed=0, extra=lambda rng: [], slowness=1, version=1):
    rng, lines = np.random.default_rng(seed), []
    for _ in range(3000 * hours):
        host, user = f"web-{rng.integers(5)}", rng.choice(NAMES)
        took = int(slowness * rng.lognormal(4, 0.5))
        lines.append(
            f"{host} shop[7]: served order {rng.integers(10**6)} by build v{version}.1 in {took} ms"
            if rng.random() < 0.8
            else f"{host} sshd[7]: Failed password for {user} from 10.0.0.{rng.integers(250)}"
        )
    lines += extra(rng)
    rng.shuffle(lines)
    times = pd.to_datetime(START + HOUR * (start + np.linspace(0, hours, len(lines))), unit="s")
    stamps = times.strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    Path(name).write_text("".join(f"{t} {line}\n" for t, line in zip(stamps, lines, strict=True)))


def compared(**options):
    write("old.log", 3)
    write("new.log", 1, 3, seed=1, **options)
    return ok("changes", "new.log", "--against", "old.log", "--json").json


def selected(cause):
    return ok("patterns", "new.log", "--where", cause["where"], "--json").json["count"]


def test_a_deploy_that_changes_nothing_has_no_change_and_no_cause():
    found = compared(version=2)
    assert (found["changes"], found["causes"], found["total"]["scaled"]) == ([], [], True)


def test_the_account_behind_failed_logins():
    line = "web-{} sshd[7]: Failed password for admin from 10.0.0.{}"
    found = compared(extra=lambda rng: [line.format(n % 5, n % 250) for n in range(730)])
    (change,), cause = found["changes"], found["causes"][0]
    assert (change["change"], change["before"]) == ("grew", pytest.approx(600, rel=0.1))
    assert (cause["fields"], cause["pattern"], cause["slot"]) == ({"for": "admin"}, change["id"], 0)
    assert (cause["before"], cause["after"], selected(cause)) == (0, 730, 730)


def test_the_host_behind_a_new_error():
    found = compared(extra=lambda rng: [f"web-3 shop[7]: pool {n} is exhausted" for n in range(40)])
    (cause,) = found["causes"]
    assert (found["changes"][0]["new"], cause["fields"], selected(cause)) == (
        True,
        {"host": "web-3"},
        40,
    )


def test_a_number_that_has_moved():
    found = compared(slowness=3)
    (cause,) = found["causes"]
    assert (found["changes"], cause["measure"], cause["q"]) == ([], "quantile", 0.5)
    assert (cause["before"], cause["after"]) == pytest.approx((54, 163), rel=0.06)


@pytest.mark.parametrize("seed", range(2, 6))
def test_like_hours_have_no_cause(seed):
    write("app.log", 2, seed=seed)
    assert (
        ok("changes", "app.log", "--last", "1h", "--against", "previous", "--json").json["causes"]
        == []
    )


def test_python_and_a_saved_state_find_the_same():
    line = "web-1 sshd[7]: Failed password for admin from 10.0.0.9"
    expected = compared(extra=lambda rng: [line] * 500)["causes"]
    for name in ("old", "new"):
        ok("ingest", f"{name}.log", "--layout", "auto", "--state", f"{name}.sc")
    assert Summary.load("new.sc").changes(against="old.sc").causes == expected


def test_a_regular_expression_that_is_wrong_says_so():
    write("new.log", 1)
    refused(
        2, "Invalid regular expression", "patterns", "new.log", "--where", 'message.matches("(")'
    )
