"""Files of OTLP, in each framing."""

import gzip
import json
import subprocess
from pathlib import Path

import pytest

from tests.otlp_support import as_json, as_protobuf, counts, of_orders, orders, record, request
from tests.support import eventually, ok, refused, running, saved_count, stopped


def prefixed(request):
    return len(data := as_protobuf(request)).to_bytes(4) + data


FRAMINGS = {
    "lines": lambda request: as_json(request) + b"\n",
    "indented": lambda request: json.dumps(request, indent=2).encode(),
    "prefixed": prefixed,
    "bare": as_protobuf,
}


@pytest.fixture(params=FRAMINGS)
def framed(request):
    return FRAMINGS[request.param]


def patterns(*arguments):
    return counts(ok("patterns", *arguments, "--json").json)


def test_each_is_found_with_no_flags(framed):
    Path("logs").write_bytes(framed(orders(0)))
    outcome = ok("patterns", "logs", "--json")
    assert (counts(outcome.json), "as otlp" in outcome.err) == (of_orders(10), True)
    error = outcome.json["patterns"][1]
    assert (error["key"]["level"], error["last_seen"]) == ("ERROR", "2023-11-15T00:00:05Z")
    Path("logs.gz").write_bytes(gzip.compress(framed(orders(0)) + framed(orders(10))))
    assert patterns("logs.gz", "--format", "otlp", "--where", "n >= 5") == of_orders(15)


def test_a_first_request_that_is_longer_than_the_head(framed):
    long = request(*(record(f"got {n}", n, {"pad": "\r" * 1000}) for n in range(600)))
    Path("logs").write_bytes(framed(long))
    assert patterns("logs") == {"got <*>": 600}


def test_resuming_within_a_request_counts_each_record_once(framed):
    parts = [framed(orders(first)) for first in (0, 10, 20)]
    whole, one = b"".join(parts), len(parts[0])
    for size, count in ((one, 10), (one + 2, 10), (one + 200, 10), (-30, 20), (None, 30)):
        Path("logs").write_bytes(whole[:size])
        ok("ingest", "logs", "--state", "s.sc")
        assert saved_count("s.sc") == count
    assert (patterns("s.sc"), ok("info", "s.sc", "--json").json["rejected"]) == (of_orders(30), 0)


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_json_as_people_save_it(ending):
    for requests in (orders(0, 20), [orders(0), orders(10)]):
        Path("logs.json").write_text(json.dumps(requests, indent=1), "utf-8-sig", newline=ending)
        assert patterns("logs.json", "--on-error", "fail") == of_orders(20)


def test_following():
    rest = prefixed(orders(10))
    Path("logs").write_bytes(prefixed(orders(0)) + rest[:5])
    flags = "--state", "s.sc", "--follow", "--checkpoint-every", "0.1s"
    with running("ingest", "logs", *flags) as process:
        eventually(lambda: saved_count("s.sc") == 10)
        with open("logs", "ab") as file:
            file.write(rest[5:])
        eventually(lambda: saved_count("s.sc") == 20)
        assert stopped(process) == 0
    assert patterns("s.sc") == of_orders(20)


def test_a_pipe():
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": False}
    with running("patterns", "-", "--json", **options) as process:
        out, _ = process.communicate(prefixed(orders(0, 5000)) * 2)
    assert counts(json.loads(out)) == of_orders(10_000)


def test_bad_lines_and_records_are_named():
    mixed = request(record("a"), record("b", timeUnixNano="soon"), record("a"))
    lines = as_json(mixed), as_json(orders(0))[:99], b'{"resourceSpans":[{}]}', as_json(orders(0))
    Path("logs.json").write_bytes(b"\n".join(lines))
    assert patterns("logs.json", "--rejects", "bad") == of_orders(10) | {"a": 2}
    rejects = list(map(json.loads, Path("bad").read_text().splitlines()))
    assert [each["place"] for each in rejects] == [f"logs.json:{line}" for line in (1, 2, 3)]
    assert json.loads(rejects[0]["record"])["timeUnixNano"] == "soon"
    assert "traces or metrics" in rejects[2]["cause"]


def test_damage_is_named_by_its_byte():
    good = prefixed(orders(0))
    Path("cut").write_bytes(good + good[:-9])
    assert f"cut byte {len(good)}: the request is cut short" in ok("patterns", "cut").err
    Path("lost").write_bytes(good + b"\xff" * 9)
    refused(1, f"lost byte {len(good)}: the file is damaged", "patterns", "lost")
    Path("text").write_text("hello\n")
    refused(1, "text is not OTLP", "patterns", "text", "--format", "otlp")
