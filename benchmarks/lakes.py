"""Parquet from S3, Protobuf from Kafka, and sparse documents, each against its plain alternative."""

import os
import tempfile
import time
from pathlib import Path

import confluent_kafka
import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet as pq
import scipy.sparse
from google.protobuf import message_factory
from sklearn.feature_extraction.text import HashingVectorizer

from benchmarks.sentences import descriptions
from benchmarks.support import best_time, command, in_own_process, mixture, report
from streamcore.cli.flags import Choosing, Reading, Rejecting
from streamcore.cli.job import Job
from streamcore.connectors.decoders.descriptors import from_file
from streamcore.intake.rejects import Rejects
from streamcore.runtime.checkpoints import Checkpointer
from streamcore.runtime.ingest import ingest
from tools.broker import Broker
from tools.registry import Registry
from tools.s3 import S3Server

NAMES, FILES, ROWS, MESSAGES = list("abcdefgh"), 10, 1_000_000, 2_000_000


def ingest_seconds(location, count, **reading):
    """The interpreter's start is left out, as it is for the peers."""
    job = Job([location], Reading(**reading), Rejecting(), Choosing(features=",".join(NAMES)))
    checkpointer, begun = Checkpointer(job.new_state(), lambda _: None), time.perf_counter()
    ingest(checkpointer, job.sources(checkpointer.state), Rejects(), print)
    assert checkpointer.state.count == count
    return time.perf_counter() - begun


def bench_s3():
    with (
        tempfile.TemporaryDirectory() as folder,
        tempfile.TemporaryDirectory() as local,
        S3Server(folder) as s3,
    ):
        os.environ.update(s3.environment)
        for number in range(FILES):
            path = Path(local, f"{number}.parquet")
            table = pa.table(list(mixture(ROWS, 12, seed=number).T), names=[*NAMES, *"wxyz"])
            pq.write_table(table, path, row_group_size=250_000)
            s3.put(f"lake/events/{path.name}", path.read_bytes())

        def scan():
            dataset = pyarrow.dataset.dataset("lake/events", filesystem=s3.store)
            assert sum(map(len, dataset.to_batches(columns=NAMES))) == FILES * ROWS

        theirs = best_time(scan)
        ours, disk = (
            min(ingest_seconds(place, FILES * ROWS) for _ in range(3))
            for place in ("s3://lake/events", local)
        )
        note = f"{ours:.2f} s against {theirs:.2f} s; {disk:.2f} s from a disk"
        report("Parquet from S3: ingest / pyarrow.dataset's scan", theirs / ours, ">= 0.7", note)
        remote, near = (
            in_own_process(command("cluster", place, "--features", ",".join(NAMES), "-k", 8))[1]
            for place in ("s3://lake/events", local)
        )
        report(
            "  peak memory, from S3 / from a disk",
            remote / near,
            None,
            f"{remote:.0f} and {near:.0f} MB",
        )


def bench_protobuf():
    fields = " ".join(f"double {name} = {number};" for number, name in enumerate(NAMES, 1))
    schema = f'syntax = "proto3"; message Event {{ {fields} }}'
    records = [dict(zip(NAMES, row, strict=True)) for row in mixture(100_000, 8).round(4).tolist()]
    with (
        tempfile.TemporaryDirectory() as folder,
        Broker(folder) as broker,
        Registry(folder) as registry,
    ):
        Path(folder, "e.proto").write_text(schema)
        kind = message_factory.GetMessageClass(
            from_file(f"{folder}/e.proto")[-1].message_types_by_name["Event"]
        )
        frame = b"\0" + registry.register("events-value", schema, "PROTOBUF").to_bytes(4) + b"\0"
        topics = {
            "json": list(map(msgspec.json.encode, records)),
            "protobuf": [frame + kind(**record).SerializeToString() for record in records],
        }
        producer = confluent_kafka.Producer(
            {
                "bootstrap.servers": broker.address,
                "linger.ms": 50,
                "log_level": 0,
                "queue.buffering.max.messages": 200_000,
            }
        )
        for name, values in topics.items():
            for _ in range(MESSAGES // len(values)):
                for value in values:
                    producer.produce(name, value)
                producer.flush()
        url = f"kafka://{broker.address}"
        plain, framed = np.min(
            [
                (
                    ingest_seconds(f"{url}/json", MESSAGES),
                    ingest_seconds(f"{url}/protobuf", MESSAGES, schema_registry=registry.url),
                )
                for _ in range(3)
            ],
            axis=0,
        )
        note = f"{MESSAGES / framed:,.0f} against {MESSAGES / plain:,.0f} a second"
        report("Protobuf through the registry / JSON", plain / framed, ">= 0.7", note)


def bench_sparse(count=100_000, k=20):
    texts = descriptions()
    X = HashingVectorizer(stop_words="english").transform(
        [texts[row % len(texts)] for row in range(count)]
    )
    fits = {
        "ours": "from streamcore.integrations.sklearn import CoresetKMeans\nmodel = CoresetKMeans({k}, project=256, random_state={seed})",
        "peer": "from sklearn.cluster import MiniBatchKMeans\nmodel = MiniBatchKMeans({k}, n_init=3, batch_size=4096, random_state={seed})",
    }
    found = {name: [] for name in fits}
    with tempfile.TemporaryDirectory() as folder:
        scipy.sparse.save_npz(f"{folder}/X.npz", X)
        for seed in range(3):
            for name, fit in fits.items():
                run = f"import numpy, scipy.sparse\nnumpy.save('{folder}/labels', model.fit(scipy.sparse.load_npz('{folder}/X.npz')).labels_)"
                seconds, megabytes, _ = in_own_process(f"{fit.format(k=k, seed=seed)}\n{run}")
                found[name].append((_cost(X, np.load(f"{folder}/labels.npy")), megabytes, seconds))
    ours, peer = (np.median(found[name], axis=0) for name in fits)
    note = f"{len(texts):,} distinct; {ours[2]:.0f} s against {peer[2]:.0f} s; one cluster costs {_cost(X, np.zeros(count, int)) / peer[0]:.3f}"
    report("hashed documents: cost / MiniBatchKMeans'", ours[0] / peer[0], "<= 1.03", note)
    report("  peak memory, MB", ours[1], "< 600", f"against {peer[1]:.0f}")


def _cost(X, labels):
    """Of these groups about their own means, in the original space."""
    members = scipy.sparse.csr_array((np.ones(len(labels)), (labels, np.arange(len(labels)))))
    sums, sizes = members @ X, np.maximum(np.bincount(labels), 1)
    return X.multiply(X).sum() - (sums.multiply(sums).sum(axis=1) / sizes).sum()
