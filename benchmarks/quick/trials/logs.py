"""The patterns of a generated log with 1,000 kinds of line."""

import numpy as np

from benchmarks import grouping
from benchmarks.quick.processes import answer, program_seconds, require_count
from benchmarks.quick.trials import Trial
from benchmarks.streams import log_lines
from benchmarks.support import best_time

LINES = 1_000_000


def accuracy(_):
    """The share of lines whose group is exactly their kind's.

    Some kinds end in a user's name, which has no digit to show that it varies.
    """
    rng = np.random.default_rng(0)
    users = ["".join(rng.choice(list("ghijklmnopqrstuvwxyz"), 5)) for _ in range(50)]
    kinds, lines = [], []
    for kind, line in log_lines(10_000):
        kinds.append(kind)
        lines.append(f"{line} by {rng.choice(users)}" if kind % 3 == 0 else line)
    return Trial(
        ours=lambda: grouping.scores(kinds, grouping.ours(lines))[0],
        peer=lambda: grouping.at_best(grouping.masked_drain, [(kinds, lines)])[0],
    )


def speed(inputs):
    """Seconds for whole processes."""
    path = inputs.file("app.log", _write_log)

    def patterns():
        require_count(sum(each["count"] for each in answer("patterns", path)["patterns"]), LINES)

    peer = f"import logfold; logfold.analyze({path!r}, format='plain')"
    return Trial(lambda: best_time(patterns), lambda: program_seconds(peer))


def _write_log(path):
    with open(path, "w") as log:
        log.writelines(f"{line}\n" for _, line in log_lines(LINES))
