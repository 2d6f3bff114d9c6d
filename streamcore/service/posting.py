"""Posted batches: from a request's body to events, each batch counted once."""

import hashlib
from dataclasses import replace
from typing import Any

import msgspec
import pyarrow as pa

from ..coreset.leaf import Rows
from ..errors import DataError
from ..events.records import as_record, table_of
from ..events.schema import MESSAGE, Schema
from ..runtime import Batch, Reject
from ..runtime.ingest import Intake
from ..runtime.ledger import settled
from ..runtime.pieces import Encoder
from ..runtime.rejects import Rejects
from ..storage.state import State

#: How many of the latest idempotency keys are remembered.
MOST_KEYS = 10_000
MOST_RECORDS = 200_000
MAY_HAVE_COUNTED = (
    "These events may have been counted: send them again only under the same Idempotency-Key"
)
_POSITION = "posted"


class MalformedBodyError(DataError):
    """The body is not a batch of records at all."""


class KeyReusedError(DataError):
    """An idempotency key came again with another body."""


def parse_body(body: bytes, lines: bool) -> list[Any]:
    """An array of events, `{"events": [...]}`, one event, or JSON Lines."""
    body = body.removeprefix(b"\xef\xbb\xbf")
    try:
        values = msgspec.json.Decoder().decode_lines(body) if lines else msgspec.json.decode(body)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise MalformedBodyError(f"the body is not JSON: {error}") from None
    except RecursionError:
        raise MalformedBodyError("the body is nested too deeply") from None
    if isinstance(values, dict):
        values = values["events"] if isinstance(values.get("events"), list) else [values]
    if not isinstance(values, list) or len(values) > MOST_RECORDS:
        raise MalformedBodyError(
            f"the body must be a JSON array of at most {MOST_RECORDS:,} events"
        )
    return values


def as_batch(values: list[Any], schema: Schema, sampling: bool = False) -> Batch:
    """An event is an object; or an array, with the features in order; or a string, for text."""
    fields = list(dict.fromkeys(feature.field for feature in schema.features))
    records: list[dict[str, Any]] = []
    rows: list[int] = []
    rejects = []
    for index, value in enumerate(values):
        if isinstance(value, str) and not fields:
            value = {schema.text or MESSAGE: value}
        elif isinstance(value, list) and len(fields) == 1 and schema.features[0].length:
            value = {fields[0]: value}
        elif isinstance(value, list) and fields:
            value = dict(zip(fields, value, strict=True)) if len(value) == len(fields) else None
        if (record := as_record(value)) is None:
            rejects.append(
                Reject(
                    len(rows),
                    f"event {index}",
                    "the event is not an object, or an array of the features",
                    "",
                )
            )
        else:
            records.append(record)
            rows.append(index)
    table: pa.Table = table_of(records, None if sampling else schema.fields().names)
    if sampling and values and isinstance(values[0], str):
        table = table.replace_schema_metadata({"text": schema.text or MESSAGE})
    return Batch(
        table, None, lambda row: "the body" if sampling else f"event {rows[row]}", rejects=rejects
    )


def bound_to(state: State, values: list[Any]) -> State:
    return (
        state
        if state.schema.bound
        else settled(state, as_batch(values[:1000], state.schema, True), lambda _: None)
    )


class Posting:
    """`apply` is the change to the state. It fills in `receipt` and `rows`."""

    def __init__(self, body: bytes, lines: bool, key: str | None) -> None:
        self._values, self._key = parse_body(body, lines), key
        self._digest = hashlib.blake2b(body, digest_size=8).hexdigest()
        self.receipt: dict[str, Any] = {
            "accepted": 0,
            "rejected": 0,
            "filtered": 0,
            "duplicate": False,
            "errors": [],
        }
        self.rows: Rows | None = None

    def apply(self, state: State) -> State:
        # The keys are a position like any source's, so they are saved in one write with their events.
        known = state.positions.get(_POSITION, {})
        if self._key in known:
            digest, accepted, rejected, filtered = known[self._key]
            if digest != self._digest:
                raise KeyReusedError("that Idempotency-Key was already used for a different body")
            self.receipt |= {
                "accepted": accepted,
                "rejected": rejected,
                "filtered": filtered,
                "duplicate": True,
            }
            return state
        if not self._values:
            return state
        state = bound_to(state, self._values)
        batch, rejects = (
            as_batch(self._values, state.schema),
            Rejects(fail=state.reading.get("on_error") == "fail"),
        )
        intake = Intake(Encoder(state).pieces(batch), rejects)
        state = intake.apply(state)
        if not (intake.accepted or intake.filtered):
            raise DataError(f"no usable events. {next(iter(rejects.firsts.values()))}")
        counts = {
            "accepted": intake.accepted,
            "rejected": intake.rejected,
            "filtered": intake.filtered,
        }
        self.receipt |= counts | {"errors": list(rejects.firsts.values())}
        self.rows = intake.latest and intake.latest.rows
        if self._key is None:
            return state
        keys = dict([*known.items(), (self._key, [self._digest, *counts.values()])][-MOST_KEYS:])
        return replace(state, positions={**state.positions, _POSITION: keys})
