"""Labelling a DataFrame's rows."""

import functools
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import types

from ...engine.assigner import Assigner
from ...errors import UsageError
from ...records.encode import encode
from ...records.schema import Schema
from ...results.clustering import Clustering, answer_of
from .columns import columns_for, numbered


def assign(
    df: Any, result: Clustering, *, cluster: str = "cluster", distance: str = "distance"
) -> Any:
    """`df` with two more columns, of these names. Both are null for a row that cannot be placed."""
    assigner = answer_of(result).assigner
    schema = assigner.schema.for_labelling()
    if not (schema.features or schema.text):
        raise UsageError("the result's summary was built from plain arrays, so it names no columns")
    for argument, name in (("cluster", cluster), ("distance", distance)):
        if name.lower() in map(str.lower, df.columns):
            raise UsageError(
                f"the DataFrame already has a column {name!r}: give another name as {argument}="
            )
    inputs = columns_for(df, schema.fields().names)
    added = types.StructType().add(cluster, types.IntegerType()).add(distance, types.DoubleType())
    one_core = replace(assigner, space=assigner.space.tuned(units=assigner.space.units))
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
        found = assigner.assign(encoded.events.points)
        clusters[encoded.places], distances[encoded.places] = found.cluster, found.distance
        added = [pa.array(values, mask=clusters < 0) for values in (clusters, distances)]
        yield pa.record_batch([*batch.columns[:own], *added], names=names)
