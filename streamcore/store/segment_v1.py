"""Version 1 of a history's segment: Parquet, under the user's own names. See docs/formats.md."""

import json
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from ..records.columns import unused_name
from ..records.values import list_column
from ..sketch.filled import filled_column
from ..sketch.stored import StoredEvents
from .columns import KEPT, events_of, table_of_events

# Past this many coordinates they stay in one column of lists.
_MOST_SPREAD = 256


def encode(events: StoredEvents, names: Sequence[str]) -> pa.Buffer:
    import pyarrow.parquet as pq  # Slow to import, and most summaries have no history.

    if events.points.ndim == 1:  # So that every segment has the same columns.
        events = replace(events, seen=events.spans)
    sink, table = pa.BufferOutputStream(), _for_readers(events, names)
    coded = [field.name for field in table.schema if field.type == pa.string()]
    pq.write_table(table, sink, use_dictionary=coded, compression="zstd")
    return sink.getvalue()


def decode(data: bytes) -> StoredEvents:
    import pyarrow.parquet as pq

    return events_of(_as_stored(pq.ParquetFile(pa.BufferReader(data)).read(use_threads=False)))


def _for_readers(events: StoredEvents, names: Sequence[str]) -> pa.Table:
    """With the user's names, a column for each coordinate, and a record of what each column was.

    A filled value is a null in its own column, and is kept in `fillers`.
    """
    time_name, *coordinates = names
    table, points = table_of_events(events, raw=False), events.points
    gaps = np.zeros(points.shape, bool) if events.gaps is None else events.gaps
    columns: list[tuple[str, str, pa.Array]] = []
    for role, column in zip(table.column_names, table.columns, strict=True):
        if role == "point" and len(coordinates) <= _MOST_SPREAD:
            columns += [
                (name, "coordinate", pa.array(values, mask=own))
                for name, values, own in zip(coordinates, points.T, gaps.T, strict=True)
            ]
        elif role == "filled" and len(coordinates) <= _MOST_SPREAD:
            ends = np.append(0, gaps.sum(axis=1).cumsum())
            columns.append(("fillers", "fillers", pa.ListArray.from_arrays(ends, points[gaps])))
        elif role == "time":
            columns.append((time_name, role, column.cast(pa.timestamp("us", "UTC"))))
        elif role == "text":
            columns.append((coordinates[0], role, column.cast(pa.string())))
        else:
            columns.append((role.removeprefix(KEPT), role, column))
    taken = {name: role for name, role, _ in columns if role == name}
    shown = []
    for name, role, _ in columns:
        name = name if role == name else unused_name(name, taken)
        taken[name] = role
        shown.append(name)
    about = {"streamcore": json.dumps({"version": 1, "roles": [role for _, role, _ in columns]})}
    return pa.table([column for *_, column in columns], names=shown, metadata=about)


def _as_stored(table: pa.Table) -> pa.Table:
    roles = json.loads(table.schema.metadata[b"streamcore"])["roles"]
    pairs = list(zip(roles, table.columns, strict=True))
    columns = {role: column for role, column in pairs if role != "coordinate"}
    columns["time"] = columns["time"].cast(pa.int64())
    if "text" in columns:
        columns["text"] = columns["text"].combine_chunks().dictionary_encode()
    if coordinates := [column.to_numpy() for role, column in pairs if role == "coordinate"]:
        points = np.column_stack(coordinates)
        if "fillers" in columns:
            columns["filled"] = filled_column(gaps := np.isnan(points))
            points[gaps] = columns.pop("fillers").combine_chunks().flatten().to_numpy()
        columns = {"point": list_column(points), **columns}
    return pa.table(columns)
