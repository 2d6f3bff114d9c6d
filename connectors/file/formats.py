"""Which format a file is in: the one named, or else what its first bytes and its name say."""

import importlib
import re

from streamcore.errors import DataError
from streamcore.runtime import Fields, ReadOptions, recording
from streamcore.runtime.plugins import open_decoder
from streamcore.storage.container import MAGIC as STATE_MAGIC

from .binary import RowReader
from .blocks import BOM, BlockFormat, ends_lines_with_cr, whole_lines
from .content import Content
from .delimited import Delimited
from .dialect import sniff
from .json_document import JsonDocument, is_json_lines
from .lines import JsonLines, Lines, Log
from .recording import Recording

# The first bytes, and the reader. Readers load on demand: one needs an extra.
_ROW_FORMATS = {
    "parquet": (b"PAR1", ".binary", "read_parquet"),
    "npy": (b"\x93NUMPY", ".binary", "read_npy"),
    "avro": (b"Obj\x01", ".avro", "read_avro"),
}
_SUFFIXES = {"csv": "csv", "tsv": "csv", "tab": "csv", "psv": "csv", "jsonl": "jsonl", "ndjson": "jsonl",
             "json": "json", "geojson": "json", "log": "text", "parquet": "parquet", "pq": "parquet",
             "npy": "npy", "avro": "avro"}  # fmt: skip
_STRING = rb'"(?:[^"\\]|\\.)*"'
_REJECTS = rb'\{"place":%b,"cause":%b,"record":"' % (_STRING, _STRING)
_CLUSTER_IDS = rb'\{"kme(?:ans|doids) [^"]*":\{"centres":'
_OUR_JSON = re.compile(b"|".join((_REJECTS, _CLUSTER_IDS)))


def detect(content: Content, options: ReadOptions, wanted: Fields) -> str:
    if content.head.startswith(recording.MARK):
        return "recording"
    for name, (magic, *_) in _ROW_FORMATS.items():
        if options.format in (None, name) and content.head.startswith(magic):
            return name
    suffixes = re.findall(r"\.([a-z]+)", content.name.rpartition("/")[2].lower())
    named = options.format or next(
        (_SUFFIXES[s] for s in reversed(suffixes) if s in _SUFFIXES), None
    )
    if named in _ROW_FORMATS:
        return named
    _refuse_binary(content)
    head = _text_head(content)
    if options.format is None and (options.pattern or options.multiline or options.delimiter):
        return "csv" if options.delimiter else "text"
    if options.format not in (None, "json", "tsv") or named in ("csv", "tsv"):
        return "csv" if named == "tsv" else str(named)
    if is_json_lines(head):
        return "jsonl"
    if named == "json" or re.match(rb'\s*(\{\s*"|\[\s*[{\[])', head):
        return (
            "jsonl"
            if named == "jsonl" and not head.lstrip().startswith((b"[", b"{\n", b"{\r"))
            else "json"
        )
    if named is not None:
        return named
    try:
        return "csv" if sniff(head, content.name, options, wanted.names).convincing else "text"
    except DataError:
        return "csv" if wanted.numbers else "text"


def is_our_own(head: bytes) -> bool:
    """Whether this is a state file, the cluster ids kept beside one, or a file of rejects."""
    return head.startswith(STATE_MAGIC) or _OUR_JSON.match(head) is not None


def row_reader(name: str) -> RowReader | None:
    if name not in _ROW_FORMATS:
        return None
    _, module, function = _ROW_FORMATS[name]
    reader: RowReader = getattr(importlib.import_module(module, __package__), function)
    return reader


def block_format(name: str, content: Content, options: ReadOptions, wanted: Fields) -> BlockFormat:
    head = _text_head(content)
    layout: BlockFormat
    if name == "csv":
        layout = Delimited(sniff(head, content.name, options, wanted.names), content.name)
    elif name == "json":
        layout = JsonDocument(content.head.removeprefix(BOM))
    elif name == "text":
        layout = Log(head, options)
    elif name == "recording":
        layout = Recording(head, content.name, options, wanted)
    else:
        layout = JsonLines() if name == "jsonl" else Lines(open_decoder(name, options))
    layout.start += len(BOM) * content.head.startswith(BOM)
    return layout


def _text_head(content: Content) -> bytes:
    head = content.head.removeprefix(BOM)
    head = head.replace(b"\r", b"\n") if ends_lines_with_cr(head) else head
    return head[: whole_lines(head, content.head_is_all) or None]


def _refuse_binary(content: Content) -> None:
    start = content.head[:2048]
    if start[257:262] == b"ustar":
        raise DataError(f"{content.name} is a tar archive: unpack it first")
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        raise DataError(f"{content.name} is a spreadsheet or a document: save it as CSV")
    # A log truncated under its writer starts with a run of zeros, and is still text.
    if start.startswith((b"\xff\xfe", b"\xfe\xff")) or 10 * start.strip(b"\0").count(0) > len(
        start
    ):
        raise DataError(
            f"{content.name} is not UTF-8 text, nor any format that streamcore reads. If it is text, "
            "name its encoding, as in --encoding utf-16"
        )
