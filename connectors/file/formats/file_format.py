"""A file's format, with the details that parsing it needs. It is decided once, reported, and saved."""

import codecs
import dataclasses
import re
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import cache
from typing import IO, TypeAlias

import msgspec

from streamcore import DataError, UsageError
from streamcore.runtime import Batch, Fields, Hints, ReadOptions
from streamcore.toolkit import is_our_own, open_decoder, recorded_topic

from ..bytes.content import Content, SheetContent, contents_of, ends_lines_with_cr
from ..bytes.opened import Opened
from .blocks import BOM, Block, BlockParser, read_blocks, whole_lines
from .delimited import Delimited
from .dialect import Dialect, sniff
from .json_document import JsonDocument, find_records, is_json_lines
from .lines import JsonLines, TextLog, ValueLines, is_stamped
from .log_entries import find_layout, fits, parser_for_layout
from .otlp import OTLP_FORMATS, Framing, OtlpRequests, array_opening, framing_of, is_otlp
from .partitions import partitions_of, with_partitions
from .recording import Recording

#: (file, name, fields, rows to skip) -> batches, each with the rows read so far as position.
RowReader: TypeAlias = Callable[[IO[bytes], str, Fields | None, int], Iterator[Batch]]

_FIRST_BYTES = {"parquet": (b"PAR1",), "npy": (b"\x93NUMPY",), "avro": (b"Obj\x01",),
                "arrow": (b"ARROW1", b"\xff\xff\xff\xff")}  # fmt: skip
_MOST_REPORTED = 10
_SUFFIXES = {"csv": "csv", "tsv": "csv", "tab": "csv", "psv": "csv", "jsonl": "jsonl", "ndjson": "jsonl",
             "json": "json", "geojson": "json", "log": "text", "parquet": "parquet", "pq": "parquet",
             "npy": "npy", "avro": "avro", "arrow": "arrow", "arrows": "arrow", "feather": "arrow"}  # fmt: skip


class FileFormat(msgspec.Struct, frozen=True, omit_defaults=True):
    name: str = msgspec.field(name="format")
    #: The bytes before the first record.
    start: int = 0
    dialect: Dialect | None = None
    #: Whether a JSON document is an array, and whether a log's entries begin with a time.
    is_array: bool = False
    is_stamped: bool = False
    #: A log's own layout, where one was asked for and found.
    log: str | None = None
    #: The path to a JSON document's array of records.
    records: str | None = None
    #: How OTLP's requests are set apart.
    framing: Framing | None = None


class FileFormats:
    """Those of one source's files."""

    def __init__(self, options: ReadOptions) -> None:
        self.options = msgspec.structs.replace(
            options, encoding=_encoding(options), delimiter=_delimiter(options)
        )
        self._latest: dict[tuple[str, bytes], FileFormat] = {}
        self._reported: set[str] = set()
        self._remarks: list[str] = []

    def of(
        self,
        content: Content,
        wanted: Fields,
        saved: FileFormat | None = None,
        named: str | None = None,
    ) -> FileFormat:
        """`named` is the format's name, for a position that was saved with only that name."""
        format = saved or self._latest.get(key := (content.name, content.head))
        if format is None:
            format = _decide(content, self.options, wanted, named)
            self._latest = {key: format}  # A sampled file is read next, and must be read alike.
        if format.dialect is not None:
            format = msgspec.structs.replace(
                format, dialect=format.dialect.with_decimals(_text_head(content))
            )
        if format != saved:
            self._report(format, content)
        return format

    def parser(self, format: FileFormat, content: Content, wanted: Fields) -> BlockParser:
        options = self.options
        if format.dialect is not None:
            return Delimited(format.dialect, _text_head(content), content.name, options.decimal)
        if format.log is not None:
            return parser_for_layout(format.log, _text_head(content), options)
        if format.framing is not None:
            return OtlpRequests(format.framing, options)
        if format.name == "json":
            return JsonDocument(format.is_array, format.start)
        if format.name == "text":
            return TextLog(format.is_stamped, options)
        if format.name == "recording":
            return Recording(content.head, content.name, options, wanted)
        return (
            JsonLines()
            if format.name == "jsonl"
            else ValueLines(open_decoder(format.name, options))
        )

    def first_records(self, opened: Opened, wanted: Fields, is_named: bool) -> Batch | None:
        """None if it has none. Nor is an output of ours an input, unless the user named it."""
        for content in contents_of(opened, self.options):
            if not is_named and is_our_own(content.head):
                return None
            if not content.head.strip():
                continue
            if (batch := self._first(content, wanted, self.of(content, wanted))) is not None:
                return self._as_sample(batch, content)
        return None

    def _as_sample(self, batch: Batch, content: Content) -> Batch:
        if added := partitions_of(content.name, batch.records.column_names):
            hints = (batch.hints or Hints())._replace(partitions=tuple(added))
            batch = dataclasses.replace(with_partitions(batch, added), hints=hints)
        return self.reporting(dataclasses.replace(batch, place=lambda _: content.name))

    def columns(self, content: Content, wanted: Fields, format: FileFormat) -> list[str]:
        if format.name == "parquet":
            from .binary import parquet_columns

            return parquet_columns(content.seekable(), content.name)
        batch = self._first(content, wanted, format)
        return [] if batch is None else list(batch.records.column_names)

    def _first(self, content: Content, wanted: Fields, format: FileFormat) -> Batch | None:
        follow = self.options.follow
        if (read_rows := row_reader(format)) is not None:
            batch = next(read_rows(content.seekable(), content.name, None, 0), None)
        elif (parser := self.parser(format, content, wanted)).has_batches:
            line = 1 + content.head.count(b"\n", 0, format.start)
            batch = _first_batches(content, parser, format.start, line, follow)
        else:
            opening = content.opening
            data = content.with_newlines(opening.text[max(0, format.start - opening.start) :])
            parsed = parser.parse(data, None, final=opening.is_all and not follow)
            if not parsed.used and (not follow or format.name == "text"):
                parsed = parser.parse(data[: data.rfind(b"\n") + 1] or data, None, final=True)
            line = 1 + content.head.count(b"\n", 0, format.start)
            block = Block(content.name, data, line, parsed)
            batch = dataclasses.replace(block.batch(), hints=parser.hints)
        return batch if batch is not None and (batch.records.num_rows or batch.rejects) else None

    def reporting(self, batch: Batch) -> Batch:
        """The batch, with a remark on each format that is unlike those reported before."""
        remarks, self._remarks = self._remarks, []
        return dataclasses.replace(batch, remarks=remarks) if remarks else batch

    def _report(self, format: FileFormat, content: Content) -> None:
        facts = [format.name]
        if format.log == "auto":
            facts = ["a log whose layout is yet to show, so each line gets the first that fits it"]
        elif format.log is not None:
            facts = [f"a log in the layout {format.log}"]
            if format.log == self.options.layout and not fits(_text_head(content), format.log):
                facts.append("which its first lines do not fit")
        elif self.options.layout == "auto" and format.name == "text":
            facts.append("in no known layout")
        elif self.options.pattern and format.name == "text":
            parsed = TextLog(format.is_stamped, self.options).parse(_text_head(content), None, True)
            if unfit := len(parsed.failures):
                total = unfit + parsed.records.num_rows
                facts.append(f"where {unfit:,} of the first {total:,} entries miss --pattern")
        if (dialect := format.dialect) is not None:
            line = 1 + _text_head(content).count(b"\n", 0, dialect.header)
            facts.append(f"delimiter {dialect.delimiter!r}")
            facts = _about_sheet(content) if isinstance(content, SheetContent) else facts
            facts.append("no header" if dialect.header is None else f"header on line {line}")
            facts += _guesses(dialect, _text_head(content), self.options)
        if format.records is not None:
            facts.append(f"records under {format.records} (see --records)")
        if folders := partitions_of(content.name):
            facts.append(f"with {', '.join(folders)} from its folders")
        if (text := ", ".join(facts)) not in self._reported and len(
            self._reported
        ) < _MOST_REPORTED:
            self._reported.add(text)
            self._remarks.append(f"reading {content.name} as {text}")


def _first_batches(
    content: Content, parser: BlockParser, start: int, line: int, follow: bool
) -> Batch | None:
    """The first block that has records, or else rejects."""
    with closing(read_blocks(content, parser, None, start, line, follow)) as steps:
        for step in steps:
            if not content.can_be_reread():
                raise DataError(
                    f"the first request of {content.name} is too long for a pipe: read it from a file"
                )
            if step.batch.records.num_rows or step.batch.rejects:
                return step.batch
    return None


def _about_sheet(content: SheetContent) -> list[str]:
    name, _, others = content.sheet
    choice = f" (--records picks {' or '.join(map(repr, others[:_MOST_REPORTED]))})"
    return ["a workbook", f"sheet {name!r}{choice if others else ''}"]


def _guesses(dialect: Dialect, head: bytes, options: ReadOptions) -> Iterator[str]:
    """Those that change values."""
    marks = options.decimal or dialect.decimals
    if "," in marks:
        names = [
            name for name, mark in zip(dialect.names(head), marks, strict=False) if mark == ","
        ]
        yield "decimal commas" + (f" in {', '.join(names[:10])}" if set(marks) != {","} else "")
    if dialect.has_backslashes:
        yield "quotes escaped by a backslash (see --no-backslash)"
    if dialect.is_shifted:
        yield "the first column as row names, since the header is one short (see --no-row-names)"
    elif dialect.width and not dialect.names(head)[-1]:
        yield "without the last column, which has no heading (see --row-names)"


def row_reader(format: FileFormat) -> RowReader | None:
    """None for a format of text, which then has no need to load Parquet."""
    if format.name not in _FIRST_BYTES:
        return None
    from . import avro, binary, ipc

    readers = {
        "parquet": binary.read_parquet,
        "npy": binary.read_npy,
        "avro": avro.read_avro,
        "arrow": ipc.read_ipc,
    }
    return readers[format.name]


def _decide(
    content: Content, options: ReadOptions, wanted: Fields, named: str | None
) -> FileFormat:
    head, start = _text_head(content), len(BOM) * content.head.startswith(BOM)
    start += content.opening.start
    if isinstance(content, SheetContent):
        options = msgspec.structs.replace(options, delimiter=",", backslash=False)
        named = "csv"
    sniffed = cache(lambda: sniff(head, content.name, options, wanted.names))
    name = named or _format_of(content, options, wanted, lambda: sniffed()[1])
    if not named and (log := _log_layout(content, options, name)):
        return FileFormat("text", start, log=log)
    if name in OTLP_FORMATS:
        framing = framing_of(content.head, content.name)
        # The zeros that begin a length are no hole.
        start = 0 if framing == "prefixed" else array_opening(content.head) or start
        return FileFormat("otlp", start, framing=framing)
    if name == "csv":
        return FileFormat(name, start + sniffed()[0].start, sniffed()[0])
    if name == "json":
        text = content.head[start:]
        before, path = find_records(text, content.name, options.records)
        return FileFormat(
            name, start + before, is_array=text.lstrip().startswith(b"["), records=path
        )
    if name == "recording":
        return FileFormat(name, len(head.partition(b"\n")[0]) + 1)
    return FileFormat(name, start, is_stamped=name == "text" and is_stamped(head))


def _log_layout(content: Content, options: ReadOptions, name: str) -> str | None:
    """A log with no telling name may have been taken for a table."""
    is_table = name == "csv" and (options.format or options.delimiter or _implied(content) == "csv")
    if not options.layout or is_table or name not in ("text", "jsonl", "json", "csv"):
        return None
    layout = find_layout(_text_head(content), options)
    return None if layout == "auto" and name != "text" and _implied(content) != "text" else layout


def _implied(content: Content) -> str | None:
    suffixes = re.findall(r"\.([a-z]+)", content.name.rpartition("/")[2].lower())
    return next((_SUFFIXES[suffix] for suffix in suffixes[::-1] if suffix in _SUFFIXES), None)


def _format_of(
    content: Content, options: ReadOptions, wanted: Fields, is_table: Callable[[], bool]
) -> str:
    """The one named, or else what the file's first bytes and its name say."""
    if recorded_topic(content.head.partition(b"\n")[0], content.name) is not None:
        return "recording"
    for name, magic in _FIRST_BYTES.items():
        if options.format in (None, name) and content.head.startswith(magic):
            return name
    is_described = options.format or options.records or options.pattern or options.delimiter
    if options.format in OTLP_FORMATS or (not is_described and is_otlp(content.head)):
        return "otlp"
    named = options.format or _implied(content)
    if named in _FIRST_BYTES:
        return named
    _refuse_binary(content)
    head = _text_head(content)
    if options.format is None and (options.pattern or options.multiline or options.delimiter):
        return "csv" if options.delimiter else "text"
    if options.format not in (None, "json", "tsv") or named in ("csv", "tsv"):
        return "csv" if named == "tsv" else str(named)
    if options.records is not None:
        return "json"
    if is_json_lines(head):
        return "jsonl"
    if named == "json" or re.match(rb'\s*(\{\s*"|\[\s*[{\[])', head):
        is_document = head.lstrip().startswith((b"[", b"{\n", b"{\r"))
        return "jsonl" if named == "jsonl" and not is_document else "json"
    if named is not None:
        return named
    try:
        return "csv" if is_table() else "text"
    except DataError:
        return "csv" if wanted.numbers else "text"


def _text_head(content: Content) -> bytes:
    head = content.opening.text.removeprefix(BOM)
    head = head.replace(b"\r", b"\n") if ends_lines_with_cr(head) else head
    return head[: whole_lines(head, content.opening.is_all) or None]


def _refuse_binary(content: Content) -> None:
    start = content.opening.text[:2048]
    if start[257:262] == b"ustar":
        raise DataError(f"{content.name} is a tar archive: unpack it first")
    if start.startswith((b"\xd0\xcf\x11\xe0", b"PK\x03\x04")):
        raise DataError(
            f"{content.name} is a workbook or an archive inside another: unpack it first"
        )
    if start.startswith((b"\xff\xfe", b"\xfe\xff")) or 10 * start.strip(b"\0").count(0) > len(
        start
    ):
        raise DataError(
            f"{content.name} is not UTF-8 text, nor any format that streamcore reads. If it is text, "
            "name its encoding, as in --encoding utf-16"
        )


def _encoding(options: ReadOptions) -> str | None:
    try:
        "".encode(options.encoding or "utf-8")
        name = codecs.lookup(options.encoding or "utf-8").name
    except LookupError:
        raise UsageError(
            f"--encoding {options.encoding} is not an encoding that Python knows"
        ) from None
    return None if name in ("utf-8", "utf-8-sig") else name


def _delimiter(options: ReadOptions) -> str | None:
    spellings = {"\\t": "\t", "tab": "\t", "space": " "}
    delimiter = spellings.get(options.delimiter or "", options.delimiter)
    if delimiter is not None and (len(delimiter.encode()) != 1 or delimiter in '"\r\n'):
        raise UsageError(f"--delimiter must be one character, tab or space, not {delimiter!r}")
    return delimiter
