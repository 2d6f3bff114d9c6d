"""A folder of 64 states against one state of the same events, and durable posts to a full state."""

import json
import os
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.streams import DAY, HOUR, START, stream_of
from benchmarks.support import command, in_own_process, mixture, report, summarise, timed
from streamcore import Summary
from streamcore.coreset import kmeans_cost
from streamcore.runtime.saved import Saved
from streamcore.service.posting import EventsPosting
from streamcore.service.served import ServedSummary
from streamcore.store.statefile import load_state
from streamcore.summary import summary_of

SHARDS, EACH, DAYS, WIDTH, K = 64, 500_000, 2, 16, 16


def events_of(shard, count=EACH):
    times = START + DAYS * DAY * np.sort(np.random.default_rng(shard).random(count))
    return mixture(count, WIDTH, seed=shard), times


def lay_out(folder):
    """The shards, and one state of all their events in order of time."""
    os.mkdir(f"{folder}/shards")
    points, times = zip(*map(events_of, range(SHARDS)), strict=True)
    for shard in range(SHARDS):
        summarise(points[shard], times[shard]).save(f"{folder}/shards/{shard}.sc")
    points, times = np.concatenate(points), np.concatenate(times)
    order = np.argsort(times)
    summarise(points := points[order], times := times[order]).save(f"{folder}/single.sc")
    return points, times


def grow(path):
    summary = Summary.load(path)
    summary.add(mixture(1000, WIDTH, seed=summary.count), times=np.full(1000, START + DAYS * DAY))
    summary.save(path)


def bench_folder():
    with tempfile.TemporaryDirectory() as folder:
        points, times = lay_out(folder)
        shards, single = f"{folder}/shards", f"{folder}/single.sc"
        merge = command("merge", shards, "-o", f"{folder}/merged.sc")
        report("seconds for a whole merge", in_own_process(merge)[0])
        report(
            "seconds for the folder's first answer",
            in_own_process(command("query", shards, "-k", K))[0],
        )
        judge(Summary.load(shards), Summary.load(single), points, times)
        del points, times
        readers, changed = {path: Saved(path) for path in (shards, single)}, iter(range(3, 999, 5))

        def in_a_server(path, **asked):
            return timed(lambda: summary_of(readers[path].load()).kmeans(K, **asked))[0]

        ways = {
            "a server's": in_a_server,
            "a server's, of the last hour": lambda path: in_a_server(path, last="1h"),
            "query's": lambda path: in_own_process(command("query", path, "-k", K))[0],
        }
        for name, fresh in ways.items():
            seconds = []
            for _ in range(8):
                grow(f"{shards}/{next(changed) % SHARDS}.sc")
                grow(single)
                seconds.append([fresh(shards), fresh(single)])
            ours, theirs = np.median(seconds[1:], axis=0)
            note = f"{ours:.3f} s against {theirs:.3f} s"
            report(f"a fresh answer / a single state's: {name}", ours / theirs, "<= 2", note)


def bench_logs():
    """Every shard has all of Loghub's kinds of line in every hour, which is the most that can be asked."""
    files = sorted(Path(os.environ["STREAMCORE_DATA"], "loghub").glob("*.log"))
    lines = np.array([line for f in files for line in f.read_text().splitlines()], object)
    rng, each = np.random.default_rng(0), 20_000

    def add(summary, count, first, last):
        times = START + DAYS * DAY * np.sort(rng.uniform(first, last, count))
        summary.add(rng.choice(lines, count).tolist(), times=times)
        return summary

    with tempfile.TemporaryDirectory() as folder:
        os.mkdir(shards := f"{folder}/shards")
        for shard in range(SHARDS):
            add(Summary(metric="tokens"), each, 0, 1).save(f"{shards}/{shard}.sc")
        add(Summary(metric="tokens"), SHARDS * each, 0, 1).save(single := f"{folder}/single.sc")
        seconds = []
        for shard in range(0, SHARDS, 13):
            add(Summary.load(path := f"{shards}/{shard}.sc"), 100, 0.999, 1).save(path)
            seconds.append(
                [timed(lambda p=p: Summary.load(p).patterns())[0] for p in (shards, single)]
            )
    ours, theirs = np.median(seconds[1:], axis=0)
    report(
        "fresh patterns / a single state's",
        ours / theirs,
        None,
        f"{ours:.2f} s against {theirs:.2f} s",
    )


def judge(folder, single, points, times):
    costs = [kmeans_cost(points[::16], each.kmeans(K).centers) for each in (folder, single)]
    report("the folder's cost / a single state's", costs[0] / costs[1], "<= 1.02")
    hours = ((times - START) // HOUR).astype(int)
    found = [row["count"] for row in folder.counts(every="1h") if row["exact"]]
    report("hours whose total is not exact", np.count_nonzero(found != np.bincount(hours)), "<= 0")
    truth = np.bincount(hours, points[:, 0] > 5)
    for name, summary in (("the folder", folder), ("a single state", single)):
        rows = summary.counts(every="1h", where="c0 > 5")
        lows, highs = np.array([row["interval"] for row in rows]).T
        error = np.median(np.abs([row["count"] for row in rows] / truth - 1))
        note = f"median error {100 * error:.2g}%"
        share = 100 * np.mean((lows <= truth) & (truth <= highs))
        report(f"% of a filter's hourly intervals that hold: {name}", share, ">= 80", note)


def bench_posts():
    """With the timeline at its cap, beside the same events without times, which have none."""
    points, times = stream_of(6_000_000, 60, WIDTH)
    with tempfile.TemporaryDirectory() as folder:
        paths, rng = (f"{folder}/none.sc", f"{folder}/full.sc"), np.random.default_rng(0)
        for path, own in zip(paths, (None, times), strict=True):
            summarise(points, own).save(path)
        sizes = [os.path.getsize(path) / 1e6 for path in paths]
        servers = [ServedSummary(p, lambda p=p: load_state(p), len, len, 10, False) for p in paths]
        os.sync()

        def post(served, number):
            fields = [f"c{axis}" for axis in range(WIDTH)]
            events = [
                dict(zip(fields, row, strict=True)) for row in rng.choice(points, 100).tolist()
            ]
            when = {"time": times[-1] + number / 10} if served.state.now else {}
            body = json.dumps([event | when for event in events]).encode()
            return timed(lambda: served.post(EventsPosting(body, "application/json", None), True))[
                0
            ]

        seconds = np.array([[post(each, number) for each in servers] for number in range(3000)])
        for served in servers:
            served.close()
    for name, (none, full) in (("median", np.median(seconds, 0)), ("mean", seconds.mean(0))):
        note = f"{1e3 * full:.1f} ms at {sizes[1]:.0f} MB against {1e3 * none:.1f} ms at {sizes[0]:.0f} MB"
        report(f"a durable post, a full timeline / none: {name}", full / none, "<= 1.5", note)
    report("the slowest of 3,000 with a full timeline, in seconds", seconds[:, 1].max())
