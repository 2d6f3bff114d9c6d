"""`streamcore record` and `replay`."""

import os
import sys
from contextlib import closing, nullcontext
from functools import partial

import msgspec
import pyarrow as pa

from ..access import NO_FILE, open_within
from ..errors import DataError, UsageError
from ..intake.rejects import Rejects
from ..runtime import Fields, ReadOptions, Sink
from ..runtime.contracts import ENVELOPE
from ..runtime.plugins import open_sink, open_sources, scheme_of
from ..runtime.replay import Pacer, messages_of
from ..store.files import replacing
from ..store.recording_v1 import heading, lines_for
from .flags import Bounding, Connecting, given
from .job import check_choices, require_distinct
from .progress import progress_bar, stop_on_signal
from .terminal import inert, say

_CODECS = {".gz": "gzip", ".zst": "zstd"}


def record(location: str, output: str, bounding: Bounding, follow: bool) -> None:
    if scheme_of(location) == "file":
        raise UsageError(
            "record captures a topic, such as kafka://host:9092/events. A file can be replayed as it is"
        )
    codec, count = _CODECS.get(os.path.splitext(output)[1]), 0
    (source,) = open_sources([location], _options(bounding, follow=follow))
    with (
        stop_on_signal() as stop,
        closing(source),
        # What a follower has captured must survive a crash; a bounded capture appears whole.
        nullcontext(sys.stdout.buffer)
        if output == "-"
        else open(output, "wb", opener=partial(open_within, NO_FILE))
        if follow
        else replacing(output) as file,
        progress_bar([source], lambda: count) as update,
    ):

        def write(data: bytes) -> None:
            file.write(pa.compress(data, codec, asbytes=True) if codec else data)
            file.flush()

        write(heading(location.rstrip("/").rpartition("/")[2]))
        for batch in source.read(Fields(ENVELOPE), None):
            if batch.records.num_rows:
                write(lines_for(batch.records))
                count += batch.records.num_rows
            update()
            if stop.is_set():
                break
    say(f"recorded {count:,} messages")


def replay(
    log: str, target: str, speed: float | None, time: str | None, connecting: Connecting
) -> None:
    if speed is not None and not 0 < speed < float("inf"):
        raise UsageError(f"--speed must be a positive number, not {speed:g}")
    if target != "-" and scheme_of(target) == "file":
        raise UsageError("--to takes kafka://host:port/topic, or - for standard output")
    require_distinct(target, log)
    options, rejects, count = _options(connecting), Rejects(), 0
    (source,) = open_sources([log], options)
    pacer = None if speed is None else Pacer(speed)
    with closing(source), _Printer() if target == "-" else open_sink(target, options) as sink:
        for table, times in messages_of(source, time, rejects, pacer is not None):
            for due in [table] if pacer is None else pacer.release(table, times):
                sink.write(due)
            count += table.num_rows
    if rejects.counts and not count:
        raise DataError(f"nothing to replay. {next(iter(rejects.firsts.values()))}")
    say(*rejects.report(), f"replayed {count:,} messages")


def _options(flags: Connecting, **more: bool) -> ReadOptions:
    check_choices(given(flags))
    return msgspec.convert(given(flags) | more, ReadOptions)


class _Printer(Sink):
    """Each value on a line of standard output."""

    def write(self, records: pa.Table) -> None:
        values = records["_value"].drop_null().to_pylist()
        if sys.stdout.isatty():
            values = [inert(value.decode(errors="backslashreplace")).encode() for value in values]
        sys.stdout.buffer.write(b"".join(value + b"\n" for value in values))
        sys.stdout.buffer.flush()

    def close(self, *, failed: bool = False) -> None:
        pass
