"""The labelled rows of drafts, which end a resumable output without being committed to it."""

import base64
from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from ..errors import SourceError
from ..spelling import option
from ..store.columns import read_table, write_table
from .contracts import Sink, Source
from .feed import SourceBatch, hand_over_drafts

_DRAFTS = "drafts"


class HeldRows:
    """Wraps a sink, and holds back the rows of drafts until the run ends.

    The next run cuts those rows off the output, so they are saved with the positions.
    """

    def __init__(self, sink: Sink) -> None:
        self._sink = sink
        #: By source and key.
        self._rows: dict[str, list[str]] = {}
        self._draft: str | None = None

    def resume(self, sources: Sequence[Source]) -> Mapping[str, Any]:
        saved = self._sink.resume([source.name for source in sources])
        self._rows = dict(saved.get(_DRAFTS, {}))
        hand_over_drafts(self._rows, sources)
        return saved

    def begin(self, read: SourceBatch) -> None:
        """Call it before any of this batch's rows are written."""
        self._draft = read.draft
        self._rows.pop(read.withdrawn or "", None)
        for key in read.confirmed:
            self._release(self._rows.pop(key, []))
        if read.draft is not None:
            self._rows[read.draft] = []

    def write(self, records: pa.Table) -> None:
        if self._draft is None:
            self._sink.write(records)
        else:
            self._rows[self._draft].append(base64.b64encode(write_table(records)).decode())

    def commit(self, positions: Mapping[str, Any]) -> None:
        drafts = {key: list(rows) for key, rows in self._rows.items()}
        self._sink.commit({**positions, _DRAFTS: drafts} if drafts else positions)

    def finish(self, positions: Mapping[str, Any]) -> None:
        self.commit(positions)
        for rows in self._rows.values():
            self._release(rows)

    def _release(self, rows: list[str]) -> None:
        for text in rows:
            try:
                table = read_table(memoryview(base64.b64decode(text)))
            except (ValueError, OSError) as error:
                raise SourceError(f"the record of {option('resume')} is damaged: {error}") from None
            self._sink.write(table)
