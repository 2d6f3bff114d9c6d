"""`doomed_ingest.py SECONDS STATE ARGUMENT...`: an ingest that gets SIGKILL so long after it saves new events.

It times its own death, since a fast ingest can finish before another process sees its progress.
"""

import os
import signal
import sys
import threading

from streamcore import Summary
from streamcore.cli.main import main

seconds, state, *arguments = sys.argv[1:]
before = Summary.load(state).count if os.path.exists(state) else 0
replace = os.replace


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def replace_and_doom(draft, target):
    replace(draft, target)
    if os.path.basename(target) == state and Summary.load(state).count > before:
        os.replace = replace
        if not float(seconds):
            die()
        threading.Timer(float(seconds), die).start()


os.replace = replace_and_doom
sys.argv[1:] = ["ingest", *arguments, "--state", state, "--checkpoint-every", "0.01s"]
main()
