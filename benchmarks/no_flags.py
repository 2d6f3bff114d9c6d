"""`streamcore cluster FILE` and nothing more, on tables whose groups are known."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.impute import KNNImputer
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import scale

from benchmarks.in_process import json_of
from benchmarks.peers import expert
from benchmarks.support import report
from streamcore import Model
from tests.customers import customers

# For iris and digits, what release 4205291 reached.
TARGETS = {"wine": ">= 0.85", "breast_cancer": ">= 0.63", "iris": ">= 0.539", "digits": ">= 0.594"}


def clustered(frame):
    """The command's answer for the frame as CSV, and each row's cluster."""
    with tempfile.TemporaryDirectory() as folder:
        table, model = Path(folder, "table.csv"), Path(folder, "model.json")
        frame.to_csv(table, index=False)
        answer = json_of("cluster", table, "--save-model", model)
        return answer, Model.load(model).predict(pd.read_csv(table))


def bench_labelled_tables():
    for name, target in TARGETS.items():
        data = getattr(datasets, f"load_{name}")(as_frame=True)
        answer, labels = clustered(data.data)
        peer = expert(data.target, data.data, scale(data.data))
        note = f"k = {answer['k']}; KMeans told k: {peer:.3f}"
        report(
            f"{name}: adjusted Rand index", adjusted_rand_score(data.target, labels), target, note
        )


def bench_customers():
    for gaps in ("rows", "column", "cells"):
        ours, peers, rejected = [], [], 0
        for seed in range(100, 120):
            frame, truth = customers([1000, 3000, 8000][seed % 3], seed, 3 + seed % 4, gaps)
            answer, labels = clustered(frame)
            rejected += answer["rejected"]
            ours.append(adjusted_rand_score(truth, labels))
            spend = frame.spend.str.replace("[$,]", "", regex=True).astype(float)
            measures = frame[["age", "visits", "rating"]].assign(
                s=np.log(spend), i=np.log(frame.income)
            )
            peers.append(expert(truth, KNNImputer().fit_transform(scale(measures))))
        note = f"worst {min(ours):.3f}; KNNImputer and KMeans, told features and k: {np.mean(peers):.3f}"
        report(f"customers, gaps in 30% of {gaps}: mean index", np.mean(ours), ">= 0.9", note)
        report("  rows rejected", rejected, "<= 0")
