"""Seconds to ingest or score a topic on a real broker, against a bare loop on the same client.

Both are whole processes.
"""

import uuid

from benchmarks import topics
from benchmarks.bare_loops import PARTITIONS
from benchmarks.quick.processes import answer, program_seconds, require_count, streamcore
from benchmarks.quick.trials import Trial
from benchmarks.support import timed

BACKLOG, REPEATS = 1_500_000, 2
#: Enough for a first run to compile the kernels of a stream that is sampled.
WARM_UP = 400_000


def confluent(inputs):
    return _ingest(inputs.broker, "confluent", BACKLOG)


def python(inputs):
    return _ingest(inputs.broker, "python", 200_000)


def scoring(inputs):
    address, count = inputs.broker, 500_000
    source = _filled_topic(address)

    def score(count):
        target = _new_topic(address)
        flags = "-o", f"kafka://{address}/{target}", "--resume", target, *_stop_after(count)
        seconds, _ = timed(lambda: streamcore("assign", "model.json", source, *flags))
        require_count(topics.committed_count(address, target), count)
        return seconds

    def ours():
        topics.save_model("model.json")
        score(10_000)
        return min(score(count) for _ in range(REPEATS))

    def peer():
        call = f"copy({address!r}, {_new_topic(address)!r}, {count})"
        return program_seconds(f"from benchmarks.bare_loops import copy; {call}", REPEATS)

    return Trial(ours, peer)


def _ingest(address, client, count):
    source = _filled_topic(address)

    def ingest(client, count):
        state = f"{uuid.uuid4().hex}.sc"
        flags = "--state", state, "--kafka-client", client, *_stop_after(count)
        seconds, _ = timed(lambda: streamcore("ingest", source, *flags))
        require_count(answer("info", state)["events"], count)
        return seconds

    def ours():
        ingest("confluent", WARM_UP)
        return min(ingest(client, count) for _ in range(REPEATS))

    loop = f"from benchmarks.bare_loops import drain_rate; drain_rate({address!r}, {client!r}, {count})"
    return Trial(ours, lambda: program_seconds(loop, REPEATS))


def _filled_topic(address):
    """Its URL. The first process to need it fills it."""
    if not topics.exists(address, "events"):
        topics.fill(address, BACKLOG)
    return f"kafka://{address}/events"


def _new_topic(address):
    topics.create(address, name := uuid.uuid4().hex)
    return name


def _stop_after(count):
    return "--stop", count // PARTITIONS
