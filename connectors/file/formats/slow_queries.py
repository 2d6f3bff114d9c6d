"""MySQL's log of slow queries, whose entries are some comments and then a statement."""

import re

import numpy as np
import pyarrow.compute as pc

from streamcore.runtime import Decoded, Fields, ReadOptions

from ...decoders.logs import as_records, hints_for, split_lines
from ...decoders.text import texts_of
from .blocks import BlockParser, Parsed, column_at, whole_lines
from .lines import LONGEST_ENTRY, filled_lines

# The time is left out while it stays the same. After a restart there is a banner.
_START = re.compile(
    rb"^(?:(?:# Time: .*\n)?# User@Host: |# Time: .*\n?\Z|\S+, Version: .* started with:)",
    re.MULTILINE,
)
_ENDED = re.compile(rb"\nSET timestamp=.*\n(?s:.*);[ \t\r]*\n\Z")


def is_slow_query_log(head: bytes) -> bool:
    return (
        re.search(rb"^# User@Host: .*\n(?:#.*\n)?# Query_time: ", head[:4096], re.MULTILINE)
        is not None
    )


class SlowQueries(BlockParser):
    hints, is_log = hints_for("mysql"), True

    def __init__(self, options: ReadOptions) -> None:
        self._follows = options.follow

    def parse(self, buffer: bytes, fields: Fields | None, final: bool) -> Parsed:
        used, failures = whole_lines(buffer, final), dict[int, str]()
        starts = sorted({0, *(found.start() for found in _START.finditer(buffer, 0, used))})
        is_ended = final or used - starts[-1] > LONGEST_ENTRY
        is_ended |= self._follows and _ENDED.search(buffer, starts[-1], used) is not None
        offsets = np.array([*starts, used] if is_ended and used else starts, np.int32)
        values, spans = filled_lines(column_at(buffer, offsets), offsets)
        texts = pc.replace_substring_regex(
            texts_of(values, failures).drop_null(), r"[ \t\r]+\n", "\n"
        )
        entries = split_lines(texts, ["mysql"])
        self.hints = hints_for("mysql", entries)
        records = as_records(entries, fields, self.hints.apart)
        return Parsed.of(int(offsets[-1]), spans, Decoded(records, failures))
