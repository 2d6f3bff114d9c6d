"""The reference sets. docs/benchmarks.md says where each is from."""

import gzip
import os
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

DATA = Path(os.environ["STREAMCORE_DATA"])
FASHION = Path("/usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz")
FLIGHT_FEATURES = ["dep_delay", "arr_delay", "air_time", "distance", "hour"]
K = {"birch1": 100, "birch2": 100, "birch3": 100, "kdd": 25, "flights": 25, "fashion": 25}
if not FASHION.exists():
    print("leaving out Fashion-MNIST: it needs Debian's package dataset-fashion-mnist")
    del K["fashion"]


@cache
def flights():
    return pd.read_csv(DATA / "nycflights13/flights.csv.zip").dropna(subset=FLIGHT_FEATURES)


def flight_times():
    return pd.to_datetime(flights().time_hour).dt.as_unit("s").astype("int64").to_numpy()


@cache
def load(name):
    if name == "fashion":
        return (
            np.frombuffer(gzip.decompress(FASHION.read_bytes()), np.uint8, offset=16)
            .reshape(-1, 784)
            .astype("f4")
        )
    if name == "flights":
        table = flights()[FLIGHT_FEATURES]
        table = (table - table.mean()) / table.std(ddof=0)
    elif name == "kdd":
        table = pd.read_csv(DATA / "kddcup99/kddcup.data_10_percent.gz", header=None).drop(
            columns=[1, 2, 3, 6, 11, 20, 21, 41]
        )
    elif name == "letter":
        table = pd.read_csv(DATA / "letter/letter-recognition.data", header=None).drop(columns=0)
    elif name == "spambase":
        table = (
            pd.read_csv(DATA / "spambase/Spam.zip", header=None)
            .apply(pd.to_numeric, errors="coerce")
            .dropna()
        )
    else:
        table = pd.read_csv(
            next(DATA.glob(f"birch/{name}.*")), header=None, sep="," if name == "birch3" else r"\s+"
        )
    return np.array(table, np.float64, order="C")
