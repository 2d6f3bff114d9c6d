"""Topics whose messages are OTLP's requests."""

import json
from pathlib import Path

from tests.otlp_support import as_json, as_protobuf, counts, of_orders, orders, record, request
from tests.support import ok


def test_a_message_gives_many_records_each_once(topic):
    flags = topic.cluster.flags
    cut = as_protobuf(orders(90))[:-9]
    topic.create().send([as_protobuf(orders(0)), None, cut, as_json(orders(10))])
    err = ok("ingest", topic.url, "--state", "s.sc", "--by", "_offset", *flags).err
    assert "offset 1: the message is a tombstone" in err
    assert "offset 2: the request is not OTLP's Protobuf" in err
    topic.send([as_protobuf(orders(20, 5))])
    for _ in range(2):
        ok("ingest", "--state", "s.sc")
    for offset, count in ((0, 10), (3, 10), (4, 5)):
        found = ok("patterns", "s.sc", "--where", f"_offset == {offset}", "--json").json
        assert counts(found) == of_orders(count)
    info = ok("info", "s.sc", "--json").json
    assert (info["events"], info["rejected"]) == (25, 2)


def test_a_recording_is_read_as_its_topic_is(topic):
    flags = topic.cluster.flags
    bad = request(record("payment 0 failed", timeUnixNano="soon"))
    topic.create().send([as_protobuf(orders(0)), b"junk", as_json(bad), b"", as_json(orders(10))])
    assert "recorded 5 messages" in ok("record", topic.url, "-o", "r.log", *flags).err
    for source in ((topic.url, *flags), ("r.log",)):
        named = ok("patterns", *source, "--format", "otlp", "--rejects", "bad", "--json").json
        assert counts(named) == of_orders(20)
        rejects = list(map(json.loads, Path("bad").read_text().splitlines()))
        assert (rejects[0]["record"], "soon" in rejects[1]["record"]) == ("junk", True)
        assert counts(ok("patterns", *source, "--json").json).items() >= of_orders(20).items()
    assert [each["place"] for each in rejects] == ["r.log:3", "r.log:4"]
