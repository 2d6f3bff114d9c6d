"""Log files in a known layout: finding which, and joining the lines of each entry."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamcore.runtime import Decoded, Fields, ReadOptions
from streamcore.toolkit import mask

from ...arrays import Integers, Mask
from ...decoders.layouts import LAYOUTS, TRACE
from ...decoders.log_objects import is_log_record
from ...decoders.logs import (
    Lines,
    as_records,
    from_objects,
    hints_for,
    layouts_named,
    mismatch,
    split_lines,
    unwrapped,
)
from ...decoders.text import first_times, texts_of
from .blocks import BlockParser, Parsed, line_column, whole_lines
from .lines import LONGEST_ENTRY, filled_lines
from .slow_queries import SlowQueries, is_slow_query_log

#: The share of a file's first lines, traces apart, that a layout must fit.
_FITTING, _JUDGED = 0.6, 500
# A damaged JSON record, and a remark of journalctl's, belong to no other line.
_ALONE = r'^(?:\{"|-- .* --$)'
_EXPORT = b"__CURSOR="


def find_layout(head: bytes, options: ReadOptions) -> str | None:
    """It is `auto` for a followed log that may have written only its banner so far."""
    if (asked := str(options.layout)) not in ("auto", "container"):
        return None if asked == "none" else layouts_named(asked)[0]
    names = (name for name, layout in LAYOUTS.items() if asked == "auto" or layout.is_container)
    is_early = asked == "auto" and options.follow and head.count(b"\n") < _JUDGED
    return next((name for name in names if fits(head, name)), "auto" if is_early else None)


def fits(head: bytes, layout: str) -> bool:
    if layout == "mysql":
        return is_slow_query_log(head)
    if layout == "journald" and head.startswith(_EXPORT):
        return True
    texts = texts_of(filled_lines(*line_column(head, len(head)))[0][:_JUDGED], {}).drop_null()
    texts = texts.filter(pc.invert(pc.match_substring_regex(texts, f"^(?:{TRACE})")))
    lines = split_lines(texts, [layout])
    fitting = int(lines.is_matched.sum())
    if layout == "json":
        fitting = sum(map(is_log_record, lines.objects or ()))
    return fitting > _FITTING * len(texts)


def parser_for_layout(layout: str, head: bytes, options: ReadOptions) -> BlockParser:
    if layout == "mysql":
        return SlowQueries(options)
    is_export = layout == "journald" and not head.lstrip().startswith(b"{")
    return JournalExport() if is_export else LogEntries(layout, options)


class LogEntries(BlockParser):
    """A line that fits no layout has no time of its own, so it joins the entry before it.

    One with no entry to join is an entry by itself. Under `auto` each line has its own layout, or
    none, and so only a stack trace joins.
    """

    is_log = True

    def __init__(self, layout: str, options: ReadOptions) -> None:
        self._layout, self._multiline = layout, options.multiline
        self._is_open, self.hints = layout == "auto", hints_for(layout)
        self._is_container = not self._is_open and LAYOUTS[layout].is_container
        self.block_factor = 1.5 if layout == "plain" else 1.0
        self._joins = layout != "access" and not self._is_container
        # The last entry may have lines still to come. Whoever follows a log wants it at once.
        self._holds_last = options.multiline or (self._joins and not options.follow)

    def parse(self, buffer: bytes, fields: Fields | None, final: bool) -> Parsed:
        used, failures = whole_lines(buffer, final), dict[int, str]()
        values, spans = filled_lines(*line_column(buffer, used))
        lines = split_lines(
            texts_of(values, failures), layouts_named(self._layout), not self._is_open
        )
        heads, is_part = self._heads(lines)
        count = len(heads) if final else self._whole_entries(lines, heads, used - spans[:, 0])
        used = int(spans[count, 0]) if count < len(heads) else used
        heads, spans = heads[:count], spans[:count].copy()
        firsts = np.flatnonzero(heads == np.arange(count))
        entries = lines.take(firsts) if len(firsts) < count else lines.first(count)
        if len(firsts) < count:
            entries.columns["message"] = _joined(lines.columns["message"], heads, is_part)
            np.maximum.at(spans[:, 1], heads, spans[:, 1].copy())
        bad = np.flatnonzero(~entries.is_matched).tolist()
        causes = {at: failures.get(int(firsts[at]), mismatch(self._layout)) for at in bad}
        if fields is None or fields.text is not None:
            causes = {at: cause for at, cause in causes.items() if int(firsts[at]) in failures}
        if causes:
            entries = entries.take(np.delete(np.arange(len(firsts)), list(causes)))
        entries = unwrapped(entries)
        if self._is_open:
            entries.columns["time"] = first_times(
                entries.columns["message"], entries.column("time")
            )
        self.hints = hints_for(self._layout, None if self._is_open else entries)
        records = as_records(entries, fields, self.hints.apart)
        return Parsed.of(
            used, spans[firsts] if len(firsts) < count else spans, Decoded(records, causes)
        )

    def _heads(self, lines: Lines) -> tuple[Integers, Mask]:
        """The first line of each line's entry, and which lines are the rest of a partial one."""
        message, heads = lines.columns["message"], np.arange(len(lines.is_matched))
        earlier, is_part = heads - 1, np.zeros(len(heads), bool)
        goes_on = ~lines.is_matched & self._joins
        if goes_on.any():
            goes_on &= mask(pc.invert(pc.match_substring_regex(message, _ALONE)))
        if self._is_open:
            goes_on &= mask(pc.match_substring_regex(message, f"^(?:{TRACE})"))
        if self._is_container or self._is_open:
            is_partial = mask(pc.equal(lines.column("tag"), "P"))
            for rows in _streams(lines):
                is_part[rows[1:]] = is_partial[rows[:-1]]
                earlier[rows[1:]] = np.where(is_part[rows[1:]], rows[:-1], rows[1:] - 1)
                if self._multiline:
                    goes_on[rows[1:]] = np.diff(rows) == 1
            goes_on &= mask(pc.match_substring_regex(message, f"^(?:{TRACE}|$)"))
        for row in np.flatnonzero((goes_on | is_part) & (earlier >= 0)).tolist():
            if lines.is_matched[heads[earlier[row]]]:
                heads[row] = heads[earlier[row]]
        return heads, is_part

    def _whole_entries(self, lines: Lines, heads: Integers, distances: Integers) -> int:
        """How many lines there are before any entry that may go on. `distances` are to the end."""
        ends = [len(heads) - 1] if self._holds_last and len(heads) else []
        ends += [r[-1] for r in _streams(lines) if lines.column("tag")[r[-1]].as_py() == "P"]
        count = min(
            (heads[e] for e in ends if distances[heads[e]] < LONGEST_ENTRY), default=len(heads)
        )
        while count < len(heads) and (earliest := heads[count:].min()) < count:
            count = earliest
        return int(count)


class JournalExport(BlockParser):
    """What `journalctl -o export` writes: a line for each field, and a blank one after each entry."""

    hints, by_line, is_log = hints_for("journald"), False, True

    def parse(self, buffer: bytes, fields: Fields | None, final: bool) -> Parsed:
        records, ends, place = list[dict[str, Any]](), [0], 0
        record: dict[str, Any] = {}
        data = buffer + b"\n\n" if final else buffer
        while (end := data.find(b"\n", place)) >= 0:
            name, is_text, value = data[place:end].removesuffix(b"\r").partition(b"=")
            if name and not is_text:  # Its length follows, and then its bytes.
                start = end + 9
                end = start + int.from_bytes(data[end + 1 : start], "little")
                value = data[start:end]
            place = min(end + 1, len(data))
            if name:
                record[name.decode(errors="replace")] = value.decode(errors="backslashreplace")
            elif record:
                records.append(record)
                record = {}
                ends.append(min(place, len(buffer)))
        spans = np.column_stack([ends[:-1], ends[1:]]).astype(np.int64)
        used = len(buffer) if final else ends[-1]
        cut = [(ends[-1], used, "the entry is cut short")] if final and record else []
        table = as_records(from_objects(records, "journald"), fields, LAYOUTS["journald"].apart)
        return Parsed(used, table, lambda: spans, cut)


def _streams(lines: Lines) -> list[Integers]:
    if "tag" not in lines.columns:
        return []
    rows = (np.flatnonzero(mask(pc.equal(lines.column("stream"), n))) for n in ("stdout", "stderr"))
    return [own for own in rows if len(own)]


def _joined(messages: pa.Array, heads: Integers, is_part: Mask) -> pa.Array:
    order = np.argsort(heads, kind="stable")
    is_first = heads[order] == order
    breaks = pc.if_else(is_first | is_part[order], "", "\n")
    pieces = pc.binary_join_element_wise(breaks, messages.take(order), "")
    starts = np.append(np.flatnonzero(is_first), len(order)).astype(np.int32)
    return pc.binary_join(pa.ListArray.from_arrays(starts, pieces), "")
