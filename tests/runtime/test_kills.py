"""`kill -9` at random moments, under rotation and under posts. `make soak` runs many more."""

import itertools
import random
import re
import shutil
import signal
import subprocess
import threading
import time
from pathlib import Path

import httpx
import pytest

from streamcore.store.layout import FIRST_SAVE, last_save
from tests.doomed import KILLS, doomed
from tests.support import eventually, ok, saved_count, skip_without, taken

#: Large enough that no event is sampled away, so that each can be looked for.
EXACT = ["--size", 1000 * KILLS, "--features", "x"]
#: So many events are there before any post, so that a post is a small change.
EARLIER = 20_000
MODES = ["create", "create\ncompress", "copytruncate", "copytruncate\ncompress"]


@pytest.mark.slow
def test_kill_9_while_logs_rotate():
    logrotate = shutil.which("logrotate") or shutil.which("logrotate", path="/usr/sbin")
    skip_without(logrotate, "logrotate")
    rng, numbers = random.Random(0), itertools.count()
    Path("logs").mkdir(0o755)
    for log, mode in enumerate(MODES):
        Path(f"logs/{log}.jsonl").touch()
        Path(f"{log}.conf").write_text(
            f"{Path.cwd()}/logs/{log}.jsonl {{\nrotate {10 * KILLS}\n{mode}\n}}\n"
        )

    def write_or_rotate():
        log = rng.randrange(len(MODES))
        with open(f"logs/{log}.jsonl", "a") as file:
            for number in itertools.islice(numbers, rng.choice([1, 5, 100])):
                file.write(f'{{"x": {number}, "note": "{"." * 50}"}}\n')
        if rng.random() < 0.15:
            subprocess.run([logrotate, "-f", "-s", "rotate.state", f"{log}.conf"], check=True)

    command = ["ingest", "logs", *EXACT, "--state", "s.sc"]
    for _ in range(KILLS):
        write_or_rotate()
        before = saved_count("s.sc")
        with doomed(*command, "--follow", "--checkpoint-every", "0.01s") as process:
            write_or_rotate()
            eventually(lambda before=before: saved_count("s.sc") > before)
            for _ in range(rng.randrange(12)):
                write_or_rotate()
                time.sleep(rng.uniform(0, 0.05))
        assert process.exitcode == -signal.SIGKILL, Path("stderr.txt").read_text()
    ok(*command)
    total = next(numbers)
    assert taken() == list(range(total))
    print(f"{KILLS} kills, over {total:,} events in {len(list(Path('logs').iterdir()))} files")


@pytest.mark.slow
def test_kill_9_while_events_are_posted():
    rng, keys, answered, unanswered = random.Random(0), itertools.count(), set(), set()

    def events(key):
        return range(5 * key, 5 * key + 5)

    def post(client, key):
        unanswered.add(key)
        body = [{"x": number} for number in events(key)]
        reply = client.post("/v1/events", json=body, headers={"Idempotency-Key": str(key)})
        unanswered.remove(key)
        answered.add((key, reply.status_code))

    def post_until_it_dies(client):
        try:
            while True:
                post(client, next(keys))
        except httpx.TransportError:
            return

    def address():
        return re.search(r"http://\S+/", Path("stderr.txt").read_text())

    def back_up():
        """A copy that is taken while posts come has all that were answered before it."""
        least = len(answered)
        shutil.copy("s.sc", "copy.sc")
        assert saved_count("copy.sc") >= EARLIER + 5 * least

    def tear():
        """As a power cut might leave a save that was not yet answered."""
        data = Path("s.sc").read_bytes()
        with open("s.sc", "rb") as file:
            last = last_save(file, "s.sc")
        begun = data[last.start : rng.randrange(last.start, last.end)]
        Path("s.sc").write_bytes(data + rng.choice([b"", begun, bytes(len(begun))]))
        return last.start > FIRST_SAVE

    Path("earlier.csv").write_text("x\n" + "".join(f"{n}\n" for n in range(-EARLIER, 0)))
    ok("ingest", "earlier.csv", "--state", "s.sc", *EXACT)
    retries = additions = 0
    for life in range(KILLS + 1):
        with (
            doomed("serve", "--state", "s.sc", "--port", 0, *EXACT) as process,
            httpx.Client(base_url=eventually(address)[0], timeout=120, trust_env=False) as client,
        ):
            retries += len(unanswered)
            for key in [*unanswered, next(keys)]:
                post(client, key)
            if life == KILLS:
                break
            posters = [threading.Thread(target=post_until_it_dies, args=[client]) for _ in "abc"]
            for poster in posters:
                poster.start()
            time.sleep(rng.uniform(0, 0.1))
            back_up()
            process.kill()
            for poster in posters:
                poster.join()
        additions += tear()
    assert answered == {(key, 200) for key in range(next(keys))}
    assert taken() == list(range(-EARLIER, 5 * len(answered)))
    assert additions
    print(
        f"{KILLS} kills, over {len(answered):,} posts, of which {retries} were sent again; {additions} left a file that had been added to"
    )
