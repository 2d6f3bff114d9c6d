"""Log clustering against Drain3 and logfold."""

import itertools
import os
import tempfile

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

from benchmarks.datasets import DATA
from benchmarks.grouping import drain
from benchmarks.streams import log_lines
from benchmarks.support import command, in_own_process, report, summarise, timed


def bench_accuracy():
    systems = []
    for path in sorted(DATA.glob("loghub/*.labels.csv.gz")):
        table, raw = pd.read_csv(path), path.with_name(path.name.replace(".labels.csv.gz", ".log"))
        systems.append(
            (
                table.EventTemplate,
                {"Content": list(table.Content), "raw lines": raw.read_text().splitlines()},
            )
        )
    for form in ("Content", "raw lines"):
        default, told = [], []
        for (truth, forms), seed in itertools.product(systems, range(5)):
            lines, k = forms[form], truth.nunique()
            for scores, result in (
                (default, summarise(lines, metric="tokens", seed=seed).kmedoids("auto")),
                (told, summarise(lines, metric="tokens", seed=seed, max_k=max(k, 32)).kmedoids(k)),
            ):
                scores.append(adjusted_rand_score(truth, result.predict(lines)))
        peer = max(
            np.mean(
                [
                    adjusted_rand_score(truth, drain(forms[form], *setting))
                    for truth, forms in systems
                ]
            )
            for setting in itertools.product((0.4, 0.5, 0.7, 0.8, 0.9), (False, True))
        )
        for name, ours in (("by default", default), ("told the true k", told)):
            report(
                f"loghub, {form}, {name}: mean adjusted Rand index",
                np.mean(ours),
                f">= {peer:.4f}",
                f"worst system {min(ours):.3f}; the target is Drain3's best setting",
            )


def bench_speed():
    count = 10_000_000
    with tempfile.NamedTemporaryFile("w+", suffix=".log") as log:
        log.writelines(f"{line}\n" for _, line in log_lines(count))
        log.seek(0)
        os.fsync(log.fileno())  # Or the system would write it out while the first runs are timed.
        lines = list(itertools.islice(log, 100_000))
        peer = len(lines) / min(
            timed(lambda m=masked: drain(lines, masked=m))[0] for masked in (False, True)
        )
        programs = {name: command(name, log.name) for name in ("cluster", "patterns")}
        programs["logfold"] = f"import logfold; logfold.analyze({log.name!r}, format='plain')"
        # In turns, so that a slow spell of the machine falls on all.
        runs = [[in_own_process(each)[:2] for each in programs.values()] for _ in range(5)]
    *ours, (rival, its_peak) = np.median(runs, axis=0)
    report(
        "10 million lines: cluster's lines a second / Drain3's",
        count / ours[0][0] / peer,
        ">= 2",
        f"against {peer:,.0f}",
    )
    for name, (seconds, peak) in zip(programs, ours, strict=False):
        note = f"{seconds:.2f} s against {rival:.2f}"
        report(f"{name}: lines a second / logfold's", rival / seconds, ">= 1.2", note)
        report(f"{name}: peak MB", peak, "< 500", f"logfold {its_peak:.0f}")
