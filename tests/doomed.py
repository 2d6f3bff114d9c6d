"""Commands that are to be killed. They are forked from a warm process, so that each starts at once."""

import multiprocessing
import os
import signal
import sys
import threading
from contextlib import contextmanager

import numpy as np

from streamcore import Summary
from streamcore.cli.main import run_commands
from tests.support import content, ok, saved_count

KILLS = int(os.environ.get("STREAMCORE_KILLS", "3"))
_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    [__name__, "streamcore.cli.ingest", "streamcore.cli.assign", "streamcore.service.app"]
)


@contextmanager
def doomed(*arguments, after_saving=None):
    """The command's process, which gets SIGKILL at the end. It writes its messages to `stderr.txt`.

    It may also kill itself so many seconds `after_saving` new events to `s.sc`, since a fast ingest
    can finish before another process sees its progress.
    """
    with open("stderr.txt", "w"):
        process = _FORKS.Process(target=_run, args=(list(map(str, arguments)), after_saving))
    process.start()
    try:
        yield process
    finally:
        process.kill()
        process.join()


def kill_repeatedly(arguments, unbroken):
    """Kill an ingest at random moments. Each time that it gets to the end, it must match `unbroken`."""
    rng, kills, expected = np.random.default_rng(0), 0, content(unbroken)
    command = ["ingest", *arguments, "--state", "s.sc", "--checkpoint-every", "0.01s"]
    while kills < KILLS:
        with doomed(*command, after_saving=rng.uniform(0, 0.05) if kills else 0) as process:
            process.join(300)
        if process.exitcode == -signal.SIGKILL:
            assert kills or 0 < saved_count("s.sc") < unbroken.count
            kills += 1
        else:
            assert (process.exitcode, content(Summary.load("s.sc"))) == (0, expected)
            os.remove("s.sc")
    ok("ingest", "--state", "s.sc")
    assert content(Summary.load("s.sc")) == expected
    print(f"{kills} kills, over {unbroken.count:,} events")


def _run(arguments, after_saving):
    os.dup2(os.open("stderr.txt", os.O_WRONLY), 2)
    if after_saving is not None:
        _die_after_saving(after_saving)
    sys.argv[1:] = arguments
    run_commands()


def _die_after_saving(seconds):
    before = Summary.load("s.sc").count if os.path.exists("s.sc") else 0
    sync = os.fsync

    def die():
        os.kill(os.getpid(), signal.SIGKILL)

    def sync_and_doom(file):
        sync(file)
        if os.path.exists("s.sc") and Summary.load("s.sc").count > before:
            os.fsync = sync
            if not seconds:
                die()
            threading.Timer(seconds, die).start()

    os.fsync = sync_and_doom
