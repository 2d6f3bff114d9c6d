"""Summarising files with our own reader. Spark only runs the tasks, and no row passes through the JVM."""

import functools
import os
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import Any
from urllib.parse import unquote

import msgspec
import pyarrow as pa
from pyspark.errors import PySparkRuntimeError
from pyspark.sql import SparkSession

from ...errors import DataError, StreamcoreWarning, UsageError
from ...intake.binding import bind
from ...intake.rejects import Rejects
from ...runtime import ReadOptions, Source
from ...runtime.checkpoints import Checkpointer
from ...runtime.ingest import ingest
from ...runtime.plugins import open_sources
from ...state.state import State
from .tasks import filled_by_tasks

#: The arguments of `summarize` that say how files are read, as the flags of these names do.
READING = "format", "encoding", "delimiter", "header", "records", "layout", "pattern", "multiline"
_TABLE_NAME = re.compile(r"(`[^`]+`|\w+)(\.(`[^`]+`|\w+)){0,2}")


def active_session() -> Any:
    try:
        return SparkSession.active()
    except PySparkRuntimeError:
        raise UsageError("there is no Spark session to read on: start one first") from None


def locations_of(source: str | os.PathLike[str] | Sequence[str]) -> list[str] | Any:
    """Where the files are. A table that our reader would not read as Spark does gives its DataFrame."""
    names = [source] if isinstance(source, str | os.PathLike) else source
    locations = [_plain(os.fspath(name)) for name in names]
    if len(locations) != 1 or not _TABLE_NAME.fullmatch(name := locations[0]):
        return locations
    if os.path.exists(name) or not (spark := active_session()).catalog.tableExists(name):
        return locations
    about = {row[0]: row[1] for row in spark.sql(f"DESCRIBE TABLE EXTENDED {name}").collect()}
    place, provider = _plain(about.get("Location", "")), str(about.get("Provider")).lower()
    is_in_reach = place.startswith(("/", "s3://"))
    if is_in_reach and provider == "delta":
        return [place]
    if is_in_reach and provider == "parquet":
        # The catalog says which partitions belong to the table, and where they are.
        files = sorted(map(_plain, map(unquote, spark.table(name).inputFiles())))
        if files and all(file.startswith(f"{place}/") for file in files):
            return files
    return spark.table(name)


def read_files(state: State, locations: list[str], reading: dict[str, Any]) -> State:
    """An empty state like this one, with the files' records. The driver settles the schema."""
    spark, options = active_session(), msgspec.convert(reading, ReadOptions)
    with ExitStack() as stack:
        sources = [stack.enter_context(closing(each)) for each in open_sources(locations, options)]
        state = _bound(state, sources)
        parts = [part for source in sources for part in source.split(_task_count(spark))]
    if not (parts and state.schema.bound):
        raise DataError(f"no usable events in {', '.join(locations[:3])}: there are no records")
    fill = functools.partial(_read_part, reading, parts)
    added = filled_by_tasks(state, spark.range(0, len(parts), 1, len(parts)), fill, len(parts))
    assert added is not None
    return added


def _bound(state: State, sources: Sequence[Source]) -> State:
    for source in sources:
        if (condition := state.schema.filter()) is not None:
            source.narrow(condition.may_hold)
        if not state.schema.bound and (sample := source.sample(state.schema.fields())) is not None:
            state = bind(state, sample)
    return state


def _task_count(spark: Any) -> int:
    """One for each core, since each task's summary must be sent and merged."""
    if (context := getattr(spark, "sparkContext", None)) is not None:
        cores = context.defaultParallelism
    else:  # Under Spark Connect.
        cores = spark.range(1_000_000).selectExpr("spark_partition_id()").distinct().count()
    most = spark.conf.get("spark.dynamicAllocation.maxExecutors", "0")
    return max(int(cores), min(int(most), 1024))


def _read_part(
    reading: dict[str, Any],
    parts: list[tuple[list[str], Any]],
    state: State,
    batches: Iterator[pa.RecordBatch],
) -> State:
    for number in (number for batch in batches for number in batch["id"].to_pylist()):
        locations, position = parts[number]
        (source,) = open_sources(locations, msgspec.convert(reading, ReadOptions))
        positions = {} if position is None else {source.name: position}
        checkpointer = Checkpointer(replace(state, positions=positions), _warn)
        ingest(checkpointer, [source], Rejects(), _warn)
        state = checkpointer.state
    return replace(state, positions={}, lineage=replace(state.lineage, starts={}))


def _warn(notice: str) -> None:
    warnings.warn(notice, StreamcoreWarning, stacklevel=1)


def _plain(location: str) -> str:
    """Hadoop's spellings of an address as ours."""
    return re.sub("^file:/+", "/", re.sub("^s3[an]://", "s3://", location))
