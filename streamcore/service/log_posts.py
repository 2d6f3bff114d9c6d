"""Posted log lines and log records, read by the decoders that read them from a topic."""

from collections.abc import Callable

import pyarrow as pa

from ..records.batch import Batch, Reject
from ..records.schema import MESSAGE, Schema
from ..runtime import Decoder, ReadOptions, Split
from ..runtime.plugins import open_decoder
from ..state.state import State

TIME = "time"


def takes_text(state: State) -> bool:
    """Whether its events are text, or have yet to be settled."""
    if state.schema.features:
        return state.space.is_text
    return state.schema.text is not None or state.with_metric("tokens").space.is_text


def layout_of(state: State) -> str | None:
    """That of `--layout`. A log that began without the flag, as by OTLP, finds each line's own."""
    layout: str | None = state.reading.get("layout")
    if layout in (None, "container"):
        return "auto" if state.schema.apart else None
    return None if layout == "none" else layout


def log_decoder(format: str, state: State) -> Decoder:
    return open_decoder(format, ReadOptions(format=format, layout=layout_of(state)))


def log_batch(
    split: Split, decoder: Decoder, schema: Schema | None, place: Callable[[int], str]
) -> Batch:
    """With the `schema`'s fields, or with all there are. `place` takes the index of a part."""
    if schema is None:
        records, failures = decoder.decode_parts(split, None)
    else:
        fields = schema.fields()
        wanted = fields._replace(names=tuple(dict.fromkeys((*fields.names, MESSAGE, TIME))))
        records, failures = decoder.decode_parts(split, wanted)
        records = _under_own_names(records, schema).select(fields.names)
    rows = [at for at in range(len(split.parts)) if at not in failures]
    rejects = [
        Reject(at - earlier, place(at), failures[at], "")
        for earlier, at in enumerate(sorted(failures))
    ]
    return Batch(
        records,
        place=lambda row: place(rows[row]) if schema else "the body",
        rejects=rejects,
        hints=decoder.hints,
        is_log=True,
    )


def _under_own_names(records: pa.Table, schema: Schema) -> pa.Table:
    """A followed log may call its message `msg` and its time `ts`, which a shipper cannot know."""
    for own, usual in ((schema.text, MESSAGE), (schema.time, TIME)):
        if own is not None and records[own].null_count == len(records):
            records = records.set_column(records.column_names.index(own), own, records[usual])
    return records
