"""The latest rejected records of each cause. They are in memory alone."""

import re
import time
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from ..records.batch import Batch
from ..records.encode import EncodedRecords
from ..records.objects import python_values
from ..state.state import State

_MOST_CAUSES, _MOST_SAMPLES, _MOST_FIELDS, _LONGEST = 100, 3, 30, 300
# Finding a record's line takes time, which a stream of bad records should not spend on every batch.
_REST_SECONDS = 1

Sample = dict[str, Any]


class RejectSamples:
    """A sample shows no more of a record than the summary would have read of it."""

    def __init__(self) -> None:
        self._samples: dict[str, list[Sample]] = {}
        self._taken_at: dict[str, float] = {}

    def take(self, batch: Batch, encoded: EncodedRecords | None) -> None:
        found: dict[str, list[Sample]] = {}
        for cause, sample in (*self._unparsed(batch), *self._faulty(batch, encoded)):
            found.setdefault(cause, []).append(sample)
        for cause, samples in found.items():
            self._samples[cause] = [*self._samples.get(cause, []), *samples][-_MOST_SAMPLES:]
            self._taken_at[cause] = time.monotonic()

    def report(self, state: State) -> list[dict[str, Any]]:
        """The commonest cause first."""
        counts = sorted(state.tally.rejected.items(), key=lambda each: -each[1])
        return [
            {"cause": cause, "count": count, "samples": self._samples.get(cause, [])}
            for cause, count in counts
        ]

    def _wants(self, cause: str) -> bool:
        if cause not in self._taken_at:
            return len(self._samples) < _MOST_CAUSES
        is_rested = time.monotonic() - self._taken_at[cause] > _REST_SECONDS
        return is_rested or len(self._samples[cause]) < _MOST_SAMPLES

    def _unparsed(self, batch: Batch) -> Iterator[tuple[str, Sample]]:
        for cause in filter(self._wants, {reject.cause for reject in batch.rejects}):
            for reject in [each for each in batch.rejects if each.cause == cause][-_MOST_SAMPLES:]:
                outline = _outline(reject.raw, batch.records.column_names)
                yield cause, {"place": reject.place, "detail": cause, "record": outline}

    def _faulty(self, batch: Batch, encoded: EncodedRecords | None) -> Iterator[tuple[str, Sample]]:
        if encoded is None:
            return
        for code, cause in enumerate((faults := encoded.faults).causes, 1):
            if self._wants(cause):
                for row in np.flatnonzero(faults.codes == code)[-_MOST_SAMPLES:].tolist():
                    about = {"place": batch.place(row), "detail": faults.detail(row)}
                    yield cause, about | {"record": _fields(batch, row)}


def _fields(batch: Batch, row: int) -> dict[str, str | None]:
    names = batch.records.column_names[:_MOST_FIELDS]
    values = (
        python_values(batch.records[name].slice(row, 1).combine_chunks())[0] for name in names
    )
    texts = (None if value is None else _cut(str(value)) for value in values)
    return dict(zip(names, texts, strict=True))


def _outline(text: str, names: Collection[str]) -> str:
    """Its punctuation and the fields' names. The rest may be a secret that the summary never reads.

    >>> _outline('{"x": 1.5, "password": "a-b c", "y": ', ["x", "y"])
    '{"x": •, "•": "• •", "y": '
    """
    return re.sub(
        r"""[^\s"'{}\[\],;:|=]+""", lambda word: word[0] if word[0] in names else "•", _cut(text)
    )


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST]} …"
