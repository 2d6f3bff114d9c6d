"""Whole processes in this side's interpreter, as a user would start them."""

import json
import subprocess
import sys

from benchmarks.support import best_time

STREAMCORE = [sys.executable, "-m", "streamcore"]


def streamcore(*arguments):
    """What a command prints. Its errors go to our own stderr."""
    return subprocess.check_output([*STREAMCORE, *map(str, arguments)], text=True)


def answer(*arguments):
    return json.loads(streamcore(*arguments, "--json"))


def program_seconds(code, repeats=2):
    return best_time(lambda: subprocess.run([sys.executable, "-c", code], check=True), repeats)


def require_count(found, expected):
    """Leaving events out would otherwise pass for speed."""
    if found != expected:
        raise RuntimeError(f"there are {found:,} events where there should be {expected:,}")
