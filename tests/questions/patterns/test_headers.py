"""A line's time stamp and header, whatever their form."""

import shutil
from pathlib import Path

import pytest

from streamcore import Summary
from tests.log_support import counted, listed, logs, top, words
from tests.support import ROOT, ok, refused

HEADERS = [
    "Mar 13 10:00:0{n} {a} sshd(pam_unix)[{n}]: ",
    "Mar 13 10:00:0{n} web {a}[7]: ",
    "2024-03-13 10:00:0{n},123 INFO [{a} handler {n} on {b}] org.shop.{A}: ",
    "2024-03-13 10:00:0{n},123 - INFO  [{a}[id={n}]/0:0:{A}@7] - ",
    "2024-03-13 10:00:0{n},123 - {a} - INFO - ",
    "2024-03-13 10:00:0{n}.123  INFO 1 --- [   {a}] o.s.{A}   : ",
    "2024-03-13 10:00:0{n}.123 | INFO     | app.{a}:run:1{n} - ",
    "2024-03-13 10:00:0{n}, Info                  {A}    ",
    "03-13 10:00:0{n}.811  1702  2395 D {A}Manager: ",
    "20240313-10:0:{n}:6|{A}_x|3000|",
    "[Wed Mar 13 10:00:0{n} 2024] [notice] [client {a}] ",
    "[03.13 10:00:0{n}] {a}.exe - ",
    "- 171032400{n} 2024.03.13 {a} Mar 13 10:00:0{n} {b}/{b} {a}[7]: ",
    "{a}-1 | 2024/03/13 10:00:0{n} [warn] 7#7: ",
    "10:00:0{n}.123 [{a}] INFO  com.{b}.{A} - ",
]


@pytest.mark.parametrize("header", HEADERS)
def test_lines_are_grouped_by_what_they_say(header):
    messages = "cache was flushed", "cache was rebuilt", "closeAll", "openAll", "resetAll"
    names = [{"a": a, "b": b, "A": a.title()} for a, b in zip(words(2), words(2, 1), strict=True)]
    lines = [header.format(n=n, **own) + m for n, m in enumerate(messages) for own in names]
    found = logs(lines).patterns()
    assert [each["count"] for each in found] == [2] * 5
    assert found.predict(lines).tolist() == [each["id"] for each in found for _ in names]
    # A third host or thread is no new pattern.
    other = header.format(n=9, a="kilo", b="lima", A="Mike") + messages[0]
    assert found.predict([other])[0] == next(iter(found))["id"]


def test_a_template_keeps_what_its_headers_share():
    lines = [f"Mar 13 10:00:00 gate {name}[7]: session was closed" for name in ("su", "su", "cron")]
    (found,) = logs(lines).patterns()
    assert found["template"] == "<*> gate <*>[<*>]: session was closed"
    time, program, _ = found["slots"]
    assert (time["withheld"], top(program)) == ("it is the line's own time", {"su": 2, "cron": 1})


def test_what_follows_a_stamp_in_its_slot_is_a_value():
    (found,) = logs(f"2024-03-13 10:00:0{n} 10.0.0.{n % 2} came in" for n in range(5)).patterns()
    assert top(found["slots"][0]) == {"10.0.0.0": 3, "10.0.0.1": 2}


@pytest.mark.parametrize(
    "lines",
    [
        ["2024-03-13 10:00:00 INFO disk is full", "2024-03-13 10:00:00 DEBUG disk is full"],
        ["2024-03-13 10:00:00 Link lost: peer was reset", "2024-03-13 10:00:00 Link made: peer was reset"],
        ["2024-03-13 10:00:00 INFO reading: 5", "2024-03-13 10:00:00 INFO writing: 5"],
        ["2024-03-13 10:00:00 ERROR KeyError: it is bad", "2024-03-13 10:00:00 ERROR TypeError: it is bad"],
        ["job began at 2024-03-13 10:00:00 on the host", "job ended at 2024-03-13 10:00:00 on the host"],
    ],
)  # fmt: skip
def test_a_level_and_a_message_are_no_header(lines):
    assert len(logs(lines).patterns()) == 2


@pytest.mark.parametrize(
    "stamp",
    [
        "240313 100000 148",
        "20240313-10:0:0:0|",
        "20240313T100000Z",
        "20240313100000",
        "1710324000",
        "1710324000000",
        "- 1710324000 R02-M1",
        "2024-03-13-10.00.00.000000",
        "2024-03-13_10-00-00",
        "[Wed Mar 13 10:00:00 2024]",
        "Wed, 13 Mar 2024 10:00:00 GMT",
        "7:M 13 Mar 2024 10:00:00.000",
        "I, [2024-03-13T10:00:00.000000 #7]",
        "3/13/2024 10:00:00 AM",
        "13.03.2024 10:00:00",
        "24/03/13 10:00:00",
        "2024年3月13日 10:00:00",
    ],
)
def test_any_leading_stamp_is_the_time(stamp):
    (found,) = listed(3 * [f"{stamp} WARN disk 3 is slow"])
    assert (found["first_seen"], found["key"]) == ("2024-03-13T10:00:00Z", {"level": "WARN"})


def test_sparks_dates():
    answer = ok("patterns", ROOT / "tests/data/logs/spark_layout.log", "--json")
    first = answer.json["patterns"][0]
    assert (first["first_seen"], first["last_seen"]) == (
        "2025-01-09T17:20:05Z",
        "2025-01-10T08:02:11Z",
    )
    assert "--date-order ymd" in answer.err


def test_a_log_in_which_few_lines_have_a_stamp():
    lines = ["25/01/09 17:20:05 DEBUG code is:", *["return 1;"] * 9, "25/01/10 08:02:11 INFO done"]
    found = listed(["starting", *lines])
    assert (found[0]["count"], found[0]["last_seen"]) == (9, "2025-01-09T17:20:05Z")
    found = listed(["03/04/2024 10:00:00 DEBUG code is:", *["return 1;"] * 9])
    assert (found[0]["count"], found[0]["last_seen"]) == (9, 10)


def test_dates_that_could_be_either_way_are_not_guessed():
    Path("app.log").write_text("03/04/2024 10:00:00 INFO it is up\n")
    outcome = ok("patterns", "app.log", "--json")
    assert (outcome.json["now"], "need --date-order dmy or mdy" in outcome.err) == (None, True)
    assert (
        ok("patterns", "app.log", "--date-order", "mdy", "--json").json["now"][:10] == "2024-03-04"
    )
    refused(1, "--date-order", "ingest", "app.log", "--layout", "auto", "--state", "s.sc")
    # The next day is nearer than the next month.
    lines = [f"03/0{day}/2024 10:00:00 INFO it is up" for day in (4, 5)]
    assert listed(lines)[0]["last_seen"][:10] == "2024-03-05"


@pytest.mark.parametrize("stamp", ["10:00:00.123", "31.31 10:00:00"])
def test_a_stamp_with_no_readable_date_costs_only_the_times(stamp):
    (found,) = listed(3 * [f"{stamp} INFO it is up"])
    assert (found["count"], found["last_seen"], found["key"]) == (3, 3, {"level": "INFO"})


def test_a_line_counts_under_its_most_specific_pattern():
    """As in dpkg's log, whose first package may pass through every state."""
    states = "half-installed", "unpacked", "half-configured", "installed", "triggers-pending"
    lines = [
        f"2024-03-13 10:00:00 status {state} {name}:{kind} 1.{n}"
        for n, name in enumerate(words(40))
        for state in states
        for kind in ("all", "amd64")
    ]
    found = counted(logs(lines).patterns())
    assert [sum(n for text, n in found.items() if f"status {s} " in text) for s in states] == [
        80
    ] * 5


def test_a_letter_with_an_accent_has_one_spelling():
    (found,) = logs(["caf\u00e9 is ferm\u00e9 for ann=Zo\u00eb2", "cafe\u0301 is ferme\u0301 for ann=Zoe\u03082"]).patterns()  # fmt: skip
    assert (found["count"], top(found["slots"][0])) == (2, {"Zo\u00eb2": 2})


def test_a_released_state_keeps_its_ids_and_counts_as_it_goes_on():
    shutil.copy(ROOT / "tests/releases/4205291/patterns.sc", "s.sc")
    summary = Summary.load("s.sc")
    before = list(summary.patterns())
    assert all(
        slot["distinct"] is None or slot["top_values"] for p in before for slot in p["slots"]
    )
    now = summary._state.now / 1e6
    records = [{"message": each["example"], **each["key"]} for each in before]
    summary.add(records, times=[now] * len(records))
    summary.save("s.sc")
    after = {each["id"]: each["count"] for each in Summary.load("s.sc").patterns()}
    # A request gets a pattern for its route. The one that all routes shared keeps what it had.
    assert after.items() > {(p["id"], p["count"] + ("GET" not in p["template"])) for p in before}
    assert sum(after.values()) == sum(each["count"] + 1 for each in before)
