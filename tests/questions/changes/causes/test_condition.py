import numpy as np
import pandas as pd
import pytest

from tests.questions.changes.causes.support import HOUR, START, causes, summary_of

NAMES = ["plain", "two words", "a.b", "and", "null", 'say "x"', "it's", "back`tick", "größe", "7up",
         "a\\b", "_quoted_0", "x==y", "hour(t)"]  # fmt: skip
VALUES = [
    ['q"uote', "it's", "back\\slash"],
    ["`tick`", "new\nline", "\x1b[31mred"],
    ["none", None, "NA"],
    ["日本", "😀", None],
    ["1.2.3", "1.2.4", "1.10.0"],
    ["007", "7", "x"],
    ['" or "" == "', "#", "%s"],
    [-3, 0, 2**60 + 1],
    [-(2**60) - 1, -(2**60) - 2, None],
    [True, False, None],
]


@pytest.mark.parametrize("seed", range(30))
def test_where_selects_exactly_the_events_of_a_cause(seed):
    rng = np.random.default_rng(seed)
    names = rng.choice(NAMES, 2, replace=False).tolist()
    values = VALUES[seed % len(VALUES)], VALUES[rng.integers(len(VALUES))]
    picks, hours = (seed // len(VALUES), rng.integers(3)), []
    for factor in (1, 20):
        codes = rng.integers(3, size=(2, 400))
        own = zip(names, values, codes, strict=True)
        frame = pd.DataFrame({n: pd.Series([v[at] for at in c], dtype=object) for n, v, c in own})
        hit = (codes[0] == picks[0]) & (codes[1] == picks[1])
        hours.append(frame.assign(latency=rng.lognormal(4, 0.2, 400) * np.where(hit, factor, 1)))
    summary = summary_of(hours, features="latency", keep=names, by=names[: seed % 3] or None)

    (cause,) = causes(summary)
    assert cause["fields"] == {n: v[at] for n, v, at in zip(names, values, picks, strict=True)}
    assert cause["where"].isprintable()
    chosen = summary.coreset(since=START + HOUR, where=cause["where"], all=True)
    assert sorted(chosen.points[:, 0]) == sorted(hours[1].latency[hit])


def test_where_keeps_the_condition_of_the_question():
    rng = np.random.default_rng(0)
    hours = [pd.DataFrame(rng.choice(list("xyz"), (900, 2)), columns=["a", "b"]) for _ in range(2)]
    hours = [frame.assign(latency=rng.lognormal(4, 0.2, 900)) for frame in hours]
    hours[1].loc[hours[1].b == "x", "latency"] *= 5
    summary = summary_of(hours, features="latency", keep="a,b")
    found = summary.changes(since=START + HOUR, where='a == "x" or a == "y"').causes
    assert [cause["where"] for cause in found] == ['(a == "x" or a == "y") and b == "x"']
