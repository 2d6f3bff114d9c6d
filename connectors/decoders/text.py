"""Values that are plain text, such as the entries of a log."""

import re
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from streamcore.errors import UsageError
from streamcore.events.frames import select
from streamcore.events.names import fold, match_field
from streamcore.events.schema import MESSAGE
from streamcore.events.values import uncoloured
from streamcore.runtime import Decoded, Decoder, Fields, ReadOptions

from .json import NOT_UTF8

#: The ISO, syslog and Apache spellings.
TIME_STAMP = (
    r"\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z| ?[+-]\d\d:?\d\d)?"
    r"|[A-Z][a-z]{2} +\d\d? \d\d:\d\d:\d\d(?:\.\d+)?(?: (?:19|20)\d\d\b)?"
    r"|\d\d/[A-Z][a-z]{2}/\d{4}:\d\d:\d\d:\d\d(?: [+-]\d{4})?"
)
_MESSAGE_NAMES = (MESSAGE, "msg", "text", "content")
_TIME_NAMES = ("time", "timestamp", "ts", "datetime")


class TextDecoder(Decoder):
    """A record has `message`, and either the groups of `--pattern` or the first `time` in it."""

    def __init__(self, options: ReadOptions) -> None:
        self.pattern = None if options.pattern is None else _compile(options.pattern)

    def decode(self, values: Sequence[bytes], fields: Fields | None) -> Decoded:
        return self.decode_column(pa.array(values, pa.binary()), fields)

    def decode_column(self, values: pa.Array, fields: Fields | None) -> Decoded:
        failures: dict[int, str] = {}
        try:
            texts = values.cast(pa.string())
        except pa.ArrowInvalid:
            texts = pa.array(
                [_text(v, index, failures) for index, v in enumerate(values.to_pylist())],
                pa.string(),
            )
        texts = pc.utf8_rtrim(uncoloured(texts), "\r\n")
        if self.pattern is not None:
            columns = _groups(self.pattern, texts.to_pylist(), failures)
        else:
            columns = {MESSAGE: texts.drop_null()}
            if fields is None or any(fold(name) == "time" for name in fields.names):
                stamps = pc.extract_regex(columns[MESSAGE], f"(?P<time>{TIME_STAMP})")
                columns["time"] = pc.struct_field(stamps, "time")
        natural = {"text": _first_present(_MESSAGE_NAMES, columns)}
        if self.pattern is not None and (time := _first_present(_TIME_NAMES, columns)):
            natural["time"] = time
        table = pa.table(columns, metadata=natural)
        return Decoded(select(table, fields and fields.names, "the text"), failures)


def _compile(pattern: str) -> re.Pattern[str]:
    try:
        compiled = re.compile(re.sub(r"(?<!\\)\(\?<(?=\w)", "(?P<", pattern))
    except (re.error, RecursionError, OverflowError) as error:
        raise UsageError(f"--pattern is not a regular expression: {error}") from None
    if not compiled.groupindex:
        raise UsageError("--pattern needs named groups, such as (?P<time>\\S+) (?P<message>.*)")
    return compiled


def _text(value: bytes, index: int, failures: dict[int, str]) -> str | None:
    try:
        return value.decode()
    except UnicodeDecodeError:
        failures[index] = NOT_UTF8
        return None


def _groups(
    pattern: re.Pattern[str], texts: list[str | None], failures: dict[int, str]
) -> dict[str, pa.Array]:
    """The pattern is matched on an entry's first line. Its other lines join the message."""
    matches, wholes, rests = [], [], []
    for index, text in enumerate(texts):
        if text is not None:
            first, newline, rest = text.partition("\n")
            if (match := pattern.search(first.rstrip("\r"))) is None:
                failures[index] = "the line does not match --pattern"
            else:
                matches.append(match)
                wholes.append(text)
                rests.append(newline + rest)
    columns = {
        name: pa.array([m[name] for m in matches], pa.string()) for name in pattern.groupindex
    }
    if message := _first_present(_MESSAGE_NAMES, columns):
        ends = pa.array(rests, pa.string())
        return columns | {message: pc.binary_join_element_wise(columns[message], ends, "")}
    return columns | {MESSAGE: pa.array(wholes, pa.string())}


def _first_present(names: Sequence[str], columns: dict[str, pa.Array]) -> str:
    return next(filter(None, (match_field(name, columns) for name in names)), "")
