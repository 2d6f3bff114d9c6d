"""A log line is never dropped for lacking a time, or for not fitting the layout."""

import json
from pathlib import Path

import pytest

from streamcore import Summary
from tests.serving import served
from tests.support import START, eventually, ok, points_in, refused, running, saved_count, stopped

PANIC = "panic: runtime error: index out of range"
ENTRIES = {
    "json": lambda n: json.dumps({"time": f"2024-03-01T10:00:{n:02}Z", "msg": f"served {n}"}),
    "plain": lambda n: f"2024-03-01 10:00:{n:02} INFO served {n}",
    "access": lambda n: f'1.2.3.4 - - [01/Mar/2024:10:00:{n:02} +0000] "GET / HTTP/1.1" 200 5',
}


def write(*lines):
    with open("app.log", "a") as file:
        file.writelines(f"{line}\n" for line in lines)


def held():
    summary = Summary.load("s.sc")
    assert not summary.rejected
    return "\n".join(points_in())


@pytest.mark.parametrize("flags", [(), ("--layout", "none"), ("--multiline",)])
def test_a_log_with_few_time_stamps_loses_no_line(flags):
    write("2024-03-01 10:00:00 starting", *(f"step {n} done" for n in range(400)))
    write("2024-03-01 11:00:00 halfway", *(f"step {n} done" for n in range(400)))
    ok("ingest", "app.log", "--state", "s.sc", "--time", "time", *flags)
    assert held().count(" done") == 800
    assert "rejected" not in ok("patterns", "app.log", "--last", "10m", *flags).err


def test_a_line_with_no_time_has_that_of_the_line_before_even_across_runs():
    write("banner", "2024-03-01 10:00:00 one", "more")
    assert (
        "2 lines have no time" in ok("ingest", "app.log", "--state", "s.sc", "--time", "time").err
    )
    write("yet more", "2024-03-01 11:00:00 two", "last")
    ok("ingest", "--state", "s.sc")
    assert [row["count"] for row in Summary.load("s.sc").counts(every="1h")] == [4, 2]


def test_a_log_in_which_no_time_can_be_read_is_an_error():
    write("one", "two")
    refused(
        1, "app.log:1: none of the first", "ingest", "app.log", "--state", "s.sc", "--time", "time"
    )


@pytest.mark.parametrize("layout", ENTRIES)
def test_a_panic_that_comes_by_itself_in_a_followed_log_is_an_event(layout):
    write(*map(ENTRIES[layout], range(10)))
    follow = "--follow", "--checkpoint-every", "0.05s", "--layout", "auto"
    with running("ingest", "app.log", "--state", "s.sc", *follow) as process:
        eventually(lambda: saved_count("s.sc") == 10)
        write(PANIC)
        eventually(lambda: saved_count("s.sc") == 11 or Summary.load("s.sc").rejected)
        assert stopped(process) == 0
    assert PANIC in held()


@pytest.mark.parametrize(
    ("layout", "flags"),
    [
        ("json", ("--text", "msg", "--time", "time")),
        ("json", ("--text", "msg", "--layout", "json")),
        ("plain", ("--pattern", r"(?P<time>\S+ \S+) INFO (?P<message>.*)")),
    ],
)
def test_a_line_that_fits_no_description_is_taken_whole(layout, flags):
    write(PANIC, *map(ENTRIES[layout], range(10)), '{"msg": "cut sh')
    ok("ingest", "app.log", "--state", "s.sc", *flags)
    assert (saved_count("s.sc"), PANIC in held(), "cut sh" in held()) == (12, True, True)


def test_a_posted_line_needs_no_time():
    with served("--text", "msg", "--time", "t") as client:
        events = [{"msg": "one", "t": START}, {"msg": "two"}]
        assert client.post("/v1/events", json=events).json()["accepted"] == 2
        assert client.post("/v1/events", json=[PANIC]).json()["accepted"] == 1


def test_a_row_of_a_table_is_no_log_line():
    Path("a.csv").write_text(f"t,note\n{START},fine\n,no time\n{START},too,many\n")
    ok("ingest", "a.csv", "--state", "s.sc", "--text", "note", "--time", "t")
    assert points_in() == ["fine"]


def test_lines_that_borrow_a_stray_time_do_not_make_it_believed():
    stamped = [json.dumps({"time": START + n, "msg": "served"}) for n in range(2400)]
    stray = json.dumps({"time": START + 200_000, "msg": "early"})
    write(*stamped[:1200], stray, *150 * ['{"msg": "more"}'], *stamped[1200:])
    ok("ingest", "app.log", "--state", "s.sc", "--layout", "auto", "--retain", "1d")
    assert ok("counts", "s.sc", "--json").json["counts"][0]["count"] == 2551
    assert ok("counts", "s.sc", "--last", "10m", "--json").json["counts"][0]["count"] == 600
