"""OTLP over HTTP: a request as a posting, and the replies that its specification asks for."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
import pyarrow as pa
from google.protobuf.json_format import MessageToDict
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceResponse
from starlette.responses import Response

from ..errors import UsageError
from ..intake.binding import SAMPLE_ROWS
from ..records.batch import Batch, hints_of
from ..records.dates import NO_TIME
from ..records.times import as_times
from ..records.values import flat
from ..runtime import Split
from ..state.state import State
from .content_types import JSON, PROTOBUF
from .log_posts import TIME, log_batch, log_decoder, takes_text
from .posting import MOST_RECORDS, MalformedBodyError, Posting, digest_of

LOGS_PATH = "/v1/logs"
_FORMATS = {PROTOBUF: "otlp_proto", JSON: "otlp_json"}
OTLP_TYPES = tuple(_FORMATS)
# The numbers of google.rpc.Code. Any other refusal is an invalid argument.
_INVALID_ARGUMENT, _CODES = 3, {401: 16, 403: 7, 405: 12, 408: 4, 409: 9, 413: 8, 503: 14}


class _Times(msgspec.Struct):
    time: str | None = None
    observed_time: str | None = None


class LogsPosting(Posting):
    def __init__(self, body: bytes, content_type: str, key: str | None, state: State) -> None:
        self._format = _FORMATS[content_type]
        split = log_decoder(self._format, state).split([body])
        assert split is not None
        if split.parts == [body] and split.failures:
            raise MalformedBodyError(split.failures[0])
        if len(split.parts) > MOST_RECORDS:
            raise MalformedBodyError(f"a request may have at most {MOST_RECORDS:,} records")
        self._split, digest = split, digest_of(body)
        # An exporter sends no key, but it retries with the very same bytes.
        if key is None and _is_unrepeatable(split):
            key = f"otlp {digest}"
        super().__init__(len(split.parts), digest, key)

    def _batch(self, state: State, sampling: bool) -> Batch:
        if not takes_text(state):
            raise UsageError(
                "this summary's events are numbers, so it takes no logs. Serve them from a "
                "state file of their own"
            )
        split, decoder = self._split, log_decoder(self._format, state)
        if not sampling:
            batch = log_batch(split, decoder, state.schema, "record {}".format)
            return _with_typed_times(batch, state.schema.time)
        failures = {at: cause for at, cause in split.failures.items() if at < SAMPLE_ROWS}
        first = Split(split.parts[:SAMPLE_ROWS], split.origins[:SAMPLE_ROWS], failures)
        batch = log_batch(first, decoder, None, "record {}".format)
        # Later records will have times, even if these have none.
        return dataclasses.replace(batch, hints=hints_of(batch)._replace(time=TIME))


def _is_unrepeatable(split: Split) -> bool:
    """Whether its times show that no other request can have the same bytes.

    Alike records within one tick of a coarse clock could make two alike requests.
    """
    decode = msgspec.json.Decoder(_Times).decode
    times = (decode(part) for at, part in enumerate(split.parts) if at not in split.failures)
    return any(_has_microseconds(own.time) or _has_microseconds(own.observed_time) for own in times)


def _has_microseconds(time: str | None) -> bool:
    return time is not None and "." in time and not time.endswith("000Z")


def _with_typed_times(batch: Batch, field: str | None) -> Batch:
    """So that a `--time-format` which is meant for the server's source does not apply to them."""
    if field is None:
        return batch
    times = as_times(flat(batch.records[field]))
    column = pa.array(times, pa.timestamp("us", "UTC"), times == NO_TIME)
    records = batch.records.set_column(batch.records.column_names.index(field), field, column)
    return dataclasses.replace(batch, records=records)


def success(receipt: Mapping[str, Any], content_type: str) -> Response:
    reply = ExportLogsServiceResponse()
    if receipt["rejected"]:
        errors: Sequence[str] = receipt["errors"] or ["as when this request first came"]
        reply.partial_success.rejected_log_records = receipt["rejected"]
        reply.partial_success.error_message = "; ".join(errors)
    return _encoded(reply, content_type, 200, None)


def failure(
    status: int, detail: str, content_type: str, headers: Mapping[str, str] | None
) -> Response:
    # To an exporter, 400 is the one status for data that cannot be taken.
    status = 400 if status == 422 else status
    reply = Status(code=_CODES.get(status, _INVALID_ARGUMENT), message=detail)
    return _encoded(reply, content_type, status, headers)


def _encoded(
    reply: Any, content_type: str, status: int, headers: Mapping[str, str] | None
) -> Response:
    if content_type == PROTOBUF:
        return Response(reply.SerializeToString(), status, headers, PROTOBUF)
    return Response(msgspec.json.encode(MessageToDict(reply)), status, headers, JSON)
