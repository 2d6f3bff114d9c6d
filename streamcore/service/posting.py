"""Posted batches: from a request's body to events, each batch counted once."""

import hashlib
from abc import ABC, abstractmethod
from typing import Any

import msgspec
import pyarrow as pa

from ..errors import DataError
from ..intake.batches import Intake
from ..intake.binding import SAMPLE_ROWS, bind
from ..intake.pieces import Encoder
from ..intake.rejects import Rejects
from ..records.dicts import as_record, table_of
from ..records.schema import MESSAGE, Schema
from ..runtime import Batch, Hints, Reject, Split
from ..sketch.new_events import NewEvents
from ..state.state import State
from .content_types import JSON_LINES, TEXT
from .log_posts import layout_of, log_batch, log_decoder, takes_text
from .reject_samples import RejectSamples

#: How many of the latest idempotency keys are remembered.
MOST_KEYS = 10_000
MOST_RECORDS = 200_000
MAY_HAVE_COUNTED = (
    "These events may have been counted: send them again only under the same Idempotency-Key"
)
_POSITION = "posted"
_ENCODE = msgspec.json.Encoder().encode
_COUNTS = "accepted", "rejected", "filtered"


class MalformedBodyError(DataError):
    """The body is not a batch of records at all."""


class KeyReusedError(DataError):
    """An idempotency key came again with another body."""


def parse_body(body: bytes, content_type: str) -> list[Any]:
    """An array of events, `{"events": [...]}`, one event, several in a row, or lines of text."""
    body = body.removeprefix(b"\xef\xbb\xbf")
    try:
        values = _values_in(body, content_type)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise MalformedBodyError(f"the body is not JSON: {error}") from None
    except RecursionError:
        raise MalformedBodyError("the body is nested too deeply") from None
    if isinstance(values, dict):
        values = values["events"] if isinstance(values.get("events"), list) else [values]
    if not isinstance(values, list) or len(values) > MOST_RECORDS:
        raise MalformedBodyError(
            f"the body must be a JSON array, or lines, of at most {MOST_RECORDS:,} events"
        )
    return values


def _values_in(body: bytes, content_type: str) -> Any:
    if content_type == TEXT:
        # One stray byte would otherwise cost a shipper its whole batch.
        return [
            line.decode(errors="backslashreplace") for line in body.split(b"\n") if line.strip()
        ]
    decoder = msgspec.json.Decoder()
    if content_type in JSON_LINES:
        return decoder.decode_lines(body)
    try:
        return decoder.decode(body)
    except msgspec.DecodeError:
        # Fluent Bit sends objects in a row under this type, with newlines between them or without.
        if not body.lstrip().startswith(b"{"):
            raise
        return decoder.decode_lines(body)


def as_batch(values: list[Any], state: State, sampling: bool = False) -> Batch:
    values = values[:SAMPLE_ROWS] if sampling else values
    if not _are_of_a_log(values, state):
        return _plain_batch(values, state.schema, sampling)
    lines = [each.encode() if isinstance(each, str) else _ENCODE(each) for each in values]
    cause = "the event is not a line of text, or an object"
    failures = {at: cause for at, each in enumerate(values) if not isinstance(each, str | dict)}
    split, schema = Split(lines, [0] * len(lines), failures), None if sampling else state.schema
    return log_batch(split, log_decoder("shipped", state), schema, "event {}".format)


def _are_of_a_log(values: list[Any], state: State) -> bool:
    if (layout := layout_of(state)) is None or takes_text(state):
        return layout is not None
    # A log's numbers may be the features. But under "auto" the source may have been a table.
    return isinstance(values[0], str) or (isinstance(values[0], dict) and layout != "auto")


def _plain_batch(values: list[Any], schema: Schema, sampling: bool) -> Batch:
    """An event is an object; or an array, with the features in order; or a string, for text."""
    fields = schema.inputs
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
            cause = "the event is not an object, or an array of the features"
            rejects.append(Reject(len(rows), f"event {index}", cause, ""))
        else:
            records.append(record)
            rows.append(index)
    table: pa.Table = table_of(records, None if sampling else schema.fields().names)
    hints = Hints(schema.text or MESSAGE) if isinstance(values[0], str) else Hints(is_open=True)
    if not sampling:
        return Batch(
            table, None, lambda row: f"event {rows[row]}", rejects=rejects, hints=hints, is_log=True
        )
    return Batch(table, None, lambda _: "the body", rejects=rejects, hints=hints)


def bound_to(state: State, values: list[Any]) -> State:
    if state.schema.bound:
        return state
    return bind(state, as_batch(values, state, sampling=True))


def digest_of(body: bytes) -> str:
    return hashlib.blake2b(body, digest_size=8).hexdigest()


class Posting(ABC):
    """`apply` is the change to the state. It fills in `receipt` and `rows`."""

    def __init__(self, count: int, digest: str, key: str | None) -> None:
        self._count, self._digest, self._key = count, digest, key
        self.receipt: dict[str, Any] = dict.fromkeys(_COUNTS, 0)
        self.receipt |= {"duplicate": False, "errors": []}
        self.rows: NewEvents | None = None

    @abstractmethod
    def _batch(self, state: State, sampling: bool) -> Batch:
        """The records with the state's fields; or the first of them, with all that they have."""

    def apply(self, state: State, samples: RejectSamples) -> State:
        # The keys are a position like any source's, so they are saved in one write with their events.
        known = state.positions.get(_POSITION, {})
        if self._key in known:
            digest, *earlier = known[self._key]
            if digest != self._digest:
                raise KeyReusedError("that Idempotency-Key was already used for a different body")
            self.receipt |= dict(zip(_COUNTS, earlier, strict=True), duplicate=True)
            return state
        if not self._count:
            return state
        if not state.schema.bound:
            state = bind(state, self._batch(state, sampling=True))
        batch = self._batch(state, sampling=False)
        rejects = Rejects(fail=state.reading.get("on_error") == "fail")
        rejects.on_rejected = samples.take
        intake = Intake(Encoder(state, is_live=True).pieces(batch), rejects)
        state = intake.apply(state)
        if not (intake.accepted or intake.filtered):
            raise DataError(f"no usable events. {next(iter(rejects.firsts.values()))}")
        counts = {name: getattr(intake, name) for name in _COUNTS}
        self.receipt |= counts | {"errors": list(rejects.firsts.values())}
        self.rows = intake.latest and intake.latest.events
        if self._key is None:
            return state
        keys = dict([*known.items(), (self._key, [self._digest, *counts.values()])][-MOST_KEYS:])
        return state.with_position(_POSITION, keys)


class EventsPosting(Posting):
    def __init__(self, body: bytes, content_type: str, key: str | None) -> None:
        self._values = parse_body(body, content_type)
        super().__init__(len(self._values), digest_of(body), key)

    def _batch(self, state: State, sampling: bool) -> Batch:
        return as_batch(self._values, state, sampling)
