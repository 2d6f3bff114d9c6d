"""python -m benchmarks --data FOLDER [SUITE[.function] ...]"""

import argparse
import os
import subprocess
import sys
import time

from benchmarks.machine import give_peers_the_widest_blas

SUITES = [
    "quality",
    "no_flags",
    "choosing_k",
    "uniform",
    "ingest",
    "medoids",
    "logs",
    "patterns",
    "online",
    "timeline",
    "quantiles",
    "changes",
    "incidents",
    "causes",
    "anomalies",
    "scoring",
    "commands",
    "adapters",
    "kafka",
    "lakes",
    "shards",
    "spark",
    "large",
    "many_centres",
]
_RUN = "import importlib, sys, benchmarks.support as s; s.run(importlib.import_module('benchmarks.' + sys.argv[1]), sys.argv[2])"

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--data", required=True, help="the folder of reference data")
parser.add_argument("suites", nargs="*", default=SUITES, help=" ".join(SUITES))
arguments = parser.parse_args()
if not os.path.isdir(arguments.data):
    parser.error(f"{arguments.data} is not a folder. docs/benchmarks.md lists the data")
os.environ["STREAMCORE_DATA"] = os.path.abspath(arguments.data)
give_peers_the_widest_blas()
failed = []
for suite in arguments.suites:
    print(f"\n== {suite}", flush=True)
    begun = time.monotonic()
    # A process each, so that no suite inherits another's memory or threads.
    if subprocess.run([sys.executable, "-c", _RUN, *suite.partition(".")[::2]]).returncode:
        failed.append(suite)
    print(f"({time.monotonic() - begun:.0f} s)", flush=True)
if failed:
    sys.exit(f"\nThese suites missed a target or did not finish: {' '.join(failed)}")
