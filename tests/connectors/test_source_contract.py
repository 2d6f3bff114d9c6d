"""What every source promises, whatever it reads."""

import json
from contextlib import closing
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd
import pytest

from streamcore.connectors.file.bytes import content
from streamcore.connectors.file.formats import binary
from streamcore.records.values import as_numbers, flat
from streamcore.runtime import Fields, ReadOptions
from streamcore.runtime.plugins import open_sources
from tests.support import ok

COUNT = 3000
FIELDS = Fields(("n",), frozenset({"n"}))
FRAME = pd.DataFrame({"n": np.arange(COUNT, dtype=float), "other": 1.0})
WRITERS = {
    "e.csv": lambda name: FRAME.to_csv(name, index=False),
    "e.csv.gz": lambda name: FRAME.to_csv(name, index=False),
    "e.csv.zip": lambda name: FRAME.to_csv(name, index=False),
    "e.jsonl": lambda name: FRAME.to_json(name, orient="records", lines=True),
    "e.json": lambda name: FRAME.to_json(name, orient="records"),
    "e.parquet": lambda name: FRAME.to_parquet(name, row_group_size=1100),
    "e.npy": lambda name: np.save(name, FRAME.to_records(index=False)),
}


@pytest.fixture(autouse=True)
def _small_batches(monkeypatch):
    monkeypatch.setattr(content, "CHUNK_BYTES", 9000)
    monkeypatch.setattr(binary, "MOST_ROWS", 700)


def read(location, options, position):
    (source,) = open_sources([location], options)
    with closing(source):
        assert {"n", "other"} <= set(source.sample(FIELDS).records.column_names)
        return [
            (
                as_numbers(flat(batch.records["n"]))[0].tolist() if batch.records.num_rows else [],
                batch.position,
            )
            for batch in source.read(FIELDS, position)
        ]


def check_contract(location, **options):
    steps = read(location, ReadOptions(**options), None)
    assert [n for numbers, _ in steps for n in numbers] == list(range(COUNT))
    done = 0
    for numbers, position in steps[:8]:
        done += len(numbers)
        rest = read(location, ReadOptions(**options), json.loads(msgspec.json.encode(position)))
        assert [n for numbers, _ in rest for n in numbers] == list(range(done, COUNT))


@pytest.mark.parametrize("name", WRITERS)
def test_files(name):
    WRITERS[name](name)
    check_contract(name)


@pytest.mark.parametrize("client", ["confluent", "python", "recording"])
def test_topics_and_recordings(topic, client):
    topic.create(3).send(FRAME.to_dict("records"), 3, times=1_700_000_000_000 + np.arange(COUNT))
    if client == "recording":
        ok("record", topic.url, "-o", "r.log")
        assert Path("r.log").read_text().count("\n") == COUNT + 1
        check_contract("r.log")
    else:
        check_contract(
            topic.url,
            kafka_client=client,
            kafka_config=next(map(str, topic.cluster.flags[1:]), None),
        )
