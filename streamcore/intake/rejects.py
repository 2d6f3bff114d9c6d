"""Counting, reporting and keeping the records that cannot be taken."""

from collections import Counter
from collections.abc import Callable, Iterator
from heapq import merge
from typing import BinaryIO

import msgspec

from ..errors import DataError, UsageError
from ..records.batch import Batch, Reject
from ..records.encode import EncodedRecords
from ..spelling import option, setting

_MOST_CAUSES_SHOWN = 12
# Once records have been taken, fewer bad ones in a row than this are only bad records.
_STREAK = 100


class Rejects:
    """`file` receives each rejected record as a line of JSON."""

    def __init__(self, *, fail: bool = False, file: BinaryIO | None = None) -> None:
        self._fail, self._file = fail, file
        self.counts: Counter[str] = Counter()
        #: For each cause, the place and the detail of its first record.
        self.firsts: dict[str, str] = {}
        #: Why no record is being taken, while that is so.
        self.streak: str | None = None
        #: Called with each batch that has any.
        self.on_rejected: Callable[[Batch, EncodedRecords | None], None] = lambda *_: None
        self._in_a_row, self._has_taken = 0, False
        self._gaps: set[str] = set()
        self._seen = self._untimed = 0

    def take(self, batch: Batch, encoded: EncodedRecords | None) -> Counter[str]:
        """Returns the batch's counts by cause, or raises at the first if told to fail."""
        counts = Counter(reject.cause for reject in batch.rejects)
        # A reject comes before the row whose number it has, and so sorts first.
        firsts = {r.cause: (r.row, 0, f"{r.place}: {r.cause}") for r in reversed(batch.rejects)}
        if encoded is not None and encoded.faults.causes:
            faults = encoded.faults
            self._gaps |= faults.gaps
            counts.update(faults.counts())
            for row in faults.first_rows():
                if (cause := faults.cause(row)) not in self.firsts:
                    firsts[cause] = row, 1, f"{batch.place(row)}: {faults.detail(row)}"
        if counts:
            self.on_rejected(batch, encoded)
        if counts and self._file is not None:
            faulty = _faulty(batch, encoded)
            for reject in merge(batch.rejects, faulty, key=lambda reject: reject.row):
                record = {"place": reject.place, "cause": reject.cause, "record": reject.raw}
                self._file.write(msgspec.json.encode(record) + b"\n")
                if self._fail:
                    break
            self._file.flush()
        if counts and self._fail:
            raise DataError(min(firsts.values(), key=lambda first: first[:2])[2])
        self.counts.update(counts)
        self._seen += batch.records.num_rows
        if encoded is not None and encoded.are_stamped is not None:
            self._untimed += int((~encoded.are_stamped).sum())
        self.firsts = {cause: first[2] for cause, first in firsts.items()} | self.firsts
        self._follow_streak(counts, encoded)
        return counts

    def _follow_streak(self, counts: Counter[str], encoded: EncodedRecords | None) -> None:
        if encoded is not None and (len(encoded.places) or encoded.filtered):
            self.streak, self._in_a_row, self._has_taken = None, 0, True
        elif counts:
            self._in_a_row += counts.total()
            if self._in_a_row >= _STREAK or not self._has_taken:
                why = self.firsts[counts.most_common(1)[0][0]]
                self.streak = f"every record is being rejected, {self._in_a_row:,} in a row. {why}"

    def report(self) -> list[str]:
        lines = []
        if self._untimed:
            have = "line has" if self._untimed == 1 else "lines have"
            lines.append(
                f"{self._untimed:,} {have} no time that can be read, and took that of the line before"
            )
        if not (total := self.counts.total()):
            return lines
        lines += [f"rejected {total:,} {'record' if total == 1 else 'records'}:"]
        for cause, count in self.counts.most_common(_MOST_CAUSES_SHOWN):
            lines.append(f"{count:>10,}  {'first at ' if count > 1 else 'at '}{self.firsts[cause]}")
        if len(self.counts) > _MOST_CAUSES_SHOWN:
            lines.append(f"and {len(self.counts) - _MOST_CAUSES_SHOWN} more causes")
        if 100 * sum(self.counts[cause] for cause in self._gaps) > self._seen:
            lines.append(f"{setting('fill', 'nearest')} keeps the records that lack a feature")
        return lines


def _faulty(batch: Batch, encoded: EncodedRecords | None) -> Iterator[Reject]:
    if encoded is not None:
        for row in encoded.faults.rows.tolist():
            yield Reject(row, batch.place(row), encoded.faults.cause(row), batch.raw(row))


def checked_on_error(on_error: str) -> str:
    if on_error not in ("fail", "skip"):
        raise UsageError(f"{option('on_error')} must be 'fail' or 'skip', not {on_error!r}")
    return on_error
