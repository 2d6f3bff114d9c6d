"""Labelling a DataFrame's rows."""

import functools
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
from pyspark.sql import types

from ...errors import UsageError
from ...events.encode import encode
from ...events.schema import Schema
from ...results.assigner import Assigner
from ...results.clustering import Clustering
from .columns import columns_for, numbered


def assign(
    df: Any, result: Clustering, *, cluster: str = "cluster", distance: str = "distance"
) -> Any:
    """`df` with two more columns, of these names. Both are null for a row that cannot be placed."""
    assigner = result._assigner
    schema = msgspec.structs.replace(assigner.schema, time=None, weight=None, keep=(), where=None)
    if not (schema.features or schema.text):
        raise UsageError("the result's summary was built from plain arrays, so it names no columns")
    for argument, name in (("cluster", cluster), ("distance", distance)):
        if name.lower() in map(str.lower, df.columns):
            raise UsageError(
                f"the DataFrame already has a column {name!r}: give another name as {argument}="
            )
    inputs = columns_for(df, schema.fields().names)
    added = [
        types.StructField(cluster, types.IntegerType()),
        types.StructField(distance, types.DoubleType()),
    ]
    one_core = replace(
        assigner, space=assigner.space.tuned(units=getattr(assigner.space, "units", None))
    )
    label = functools.partial(_label, one_core, schema, [*df.columns, cluster, distance])
    return numbered(df.select("*", *inputs)).mapInArrow(
        label, types.StructType([*df.schema.fields, *added])
    )


def _label(
    assigner: Assigner, schema: Schema, names: list[str], batches: Iterator[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    fields = list(schema.fields().names)
    for batch in filter(len, batches):
        own = batch.num_columns - len(fields)
        encoded = encode(pa.table(batch.columns[own:], names=fields), schema, assigner.space)
        clusters, distances = np.full(len(batch), -1, np.int32), np.zeros(len(batch))
        clusters[encoded.places], distances[encoded.places], _ = assigner.assign(
            encoded.rows.points
        )
        added = [pa.array(values, mask=clusters < 0) for values in (clusters, distances)]
        yield pa.record_batch([*batch.columns[:own], *added], names=names)
