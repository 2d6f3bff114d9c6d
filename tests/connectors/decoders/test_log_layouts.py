"""Logs as they are deployed."""

import json
import struct
from pathlib import Path

import pytest

from streamcore.connectors.file.bytes import content
from tests.support import ROOT, eventually, ok, refused, running, saved_count, stopped

LOGS = ROOT / "tests/data/logs"
AT = "2024-03-13T10:00:00"
CRI, AGENT = f"{AT}.000000001Z stdout", '"-" "curl/8 \\"x\\""'


def listed(path, *flags):
    answer = ok("patterns", path, "--json", *flags).json
    assert answer["rejected"] == 0
    return answer["patterns"]


def saved(text, name="app.log"):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return name


def docker(text, stream="stdout"):
    return json.dumps({"log": text, "stream": stream, "time": f"{AT}Z"}) + "\n"


def clustered(path, *flags):
    return ok("cluster", path, "--json", *flags).json


@pytest.mark.parametrize(
    ("layout", "text", "level", "template"),
    [
        ("cri", f"{CRI} F WARN disk 3 slow", "WARN", "WARN disk <*> slow"),
        ("cri", f'{CRI} P {{"level":"warn","ms\n{CRI} F g":"disk 3 slow"}}', "warn", "disk <*> slow"),
        ("cri", f"{CRI} F W0101 01:01:01.000000   1 a.go:1] disk 3 slow", "WARNING", "disk <*> slow"),
        ("docker", docker("disk 3 s") + docker("low\n"), None, "disk <*> slow"),
        ("docker", docker('{"level":40,"msg":"disk 3 slow"}\n'), "WARNING", "disk <*> slow"),
        ("journald", '{"__REALTIME_TIMESTAMP":"1710324000000000","PRIORITY":"3","MESSAGE":"slow"}', "ERROR", "slow"),
        ("journald", "__CURSOR=s=1\n__REALTIME_TIMESTAMP=1710324000000000\nPRIORITY=4\nMESSAGE=slow\n", "WARNING", "slow"),
        ("json", f'{{"@timestamp":"{AT}Z","log":{{"level":"warn"}},"message":"slow"}}', "warn", "slow"),
        ("json", '{"ts":1710324000.0,"level":"error","msg":"slow"}', "error", "slow"),
        ("klog", "E0313 10:00:00.000000       1 a.go:48] slow", "ERROR", "slow"),
        ("syslog", "Mar 13 10:00:00 web-1 sshd[7]: disk 3 slow", None, "disk <*> slow"),
        ("syslog", "2024-03-13T11:00:00.000+01:00 web kernel: slow", None, "slow"),
        ("syslog", f'<36>1 {AT}Z web app 7 - [id a="b\\]"] slow', "WARNING", "slow"),
        ("access", f'::1 - al [13/Mar/2024:11:00:00 +0100] "GET /a HTTP/1.1" 502 7 {AGENT}', None, "GET /a 502"),
        ("plain", "2024-03-13 10:00:00,000 [main] ERROR slow", "ERROR", "<*> [main] ERROR slow"),
        ("plain", "2024/03/13 10:00:00 [error] 7#7: slow", "error", "<*> [error] <*>: slow"),
        ("plain", f"{AT}Z INFO worker: slow", "INFO", "<*> INFO worker: slow"),
        ("logfmt", f'time="{AT}Z" level=warn msg=slow', "warn", 'time="<*>" level=warn msg=slow'),
    ],
)  # fmt: skip
@pytest.mark.parametrize("name", ["app.log", "messages"])
def test_each_layout_is_found_and_named(layout, text, level, template, name):
    outcome = ok("patterns", saved(3 * (text + "\n"), name), "--json")
    (found,) = outcome.json["patterns"]
    assert (found["template"], found["count"], found["key"].get("level")) == (template, 3, level)
    assert found["first_seen"].endswith("-03-13T10:00:00Z")
    assert f"in the layout {layout}\n" in outcome.err
    assert clustered(name, "--layout", layout)["events"] == 3


def test_a_script_without_spaces():
    assert [each["count"] for each in listed(LOGS / "chinese.log")] == [3, 3, 3]
    assert clustered(LOGS / "chinese.log")["k"] == 3


@pytest.mark.parametrize("zone", [" CEST", "+02", " +02", " +0200", "+02:00", " SAST"])
def test_a_zone_after_the_time(zone):
    path = saved((LOGS / "postgres-cest.log").read_text().replace(" CEST", zone))
    for found in (*listed(path), *clustered(path, "--time", "time")["clusters"]):
        assert found["first_seen"] == "2024-07-13T10:00:00.123000Z"


def test_klog_is_not_dated_by_its_text():
    answer = clustered(LOGS / "klog.log", "--time", "time")
    assert (answer["events"], {c["last_seen"][5:10] for c in answer["clusters"]}) == (4, {"03-13"})


def test_a_no_break_space_in_the_time():
    assert clustered(LOGS / "nbsp.log", "--time", "time")["events"] == 6
    assert clustered(LOGS / "nbsp.log", "--multiline")["events"] == 6


def test_messages_that_journald_wrote_as_bytes():
    expected = {"unit started", "disk failing", "backup finished without trouble"}
    assert {each["template"] for each in listed(LOGS / "journal.json")} == expected
    clusters = clustered(LOGS / "journal.json", "--text", "MESSAGE")["clusters"]
    assert {each["template"] for each in clusters} == expected
    entry = b"__CURSOR=1\n__REALTIME_TIMESTAMP=1710324000000000\nMESSAGE\n%sa\n\nb=\n\n"
    (found,) = listed(saved(2 * (entry % struct.pack("<Q", 5)), "journal.export"))
    assert (found["example"], found["count"]) == ("a\n\nb=", 2)


@pytest.mark.parametrize("name", ["cri-trace.log", "docker-trace.log"])
def test_a_trace_in_a_container(name):
    assert clustered(LOGS / name, "--multiline")["events"] == 2
    assert [each["example"].count("\n") for each in listed(LOGS / name, "--multiline")] == [3, 0]


@pytest.mark.parametrize("hole", [5000, 300_000, 40_000_000])
def test_the_hole_that_copytruncate_leaves(hole):
    path = saved(bytes(hole) + b"2024-03-13 10:00:00 INFO worker 0 ready\n" * 4)
    for (found,) in (listed(path), clustered(path)["clusters"]):
        assert (found["template"], found["count"]) == ("<*> INFO worker <*> ready", 4)


def test_an_outage_in_an_access_log_stands_apart():
    line = '10.0.0.1 - - [13/Mar/2024:10:%02d:00 +0000] "GET /a/%d HTTP/1.1" %d 7 "-" "%s"\n'
    rows = ((n // 10, n, 502 if n >= 500 and n % 10 < 3 else 200, "ab"[n % 2]) for n in range(600))
    path = saved("".join(line % row for row in rows))
    assert [(p["key"], p["count"]) for p in listed(path, "--new", "10m")] == [
        ({"status": "502"}, 30)
    ]
    changes = clustered(path, "--layout", "auto", "--last", "10m", "--changes")["changes"]
    assert ("appeared", 30) in [(change["change"], round(change["after"])) for change in changes]


def test_levels_and_statuses_are_no_wildcards():
    rows = [{"msg": "done", "level": level, "status": status, "pod": "a"}
            for level in ("info", "error") for status in (200, 500)]  # fmt: skip
    path = saved("".join(json.dumps(row) + "\n" for row in rows))
    assert len({each["id"] for each in listed(path)}) == 4
    assert [p["key"]["pod"] for p in listed(path, "--by", "pod", "--where", "status >= 500")] == ["a"] * 2  # fmt: skip
    assert len(listed(path, "--layout", "none", "--text", "msg", "--by", "level")) == 2


@pytest.mark.parametrize("size", [70, 150, 1000])
def test_entries_are_whole_wherever_the_blocks_end(size, monkeypatch):
    monkeypatch.setattr(content, "CHUNK_BYTES", size)
    error = CRI.replace("stdout", "stderr")
    parts = f"{CRI} P one lo\n{error} P an\n{CRI} P ng li\n{error} F other\n{CRI} F ne\n"
    found = listed(saved(20 * parts))
    assert [(p["example"], p["count"]) for p in found] == [("one long line", 20), ("another", 20)]
    (found,) = listed(saved(20 * f"{AT}Z ERROR failed\nValueError: no\n  here\n"))
    assert (found["example"].count("\n"), found["count"]) == (2, 20)


def test_a_resumed_state_keeps_its_parsing():
    line = "I0313 10:00:00.000000       1 a.go:48] ready\n"
    for state, flags in (("plain.sc", []), ("klog.sc", ["--layout", "auto"])):
        ok("ingest", saved(line), "--state", state, *flags)
        saved(2 * line)
        ok("ingest", "--state", state)
    assert [(p["template"], p["count"]) for p in listed("klog.sc")] == [("ready", 2)]
    assert [(p["template"], p["count"]) for p in listed("plain.sc")] == [("<*>] ready", 2)]
    refused(2, "built without --layout", "ingest", "--state", "plain.sc", "--layout", "auto")


def test_only_a_line_that_is_not_text_is_rejected():
    good = b'{"time":"2024-03-13T10:00:00Z","msg":"fine"}\n'
    path = saved(4 * good + b'{"time":"2024-03\n' + 3 * good + b"caf\xe9\n" + b'{"msg":"when"}\n')
    outcome = ok("patterns", path, "--json", "--rejects", "bad.jsonl")
    places = [json.loads(line)["place"] for line in Path("bad.jsonl").read_text().splitlines()]
    assert (outcome.json["events"], places) == (9, ["app.log:9"])
    assert "2 lines have no time" in outcome.err
    assert "do not fit" in ok("patterns", saved(f"{AT} ready\n", "b.log"), "--layout", "access").err
    refused(2, "--layout must be", "patterns", path, "--layout", "nginx")
    refused(2, "not both", "patterns", path, "--layout", "klog", "--pattern", "(?P<a>.*)")


def test_a_table_with_a_message_and_a_time():
    path = saved(f"ts,host,message\n{AT},a,disk 1 slow\n{AT},b,disk 2 slow\n", "e.csv")
    assert [(p["count"], p["first_seen"]) for p in listed(path)] == [(2, f"{AT}Z")]


@pytest.mark.slow
def test_a_topic(topic):
    topic.create(1).send([{"ts": 1710324000 + n, "level": "warn", "msg": f"disk {n} slow"} for n in range(9)])  # fmt: skip
    (found,) = listed(topic.url)
    assert (found["template"], found["count"], found["key"]["level"]) == (
        "disk <*> slow",
        9,
        "warn",
    )


def test_a_new_error_under_an_old_message_is_new():
    def record(second, error):
        return json.dumps(
            {"ts": 1710324000 + second, "msg": "the request could not be served", "error": error}
        )

    errors = [f"{a} {b}" for a in ("bad", "stale", "odd") for b in ("token", "cookie", "header")]
    rows = [record(n, errors[n % 9]) for n in range(900)]
    rows += [record(4000, error) for error in (None, "deadlock detected", {"message": "disk full"})]
    found = listed(saved("\n".join(rows)), "--new", "10m")
    assert sorted(each["template"].partition("served")[2] for each in found) == [
        "", ' error="deadlock detected"', ' error="disk full"',
    ]  # fmt: skip


@pytest.mark.parametrize(
    "line",
    [
        'level=warn msg="disk is slow" service={} ts=2024-03-13T10:00:00Z',
        "2024-03-13 10:00:00 WARN disk is slow service={}",
        f'{CRI} F level=warn service="{{}}" msg="disk is slow"',
    ],
)
def test_the_pairs_in_a_line_are_fields(line):
    path = saved("".join(f"{line.format(name)}\n" for name in ("cart", "cart", "pay")))
    found = listed(path, "--by", "service")
    assert [(p["key"]["service"], p["key"]["level"].lower(), p["count"]) for p in found] == [
        ("cart", "warn", 2),
        ("pay", "warn", 1),
    ]
    assert found[0]["first_seen"].startswith(AT)


@pytest.mark.parametrize("size", [70, 10_000])
def test_mysqls_slow_queries(size, monkeypatch):
    monkeypatch.setattr(content, "CHUNK_BYTES", size)
    text = (LOGS / "mysql_slow.log").read_text()
    banner = "/usr/sbin/mysqld, Version: 8.0.36 (MySQL). started with:\nTime Id Command Argument\n"
    found = listed(saved(text.replace("\n", " \r\n") + banner))
    assert [(p["template"].split()[0], p["count"]) for p in found[:2]] == [
        ("select", 6),
        ("update", 3),
    ]
    assert (len(found), found[0]["last_seen"]) == (3, "2024-03-05T10:00:08Z")
    assert sum(p["count"] for p in listed(saved(text), "--where", "query_time > 2.55")) == 3


@pytest.mark.parametrize(
    ("line", "level", "program"),
    [
        ("<11>Oct 11 22:14:15 MAILSRV sshd[1]: it failed", "ERROR", ["sshd"]),
        ("<11>Oct 11 22:14:15 MAILSRV it failed", "ERROR", []),
        ("Oct 11 22:14:15 MAILSRV sshd[1]: it failed", None, ["sshd"]),
    ],
)
def test_any_host_of_syslog_is_read_and_kept(line, level, program):
    (found,) = listed(saved(f"{line}\n"), "--examples", 1)
    assert (found["template"], found["key"]["level"]) == ("it failed", level)
    assert (
        found["examples"][0]["host"]
        == found["origins"]["host"]["top_values"][0]["value"]
        == "MAILSRV"
    )
    assert [
        v["value"] for v in found["origins"].get("program", {}).get("top_values", [])
    ] == program
    assert listed("app.log", "--keep", "")[0]["origins"] == {}


def test_a_line_with_no_tag_among_syslogs_and_a_level_that_is_no_host():
    lines = ["Oct 11 22:14:15 gate cron[1]: ran it"] * 3 + [
        "Oct 11 22:14:16 gate last message repeated"
    ]
    assert listed(saved("\n".join(lines)))[1]["template"] == "last message repeated"
    assert listed(saved("Oct 11 22:14:15 ERROR cron: ran it\n"))[0]["key"] == {"level": "ERROR"}


@pytest.mark.parametrize(
    "line",
    [
        f'{{"time":"{AT}Z","level":"ERROR","msg":"disk 3 slow"}}',
        f"<11>1 {AT}Z web app 7 - - disk 3 slow",
    ],
)
def test_a_followed_log_that_begins_with_a_banner_gets_its_layout(line):
    saved("Shop server 2.1\n=============\nStarting up\n")
    follow = "--follow", "--checkpoint-every", "0.05s", "--layout", "auto"
    with running("ingest", "app.log", "--state", "s.sc", *follow) as process:
        eventually(lambda: saved_count("s.sc") == 3)
        with open("app.log", "a") as log:
            log.write(f"{line}\n" * 20)
        eventually(lambda: saved_count("s.sc") == 23)
        assert stopped(process) == 0
    found = listed("s.sc")[0]
    assert (found["template"], found["key"]["level"], found["first_seen"]) == (
        "disk <*> slow",
        "ERROR",
        f"{AT}Z",
    )
