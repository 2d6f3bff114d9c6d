from pathlib import Path

import numpy as np
import pytest

from streamcore import StreamcoreWarning
from tests.support import ok, refused, summary_of


def cluster_log(text, *flags):
    Path("app.log").write_bytes(text if isinstance(text, bytes) else text.encode())
    return ok("cluster", "app.log", "--json", *flags).json


def word(rng):
    return "".join(rng.choice(list("ghijklmnopqrstuvwxyz"), 7))


@pytest.mark.parametrize(
    "values",
    [
        ("1", "-20.5", "1e9"),
        ("10.0.0.1:80", "fe80::1", "db.example.com"),
        ("3fa85f64-5717-4562-b3fc-2c963f66afa6", "deadbeef", "0x1F"),
        ("/var/log/a", "C:\\temp\\b", "https://example.com/x?y=z"),
        ("5 ms", "1.2 KB", "1 2 3"),
    ],
)
def test_parameters_do_not_split_a_kind(values):
    result = summary_of(
        [f"request {value} was served" for value in values], metric="tokens"
    ).kmedoids(1)
    assert (result.cost, result.describe()[0]["template"]) == (0, "request <*> was served")


@pytest.mark.parametrize("gap", "\u00a0\u2003\u2009\u202f\u3000")
def test_any_space_ends_a_word(gap):
    lines = [f"job for Zoë{space}ended at 9:30{space}AM on time" for space in (gap, " ")]
    for some in (lines, lines[:1]):
        result = summary_of(some, metric="tokens").kmedoids(1)
        assert result.cost == 0
        assert " ".join(result.describe()[0]["template"].split()) == (
            "job for Zoë ended at <*> on time"
        )


@pytest.mark.parametrize("names", [30, 100_000])
def test_one_odd_line_is_not_lost(names):
    rng = np.random.default_rng(0)
    pool = [word(rng) for _ in range(min(names, 12_000))]
    lines = [
        f"user {rng.choice(len(pool))} opened session for {pool[i % len(pool)]} today"
        for i in range(12_000)
    ]
    lines += [f"cache miss on key {i}" for i in range(8000)]
    lines.insert(777, "kernel panic: not syncing")
    clusters = summary_of(lines, metric="tokens", size=128).kmedoids(3).describe()
    assert [cluster["count"] for cluster in clusters] == [12_000, 8000, 1]
    assert (clusters[2]["template"], clusters[2]["first_seen"]) == (
        "kernel panic: not syncing",
        778,
    )
    assert clusters[0]["template"] == "user <*> opened session for <*> today"


def test_rare_counts_and_times_are_exact():
    lines = ["disk failure seen" if i % 3001 == 5 else f"served {i} bytes" for i in range(20_000)]
    rare = (
        summary_of(lines, times=np.arange(20_000), metric="tokens", size=16)
        .kmedoids(2)
        .describe()[1]
    )
    assert (rare["count"], rare["first_seen"].timestamp(), rare["last_seen"].timestamp()) == (
        7,
        5,
        18_011,
    )


def test_line_ends_do_not_matter():
    result = summary_of(["disk full", "all good"], metric="levenshtein").kmedoids(2)
    assert len(set(result.predict(["disk full", "disk full\n", "disk full\r\n"]))) == 1
    assert summary_of(["kitten", "sitting"], metric="levenshtein").kmedoids(1).cost == 3


@pytest.mark.parametrize("metric", ["tokens", "levenshtein"])
def test_an_overlong_message_says_it_is_cut(metric):
    with pytest.warns(StreamcoreWarning, match="their first"):
        assert (
            summary_of(["word " * 5000 + end for end in "xy"], metric=metric).kmedoids(1).cost == 0
        )


def test_a_bad_byte_costs_one_line():
    Path("app.log").write_bytes(b"first line\nsecond \xf7 line\nthird line\n")
    outcome = ok("cluster", "app.log", "--json")
    assert (outcome.json["events"], outcome.json["rejected"], "app.log:2" in outcome.err) == (
        2,
        1,
        True,
    )


def test_control_characters_never_reach_the_terminal():
    Path("app.log").write_text("red \x1b[31m \x9b2J \x07 \u202e text\n")
    for flags in ([], ["--json"]):
        assert ok("cluster", "app.log", *flags).out.replace("\n", "").isprintable()


@pytest.mark.parametrize(
    "stamp", ["2024-03-01 10:00:00,000", "01/Mar/2024:11:00:00 +0100", "Mar  1 10:00:00"]
)
def test_a_pattern_splits_out_time_and_fields(stamp):
    pattern = r"^\[(?P<time>.*?)\] (?P<level>\w+) (?P<message>.*)"
    answer = cluster_log(
        f"[{stamp}] WARN low memory\nnoise\n", "--pattern", pattern, "--keep", "level"
    )
    cluster, other = sorted(answer["clusters"], key=lambda each: each["center"])
    assert (cluster["center"], cluster["event"]["level"]) == ("low memory", "WARN")
    assert (other["center"], other["event"]["level"]) == ("noise", None)
    assert cluster["first_seen"].endswith("-03-01T10:00:00Z")
    refused(2, "named groups", "cluster", "app.log", "--pattern", ".*")


@pytest.mark.parametrize("prefix", ["", "2024-03-01 10:00:00 "])
def test_multiline_joins_a_trace(prefix):
    trace = f"{prefix}ERROR failed\njava.io.IOException: gone\n\tat a.B.c(B.java:1)\nCaused by: x\n"
    answer = cluster_log(trace + f"{prefix}INFO fine\n" + trace, "--multiline", "-k", 2)
    assert (answer["events"], answer["clusters"][0]["center"]) == (3, trace.strip())


@pytest.mark.parametrize("flags", [[], ["--multiline"], ["--pattern", r"\d (?P<message>[A-Z].*)"]])
def test_a_coloured_log_gives_the_plain_answer(flags):
    line = "{0}2024-03-01 10:00:00{1} {0}%s{1} disk full\n{0}  at a.B.c(){1}\n"
    text = "".join(line % level for level in ("INFO", "WARN", "INFO"))
    plain = cluster_log(text.format("", ""), *flags)
    assert cluster_log(text.format("\x1b[1;32m", "\x1b[0m"), *flags) == plain


def test_colour_codes_leave_a_text_field():
    Path("app.jsonl").write_text('{"log": "\\u001b[31mdisk full\\u001b[m"}\n')
    (cluster,) = ok("cluster", "app.jsonl", "--text", "log", "--json").json["clusters"]
    assert cluster["center"] == "disk full"


def test_sorting_and_examples():
    text = (
        "old and rare\n"
        + "".join(f"common line {i}\n" for i in range(5))
        + "new arrival here\n" * 2
    )
    firsts = [
        cluster_log(text, "--sort", sort)["clusters"][0]["count"]
        for sort in ("weight", "rare", "new")
    ]
    assert firsts == [5, 1, 2]
    assert len(cluster_log(text, "--examples", 3)["clusters"][0]["examples"]) == 3
