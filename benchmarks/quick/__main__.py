"""python -m benchmarks.quick [--against COMMIT] [--json FILE] [GROUP[.figure] ...]"""

import argparse
import signal
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

from benchmarks import machine
from benchmarks.quick import report, sides
from benchmarks.quick.figures import select
from benchmarks.quick.results import all_passed
from benchmarks.quick.runner import Runner


def main(arguments=None):
    """The exit code: 0 if every figure passed, and 1 if any did not."""
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--against", help="a commit to measure alternately with this checkout")
    parser.add_argument("--json", type=Path, default=sides.ROOT / "bench-quick.json")
    parser.add_argument("names", nargs="*", help="figures, or groups of them; by default all")
    options = parser.parse_args(arguments)
    # A run that ends early must not leave an earlier run's verdicts to be read as its own.
    if options.json.is_file():
        options.json.unlink()
    try:
        figures = select(options.names)
        against = sides.commit_of(options.against) if options.against else None
        commit = sides.commit_of("HEAD")
    except ValueError as error:
        parser.error(str(error))
    run = {
        "commit": commit,
        "uncommitted_changes": sides.has_uncommitted_changes(),
        "against": against,
        "started": datetime.now(UTC).isoformat(timespec="seconds"),
        "machine": machine.description(),
    }
    begun = time.monotonic()
    results = measure(figures, against)
    run["seconds"] = round(time.monotonic() - begun)
    report.write_json(options.json, results, run)
    print(f"\n{report.conclusion(results)}\nIt took {run['seconds']} s, and wrote {options.json}")
    return 0 if all_passed(results) else 1


def measure(figures, against):
    results = []
    with Runner() as runner:
        if against:
            runner.compare_with(against)
        print(report.heading(against), flush=True)
        for figure in figures:
            results.append(runner.measure(figure))
            print(report.row(results[-1], against), flush=True)
    return results


if __name__ == "__main__":
    # Ending by an exception stops the broker and removes the temporary files.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    machine.give_peers_the_widest_blas()
    sys.exit(main())
