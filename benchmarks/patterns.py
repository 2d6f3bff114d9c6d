"""`patterns` with default settings, against masked Drain3 and logfold."""

import json
import tempfile
from collections import Counter

import numpy as np
import pandas as pd

from benchmarks.datasets import DATA
from benchmarks.grouping import at_best, folded, masked_drain, ours, score_table
from benchmarks.support import command, in_own_process, report

_START = np.datetime64("2024-03-01T00:00:00")


def compare(name, systems, targets):
    best = {"Drain3": at_best(masked_drain, systems), "logfold": at_best(folded, systems)}
    own = score_table(ours, systems)
    for place, score in enumerate(("GA", "FGA")):
        note = ", ".join(f"{peer} {figures[place]:.3f}" for peer, figures in best.items())
        report(f"{name}: {score}", own[:, place].mean(), targets[place], note)
    return own


def bench_accuracy():
    messages, raw = [], []
    for path in sorted(DATA.glob("loghub/*.labels.csv.gz")):
        table, log = pd.read_csv(path), path.with_name(path.name.replace(".labels.csv.gz", ".log"))
        messages.append((table.EventTemplate, list(table.Content)))
        raw.append((table.EventTemplate, log.read_text().splitlines()))
    for name, systems, targets in (
        ("loghub, messages", messages, (">= 0.975", ">= 0.94")),
        ("loghub, raw lines", raw, (">= 0.92", None)),
    ):
        report(f"{name}: worst GA", compare(name, systems, targets)[:, 0].min(), ">= 0.75")
    for path in sorted(DATA.glob("loghub2/*.labels.csv.gz")):
        table = pd.read_csv(path)
        # Proxifier's four "close" templates are one in the labels of loghub/.
        truth = table.EventTemplate.str.replace(r"^<\*> close, .*", "close", regex=True)
        name = f"loghub2, {path.name.partition('.')[0]}"
        compare(name, [(truth, list(table.Content))], (">= 0.85", ">= 0.8"))


def phrases(count, rng):
    words = ["".join(rng.choice(list("ghijklmnopqrstuvwxyz"), 6)) for _ in range(3000)]
    return [" ".join(rng.choice(words, rng.integers(3, 9))) for _ in range(count)]


def listed(messages, seconds, *flags):
    """The command's seconds, peak megabytes and patterns."""
    stamps = np.datetime_as_string(_START + seconds).tolist()
    with tempfile.NamedTemporaryFile("w", suffix=".log") as log:
        for line, (stamp, message) in enumerate(zip(stamps, messages, strict=True)):
            log.write(f"{stamp}Z INFO {message} id={line * 7919:08x}\n")
        log.flush()
        spent, peak, out = in_own_process(command("patterns", log.name, "--json", *flags))
    return spent, peak, json.loads(out.splitlines()[-1])["patterns"]


def phrase_of(pattern):
    return pattern["template"].removeprefix("<*> INFO ").removesuffix(" id=<*>")


def bench_new():
    rng, shares = np.random.default_rng(0), 1 / np.arange(1, 1001)
    kinds = np.array(phrases(1005, rng), object)
    usual = rng.choice(1000, 1_000_000, p=shares / shares.sum())
    chosen = np.insert(usual, rng.integers(999_000, 1_000_000, 25), 1000 + np.arange(25) % 5)
    spent, _, found = listed(kinds[chosen], np.arange(len(chosen)) // 10, "--new", "10m")
    wrong = {(phrase_of(each), each["count"]) for each in found} ^ {(k, 5) for k in kinds[1000:]}
    report(
        "5 new kinds after a million lines: missed or extra", len(wrong), "<= 0", f"{spent:.1f} s"
    )


def bench_month():
    rng, count = np.random.default_rng(0), 5_000_000
    messages = np.array(phrases(1000, rng), object)[rng.integers(1000, size=count)]
    seconds = np.sort(rng.integers(31 * 86_400, size=count))
    spent, peak, found = listed(messages, seconds, "--every", "1h")
    hours = np.datetime_as_string(_START + seconds // 3600 * 3600, timezone="UTC").tolist()
    truth = Counter(zip(messages, hours, strict=True))
    got = {
        (phrase_of(p), h["start"]): h["count"] for p in found for h in p["periods"] if h["exact"]
    }
    note = f"of {len(truth):,}; {spent:.0f} s, {peak:.0f} MB"
    report(
        "a month of 1,000 kinds: hourly counts not exact",
        len(got.items() ^ truth.items()),
        "<= 0",
        note,
    )


def bench_random_text():
    rng, count = np.random.default_rng(0), 1_000_000
    letters = rng.choice(np.frombuffer(b"ghijklmnopqrstuvwxyz", "S1"), (2 * count, 8, 7))
    letters[..., -1] = b" "
    messages = np.char.decode(letters.reshape(2 * count, -1).view("S56").ravel()).tolist()
    usual = np.array(phrases(1000, rng), object)[rng.integers(1000, size=count)]
    seconds = np.arange(2 * count) // 10
    listed(usual[:200_000], seconds[:200_000])  # So that no run is timed while it compiles.
    ordinary = min(listed(usual, seconds[:count])[0] for _ in range(3))
    spent, peak, found = listed(messages[:count], seconds[:count])
    report(
        "a million random lines: seconds / an ordinary million's",
        spent / ordinary,
        "<= 10",
        f"{spent:.1f} against {ordinary:.1f}; {peak:.0f} MB",
    )
    report("lines uncounted", count - sum(each["count"] for each in found), "<= 0")
    report("two million: seconds / one million's", listed(messages, seconds)[0] / spent, "<= 2")
