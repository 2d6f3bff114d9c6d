"""Records from all over a source's files, to judge the fields by. It reads a bounded amount."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from itertools import islice
from typing import TypeVar

import numpy as np
import pyarrow as pa

from streamcore import StreamcoreError
from streamcore.runtime import Fields
from streamcore.toolkit import is_our_own

from ..bytes.content import BLOCK_BYTES, Content, contents_of, is_packed
from ..bytes.opened import Opened
from .file_format import FileFormat, FileFormats, row_reader

Item = TypeVar("Item")

MOST_FILES = 8
# These are shared among the files.
_SLICES, _SLICE_BYTES, _BATCHES = 64, 32 * 1024, 12
#: A packed file must be unpacked in order, so only this much of it is looked at.
_MOST_UNPACKED = 128 * 1024 * 1024


def evenly(items: Sequence[Item], most: int) -> list[Item]:
    places = np.unique(np.linspace(0, len(items) - 1, min(most, len(items))).round())
    return [items[int(place)] for place in places]


def spread_of(
    files: Sequence[Item], opener: Callable[[Item], Opened], formats: FileFormats, wanted: Fields
) -> list[pa.Table]:
    """A file that cannot be read is passed over here, and reported when its turn comes."""
    chosen, tables, options = evenly(files, MOST_FILES), list[pa.Table](), formats.options
    for file in chosen:
        with suppress(StreamcoreError, OSError), closing(opener(file)) as opened:
            contents = evenly(contents_of(opened, options), MOST_FILES)
            can_seek = not (is_packed(opened) or options.encoding)
            for content in contents:
                if content.head.strip() and not is_our_own(content.head):
                    tables += _of_content(
                        content, formats, wanted, can_seek, len(chosen) * len(contents)
                    )
    return tables


def _of_content(
    content: Content, formats: FileFormats, wanted: Fields, can_seek: bool, share: int
) -> Iterator[pa.Table]:
    """It gets one part in `share` of what may be read."""
    format = formats.of(content, wanted)
    if row_reader(format) is not None:
        yield from _of_rows(content, format, max(1, _BATCHES // share))
        return
    parser = formats.parser(format, content, wanted)
    size = content.seekable().seek(0, os.SEEK_END) if can_seek else None
    text, is_all = _text(content, format.start, size, share, parser.by_line)
    yield parser.parse(text, None, final=is_all and not formats.options.follow).records


def _of_rows(content: Content, format: FileFormat, batches: int) -> Iterator[pa.Table]:
    from .binary import row_group_starts

    file, read_rows = content.seekable(), row_reader(format)
    assert read_rows is not None
    starts = (
        evenly(row_group_starts(file, content.name), batches) if format.name == "parquet" else [0]
    )
    for start, stop in zip(starts, [*starts[1:], np.inf], strict=False):
        for batch in islice(read_rows(file, content.name, None, start), batches // len(starts)):
            yield batch.records
            if batch.position >= stop:
                break


def _text(
    content: Content, start: int, size: int | None, share: int, by_line: bool
) -> tuple[bytes, bool]:
    """Whole lines, and whether they are all that there are."""
    first = b""
    with closing(content.chunks(start, BLOCK_BYTES // share)) as chunks:
        for chunk in chunks:
            if len(first := first + chunk) > BLOCK_BYTES // share:
                break
        else:
            return content.with_newlines(first), True
    if not by_line:
        return first[: BLOCK_BYTES // share], False
    count = max(1, _SLICES // share)
    if size is None:
        slices = _unpacked_slices(content, start, count, _MOST_UNPACKED // share)
    else:
        offsets = np.linspace(start, size - _SLICE_BYTES, count).astype(int).tolist()
        slices = [content.first_chunk(offset, _SLICE_BYTES) for offset in offsets]
    lines = map(content.with_newlines, slices)
    whole = (
        each[each.find(b"\n") + 1 if place else 0 : each.rfind(b"\n") + 1]
        for place, each in enumerate(lines)
    )
    return b"".join(whole), False


def _unpacked_slices(content: Content, start: int, count: int, most: int) -> list[bytes]:
    step = 4 * _SLICE_BYTES
    with closing(content.chunks(start, step)) as chunks:
        return evenly([chunk[:_SLICE_BYTES] for chunk in islice(chunks, most // step)], count)
