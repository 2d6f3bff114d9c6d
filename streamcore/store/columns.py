"""Stored events to and from Arrow tables, in the columns that every version of the formats has."""

import ast
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from .._types import Array
from ..errors import StateError
from ..records.values import are_usable, as_plain, flat, list_column
from ..sketch.filled import FILLED
from ..sketch.kept import copied
from ..sketch.stored import StoredEvents
from ..sketch.timeline import Block

KEPT = "kept."


def write_table(table: pa.Table) -> memoryview:
    blob = pa.allocate_buffer(written_size(table))
    _write(table, pa.FixedSizeBufferWriter(blob))
    return memoryview(blob)


def written_size(table: pa.Table) -> int:
    return _write(table, pa.MockOutputStream())


def _write(table: pa.Table, sink: pa.NativeFile) -> int:
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return int(sink.tell())


def read_table(blob: memoryview) -> pa.Table:
    table = pa.ipc.open_stream(pa.py_buffer(blob)).read_all()
    table.validate(full=True)
    return table


def numbers_of(table: pa.Table, name: str, dtype: type) -> Array:
    if table[name].null_count or table[name].type != pa.from_numpy_dtype(dtype):
        raise ValueError(f"the column {name} is malformed")
    return np.array(table[name].to_numpy(), dtype)


def table_of_values(array: Array) -> pa.Table:
    return pa.table({"value": array.ravel()})


def table_of_block(block: Block, raw: bool) -> pa.Table:
    return table_of_events(block.events, raw).append_column("code", pa.array(block.codes))


def table_of_events(events: StoredEvents, raw: bool) -> pa.Table:
    columns = _point_column(events.points) | {"weight": events.weights, "sequence": events.sequence}
    if events.times is not None:
        columns["time"] = events.times
    if not raw:
        columns |= {"count": events.counts, "variance": events.variance, "cell": events.tags}
    if events.seen is not None:
        columns |= {"first_seen": events.seen[:, 0], "last_seen": events.seen[:, 1]}
    if events.kept is not None:
        for name in events.kept.column_names:
            columns["filled" if name == FILLED else KEPT + name] = flat(events.kept[name])
    return pa.table(columns)


def events_of(table: pa.Table) -> StoredEvents:
    """Raises ValueError, KeyError or an Arrow error for anything that `table_of_events` never makes."""
    names, numbers = table.column_names, partial(numbers_of, table)

    def amounts(name: str, default: float) -> Array:
        usual = np.broadcast_to(default, len(table))
        values = numbers(name, np.float64) if name in names else usual
        are_allowed = values >= 0 if name == "variance" else values > 0
        if not (np.isfinite(values) & are_allowed).all():
            raise ValueError(f"the column {name} is out of range")
        return values

    seen = [numbers(end, np.int64) for end in ("first_seen", "last_seen") if "first_seen" in names]
    kept = {n.removeprefix(KEPT): as_plain(flat(table[n])) for n in names if n.startswith(KEPT)}
    if "filled" in names:
        kept[FILLED] = flat(table["filled"])
    return StoredEvents(
        _read_points(table),
        amounts("weight", 0.0),
        numbers("sequence", np.int64),
        numbers("time", np.int64) if "time" in names else None,
        amounts("count", 1.0),
        amounts("variance", 0.0),
        copied(pa.table(kept)) if kept else None,
        np.column_stack(seen) if seen else None,
        numbers("cell", np.int32) if "cell" in names else None,
    )


def _point_column(points: Array) -> dict[str, Any]:
    if points.ndim == 2:
        return {"point": list_column(points)}
    if all(isinstance(point, str) for point in points):
        return {"text": pa.array(points, pa.large_string()).dictionary_encode()}
    return {"literal": pa.array([_literal(point) for point in points], pa.large_string())}


def _literal(point: Any) -> str:
    text = repr(point.item() if isinstance(point, np.generic) else point)
    try:
        _from_literal(text)
    except (ValueError, SyntaxError):
        raise StateError(
            f"cannot save the event {text[:60]}: events must be made of numbers, strings, tuples, "
            "lists, sets and dicts"
        ) from None
    return text


def _from_literal(text: str) -> Any:
    if text.startswith("frozenset("):
        return frozenset(ast.literal_eval(text[len("frozenset") :]))
    return ast.literal_eval(text)


def _read_points(table: pa.Table) -> Array:
    if table[next((n for n in ("literal", "text") if n in table.column_names), "point")].null_count:
        raise ValueError("a point is missing")
    if "literal" in table.column_names:
        return np.fromiter(map(_from_literal, table["literal"].to_pylist()), object, len(table))
    if "text" in table.column_names:
        coded = table["text"].combine_chunks()
        strings = coded.dictionary.cast(pa.large_string()).fill_null("")
        return np.asarray(strings.to_numpy(zero_copy_only=False)[coded.indices.to_numpy()], object)
    lists = flat(table["point"])
    values = np.array(lists.flatten().to_numpy(zero_copy_only=False))
    points = values.reshape(-1, lists.type.list_size)
    if points.dtype not in (np.float32, np.float64) or not are_usable(_extremes(points)).all():
        raise ValueError("a point is out of range")
    return points


def _extremes(values: Array) -> Array:
    """The least and the greatest, which are NaN if any value is."""
    return np.array([values.min(initial=0), values.max(initial=0)])
