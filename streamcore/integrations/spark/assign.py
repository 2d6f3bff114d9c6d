"""Labelling a DataFrame's rows."""

import functools
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import types

from ...clustering import Clustering, answer_of
from ...errors import UsageError
from ...model import Model, parts_of
from ...questions.anomalies.assigner import Assigner
from ...questions.range.events import spread
from ...records.encode import encode
from ...records.schema import Schema
from .columns import columns_for, numbered


def assign(
    df: Any,
    result: Clustering | Model,
    *,
    cluster: str = "cluster",
    distance: str = "distance",
    anomaly: bool = False,
) -> Any:
    """`df` with two more columns, of these names. Both are null for a row that cannot be placed.

    A model, or `anomaly`, adds `anomaly_score` and `anomaly_reason`.
    """
    if isinstance(result, Model):
        assigner = parts_of(result)[0]
    else:
        assigner = answer_of(result).scorer if anomaly else answer_of(result).assigner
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
    if assigner.oddness is not None:
        if taken := {"anomaly_score", "anomaly_reason"}.intersection(map(str.lower, df.columns)):
            raise UsageError(
                f"the DataFrame already has a column {min(taken)!r}: rename or drop it"
            )
        added = added.add("anomaly_score", types.DoubleType()).add(
            "anomaly_reason", types.StringType()
        )
    one_core = replace(assigner, space=assigner.space.tuned(units=assigner.space.units))
    label = functools.partial(_label, one_core, schema, [*df.columns, *added.names])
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
        found = assigner.columns(encoded.events)
        del found["outlier_score"]
        found["cluster"] = found["cluster"].astype(np.int32)
        added = spread(found, encoded.places, len(batch)).values()
        yield pa.record_batch([*batch.columns[:own], *added], names=names)
