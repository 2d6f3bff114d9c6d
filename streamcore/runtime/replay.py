"""Any log as messages, at full speed or at a multiple of its own pace."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._types import Integers
from ..errors import DataError, UsageError
from ..intake.rejects import Rejects
from ..records.batch import Batch, Fields, hints_of
from ..records.dates import NO_TIME
from ..records.field_types import FieldType, typed
from ..records.names import require_field
from ..records.numbers import DecimalMark, are_numbers
from ..records.objects import python_values
from ..records.times import TimeStyle, as_times, settled_style
from ..records.values import as_numbers, as_text, flat, mask
from ..spelling import option
from .contracts import ENVELOPE, Source

_SHORTEST_WAIT = 0.01


def messages_of(
    source: Source, time_field: str | None, rejects: Rejects, paced: bool
) -> Iterator[tuple[pa.Table, Integers]]:
    """Tables with `_value`, and with the rest of the envelope if there is one; and the rows' times."""
    if (sample := source.sample(Fields(ENVELOPE))) is None:
        return
    table, names = sample.records, sample.records.column_names
    is_text = hints_of(sample).text is not None
    verbatim = "_value" in names
    if time_field is None:
        time_field = "_timestamp" if verbatim else "time" if is_text and paced else None
    elif not verbatim:
        time_field = require_field(time_field, names, sample.place(0))
    if paced and time_field is None:
        raise UsageError(
            f"{option('speed')} needs {option('time')} FIELD, to know the log's own pace"
        )
    if not (verbatim or table.num_rows):
        raise DataError(f"nothing to replay. {sample.rejects[0].place}: {sample.rejects[0].cause}")
    numbers = frozenset(
        name for name in names if name != time_field and _holds_quantities(flat(table[name]))
    )
    fields = Fields(tuple(names), numbers)
    if verbatim:
        fields = Fields(tuple(dict.fromkeys([*ENVELOPE, str(time_field)])))
    style = (
        _pace_style(flat(table[time_field]), str(time_field))
        if time_field in names
        else TimeStyle()
    )
    previous = None
    for batch in source.read(fields, None):
        rejects.take(batch, None)
        if count := batch.records.num_rows:
            times = np.full(count, NO_TIME)
            if time_field is not None:
                times = as_times(flat(batch.records[time_field]), style, previous)
                previous = int(times.max()) if times.max() > NO_TIME else previous
            values = None if verbatim else _values(batch, numbers, is_text)
            yield batch.records if values is None else pa.table({"_value": values}), times


def _pace_style(sample: pa.Array, field: str) -> TimeStyle:
    """Only the gaps between times matter, so a zone that is in doubt is no reason to stop."""
    try:
        return settled_style(sample, field, TimeStyle())
    except DataError:
        if (as_times(sample.drop_null()) == NO_TIME).mean() > 0.5:
            raise
        return TimeStyle()


def _values(batch: Batch, numbers: frozenset[str], is_text: bool) -> pa.Array:
    """Lines of text and of JSON go as they are. Rows of CSV become JSON."""
    records = batch.records
    if is_text or batch.raw(0).lstrip().startswith("{"):
        raws = map(batch.raw, range(records.num_rows))
        return pa.array(
            [raw if is_text else " ".join(raw.split("\n")) for raw in raws], pa.large_binary()
        )
    columns = {
        name: _numbers(flat(records[name]), (batch.decimals or {}).get(name))
        if name in numbers
        else python_values(records[name])
        for name in records.column_names
    }
    rows = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    return pa.array(map(msgspec.json.Encoder(enc_hook=str).encode, rows), pa.large_binary())


def _holds_quantities(column: pa.Array) -> bool:
    """Numbers, but not codes such as 08123 or long ids, which a float would change."""
    if not are_numbers(as_text(column[:1000]).fill_null("").to_pylist()):
        return False
    return not mask(pc.match_substring_regex(as_text(column), r"^(0\d+|-?\d{16,})$")).any()


def _numbers(column: pa.Array, decimal: DecimalMark | None) -> list[object]:
    """A cell that is no number keeps its text."""
    floats, others = as_numbers(typed(column, FieldType("number", decimal), None, True))
    numbers = pa.array(floats, from_pandas=True)
    with suppress(pa.ArrowInvalid):  # Some have fractions.
        numbers = numbers.cast(pa.int64())
    cells: list[object] = numbers.to_pylist()
    if others is not None:
        for row in np.flatnonzero(others).tolist():
            cells[row] = python_values(column.slice(row, 1))[0]
    return cells


class Pacer:
    """Holds each row back until its time has come. One that is late, or has no time, goes at once."""

    def __init__(
        self,
        speed: float,
        clock: Callable[[], float] = time.monotonic,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        self._speed, self._clock, self._sleep = speed, clock, sleep
        self._origin: tuple[int, float] | None = None

    def release(self, table: pa.Table, times: Integers) -> Iterator[pa.Table]:
        known = times != NO_TIME
        if self._origin is None and known.any():
            self._origin = int(times[known.argmax()]), self._clock()
        first, begun = self._origin or (0, self._clock())
        seconds = (np.where(known, times, first) - first) / 1e6
        due = np.maximum.accumulate(begun + seconds / self._speed)
        sent = 0
        while sent < len(due):
            if (wait := due[sent] - self._clock()) > 0:
                self._sleep(min(max(wait, _SHORTEST_WAIT), 3600))
            if (ready := int(np.searchsorted(due, self._clock(), "right"))) > sent:
                yield table.slice(sent, ready - sent)
                sent = ready
