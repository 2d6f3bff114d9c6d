"""The real data that comes with the repository."""

from pathlib import Path

import numpy as np
import pyarrow.csv

FLIGHTS = Path(__file__).resolve().parents[1] / "examples/data/flights.csv.gz"


def flights():
    """Four standardised columns, of the flights that have them all."""
    table = pyarrow.csv.read_csv(FLIGHTS).select(["dep_delay", "arr_delay", "air_time", "distance"])
    points = np.column_stack(table.drop_null().columns).astype(float)
    return (points - points.mean(axis=0)) / points.std(axis=0)
