"""One measurement in a process of its own. `Runner` starts it, in a side's interpreter."""

import importlib
import sys
import warnings
from pathlib import Path

from benchmarks.quick.origin import require_code_from
from benchmarks.quick.trials import Inputs


def main(name, role, root, folder, broker, output):
    warnings.simplefilter("ignore")
    group, _, function = name.partition(".")
    trials = importlib.import_module(f"benchmarks.quick.trials.{group}")
    trial = getattr(trials, function)(Inputs(Path(folder), broker))
    measurement = getattr(trial, role)()
    # Afterwards, so that it sees every module that the trial loaded.
    require_code_from(Path(root))
    Path(output).write_text(str(float(measurement)))


if __name__ == "__main__":
    main(*sys.argv[1:])
