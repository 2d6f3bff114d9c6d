"""Values that are plain text, such as the entries of a log."""

from collections.abc import Collection, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streamcore.runtime import Decoded, Decoder, Fields, Hints, ReadOptions
from streamcore.toolkit import Stamps, fold, is_ascii, mask, match_field, select, uncoloured

from .json import NOT_UTF8
from .layouts import ANY_TIME
from .pattern import Pattern

_NO_MATCH = "the line does not match --pattern"
_TOO_SLOW = "--pattern takes too long on the line"
_MESSAGE = "message"
_MESSAGE_NAMES = (_MESSAGE, "msg", "text", "content")
_TIME_NAMES = ("time", "timestamp", "ts", "datetime")


class TextDecoder(Decoder):
    """A record has `message`, and either the groups of `--pattern` or the first `time` in it."""

    def __init__(self, options: ReadOptions) -> None:
        self.pattern = None if options.pattern is None else Pattern(options.pattern)
        groups = [] if self.pattern is None else self.pattern.names
        text, time = (_first_present(names, groups) for names in (_MESSAGE_NAMES, _TIME_NAMES))
        self.hints = Hints(text or _MESSAGE, time)

    def decode(self, values: Sequence[bytes], fields: Fields | None) -> Decoded:
        return self.decode_column(pa.array(values, pa.binary()), fields)

    def decode_column(self, values: pa.Array, fields: Fields | None) -> Decoded:
        failures: dict[int, str] = {}
        texts = texts_of(values, failures)
        if self.pattern is not None:
            columns = _groups(self.pattern, texts, failures, fields and fields.text)
        else:
            columns = {_MESSAGE: texts.drop_null()}
            if fields is None or any(fold(name) == "time" for name in fields.names):
                columns["time"] = first_times(columns[_MESSAGE], Stamps.of(columns[_MESSAGE]).times)
        return Decoded(select(pa.table(columns), fields and fields.names, "the text"), failures)


def first_times(lines: pa.Array, known: pa.Array) -> pa.Array:
    """Where none is known, the first time stamp anywhere in the line."""
    if not known.null_count:
        return known
    stamps = pc.extract_regex(lines.filter(known.is_null()), ANY_TIME)
    either = (pc.struct_field(stamps, group.name) for group in stamps.type)
    return pc.replace_with_mask(known, known.is_null(), pc.binary_join_element_wise(*either, ""))


def texts_of(values: pa.Array, failures: dict[int, str]) -> pa.Array:
    """Null where a value is not UTF-8. A log that was truncated under its writer has zeros in it."""
    try:
        texts = values.view(pa.string()) if is_ascii(values) else values.cast(pa.string())
    except pa.ArrowInvalid:
        each = enumerate(values.to_pylist())
        texts = pa.array([_text(value, index, failures) for index, value in each], pa.string())
    return uncoloured(pc.ascii_trim(texts, "\0\r\n"))


def _text(value: bytes, index: int, failures: dict[int, str]) -> str | None:
    try:
        return value.decode()
    except UnicodeDecodeError:
        failures[index] = NOT_UTF8
        return None


def _groups(
    pattern: Pattern, texts: pa.Array, failures: dict[int, str], text: str | None
) -> dict[str, pa.Array]:
    """The pattern is matched on an entry's first line. Its other lines join the message.

    An entry that does not match is kept if there is a `text` field to hold it.
    """
    firsts, rests = texts, None
    if mask(pc.match_substring(texts, "\n")).any():
        parts = pc.extract_regex(texts, r"(?s)^(?P<first>[^\n]*)(?P<rest>.*)")
        firsts, rests = pc.utf8_rtrim(pc.struct_field(parts, 0), "\r"), pc.struct_field(parts, 1)
    groups, is_matched, is_slow = pattern.search(firsts)
    if not (message := _first_present(_MESSAGE_NAMES, groups)):
        groups[_MESSAGE] = texts
    elif rests is not None:
        groups[message] = pc.binary_join_element_wise(groups[message], rests, "")
    is_kept = is_matched
    if not is_matched.all() and (field := text and match_field(text, groups)):
        groups = {name: pc.if_else(is_matched, column, None) for name, column in groups.items()}
        groups[field] = pc.if_else(is_matched, groups[field], texts)
        is_kept = mask(texts.is_valid())
    for index in np.flatnonzero(~is_kept).tolist():
        failures.setdefault(index, _TOO_SLOW if is_slow[index] else _NO_MATCH)
    return {name: column.filter(is_kept) for name, column in groups.items()}


def _first_present(names: Sequence[str], fields: Collection[str]) -> str | None:
    return next(filter(None, (match_field(name, fields) for name in names)), None)
