"""Timing, memory and reporting."""

import re
import subprocess
import sys
import time
import warnings
from dataclasses import replace

import numpy as np

from benchmarks.targets import meets
from streamcore import Summary

SEEDS = range(5)
_missed = []


def run(suite, only):
    """Run a suite's functions, or the one named. A missed target ends the process with a failure."""
    warnings.simplefilter("ignore")
    functions = [
        function
        for name, function in vars(suite).items()
        if name.startswith("bench_") and only in ("", name.removeprefix("bench_"))
    ]
    if not functions:
        sys.exit(f"{suite.__name__} has no bench_{only}")
    _missed.clear()
    for function in functions:
        function()
    if _missed:
        sys.exit("\n".join(f"missed: {miss}" for miss in _missed))


def report(what, figure, target=None, note=""):
    """`target` is such as "<= 1.01"."""
    verdict = ""
    if target:
        sign, bound = target.split()
        met = meets(figure, sign, float(bound))
        verdict = f"{'met' if met else 'MISSED'} ({target})"
        if not met:
            _missed.append(f"{what.strip()}: {figure:.4g} is not {target}")
    print(f"{what:<58} {figure:>10.4g}  {verdict:<17} {note}".rstrip(), flush=True)


def report_seeds(what, figures, target, note=""):
    report(what, np.median(figures), target, f"worst {max(figures):.4g} {note}")


def timed(function):
    begun = time.perf_counter()
    result = function()
    return time.perf_counter() - begun, result


def best_time(function, repeats=3):
    """The least of a few runs. The first also loads or compiles the code."""
    return min(timed(function)[0] for _ in range(repeats))


def in_own_process(code):
    """The seconds, the peak resident megabytes and the output of a Python program."""
    program = f"{code}\nprint(open('/proc/self/status').read())"
    seconds, out = timed(
        lambda: subprocess.check_output([sys.executable, "-W", "ignore", "-c", program], text=True)
    )
    return (
        seconds,
        int(re.search(r"VmHWM:\s*(\d+)", out)[1]) * 1024 / 1e6,
        out.partition("Name:\t")[0],
    )


def command(*arguments):
    """Python code that runs a streamcore command."""
    return (
        f"import sys, contextlib, streamcore.cli.main as cli\nsys.argv[1:] = {list(map(str, arguments))}\n"
        "sys.stderr = sys.stdout\ntry: cli.main()\nexcept SystemExit as end: assert not end.code"
    )


def summarise(points, times=None, leaf_factor=None, batch=65_536, **options):
    summary = Summary(**options)
    if leaf_factor is not None:
        summary._state = replace(
            summary._state, settings=replace(summary._state.settings, leaf_factor=leaf_factor)
        )
    for start in range(0, len(points), batch):
        summary.add(
            points[start : start + batch],
            times=None if times is None else times[start : start + batch],
        )
    return summary


def fit_on(points, weights, k, seed=0, method="kmeans"):
    """Centres from these weighted points alone."""
    summary = Summary(max_k=k, size=len(points) + 1, seed=seed)
    summary.add(points, weights)
    return getattr(summary, method)(k).centers


def mixture(count, width, groups=32, seed=0, dtype=np.float64):
    rng = np.random.default_rng(seed)
    points = rng.standard_normal((count, width), dtype)
    places = np.random.default_rng(0).uniform(-10, 10, (groups, width)).astype(dtype)
    for start in range(0, count, 20_000):
        block = points[start : start + 20_000]
        block += places[rng.integers(groups, size=len(block))]
    return points
