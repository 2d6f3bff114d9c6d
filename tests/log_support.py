"""Logs and answers that the tests of patterns share."""

from collections import Counter
from pathlib import Path

import numpy as np

from tests.support import ok, summary_of


def words(count, seed=0):
    letters = np.random.default_rng(seed).choice(list("hjklmpqrstvwxz"), (count, 9))
    return ["".join(each) for each in letters]


def logs(lines, times=None, **options):
    return summary_of(list(lines), times=times, metric="tokens", **options)


def counted(found):
    """By template."""
    counts = Counter()
    for each in found:
        counts[each["template"]] += each["count"]
    return counts


def listed(lines, *flags, name="app.log"):
    """What `patterns` finds in a file of these lines."""
    Path(name).write_text("".join(f"{line}\n" for line in lines))
    return ok("patterns", name, "--json", *flags).json["patterns"]


def top(values):
    return {each["value"]: each["count"] for each in values["top_values"]}
