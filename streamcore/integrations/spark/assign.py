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
from ...model import Model, parts_of
from ...records.columns import unused_name
from ...records.encode import encode
from ...records.schema import Schema
from ...results.clustering import Clustering, answer_of
from ...results.tables import spread
from .columns import columns_for, numbered


def assign(
    df: Any,
    result: Clustering | Model,
    *,
    cluster: str = "cluster",
    distance: str = "distance",
    anomaly: bool = False,
) -> Any:
    """`df` with two more columns of these names, and `anomaly_score` and `anomaly_reason`.

    All are null for a row that cannot be placed. `anomaly` has no effect.
    """
    assigner = parts_of(result)[0] if isinstance(result, Model) else answer_of(result).scorer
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
    added.add("anomaly_score", types.DoubleType()).add("anomaly_reason", types.StringType())
    # As in a file, a column by the name of a score gains a `_`.
    taken = {name.lower(): None for name in (*df.columns, *added.names)}
    carried = [
        types.StructField(unused_name(f.name.lower(), taken), f.dataType, f.nullable, f.metadata)
        if f.name.lower() in added.names
        else f
        for f in df.schema.fields
    ]
    output = types.StructType([*carried, *added])
    one_core = replace(assigner, space=assigner.space.tuned(units=assigner.space.units))
    label = functools.partial(_label, one_core, schema, output.names)
    return numbered(df.select("*", *inputs)).mapInArrow(label, output)


def _label(
    assigner: Assigner, schema: Schema, names: list[str], batches: Iterator[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    fields = list(schema.fields().names)
    for batch in filter(len, batches):
        own = batch.num_columns - len(fields)
        encoded = encode(pa.table(batch.columns[own:], names=fields), schema, assigner.space)
        found = assigner.columns(encoded.events.points)
        del found["outlier_score"]
        found["cluster"] = found["cluster"].astype(np.int32)
        added = spread(found, encoded.places, len(batch)).values()
        yield pa.record_batch([*batch.columns[:own], *added], names=names)
