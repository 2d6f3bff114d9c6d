"""Reading one open file on from its mark."""

import dataclasses
import os
from collections.abc import Iterator
from contextlib import closing
from typing import IO

import pyarrow as pa
from msgspec.structs import replace

from streamcore.errors import UsageError
from streamcore.runtime import Batch, Fields, ReadOptions, Reject

from .blocks import Block, BlockFormat, ends_lines_with_cr, read_blocks
from .content import Content, Opened
from .following.likeness import digest, ladder, last_bytes
from .following.marks import GLANCE, Mark
from .formats import block_format, detect, row_reader

NO_RECORDS = pa.table({})


def first_records(content: Content, options: ReadOptions, wanted: Fields) -> Batch | None:
    if not content.head.strip():
        return None
    name = detect(content, options, wanted)
    if (read_rows := row_reader(name)) is not None:
        batch = next(read_rows(content.seekable(), content.name, options, None, 0), None)
    else:
        layout = block_format(name, content, options, wanted)
        data = content.head[layout.start :]
        data = data.replace(b"\r", b"\n") if ends_lines_with_cr(content.head) else data
        parsed = layout.parse(data, None, final=content.head_is_all and not options.follow)
        if not parsed.used and (not options.follow or name == "text"):
            parsed = layout.parse(data[: data.rfind(b"\n") + 1] or data, None, final=True)
        batch = Block(
            content.name, data, 1 + content.head.count(b"\n", 0, layout.start), parsed
        ).batch()
    if batch is None or not (batch.records.num_rows or batch.rejects):
        return None
    return dataclasses.replace(batch, place=lambda _: content.name)


class FileReader:
    """`may_grow` says that the file's last record may still be being written."""

    def __init__(
        self, opened: Opened, options: ReadOptions, fields: Fields, may_grow: bool
    ) -> None:
        self._opened, self._options, self._fields, self._may_grow = (
            opened,
            options,
            fields,
            may_grow,
        )
        #: How many of the file's own bytes have been read.
        self.consumed = 0
        #: Whether an end that may yet grow was left unread.
        self.left_over = False

    def read(self, mark: Mark) -> Iterator[tuple[Batch, Mark]]:
        contents = self._opened.contents(self._options.encoding)
        for member, content in list(enumerate(contents))[mark.member :]:
            if member > mark.member:
                mark = replace(mark, member=member, format=None, offset=0, line=1, unfinished=False)
            if not content.head.strip():
                continue
            if self._may_grow and not mark.offset and _is_too_new(content):
                self.left_over = True
                continue
            name = mark.format or detect(content, self._options, self._fields)
            if name != "recording" and (self._options.start or self._options.stop):
                raise UsageError(
                    f"--start and --stop are for topics and recordings: filter {content.name} with --where"
                )
            mark = replace(mark, format=name)
            read_rows = row_reader(name)
            if len(contents) > 1 and not self._opened.is_pipe:
                mark = _known_whole(mark, self._opened.file)
            if read_rows is None:
                steps = self._read_text(
                    content, block_format(name, content, self._options, self._fields), mark
                )
            else:
                file = content.seekable()
                mark = mark if len(contents) > 1 else _known_whole(mark, file)
                batches = read_rows(file, content.name, self._options, self._fields, mark.offset)
                steps = ((batch, replace(mark, offset=batch.position)) for batch in batches)
            for batch, reached in steps:
                self.consumed = content.consumed if read_rows is None else file.tell()
                yield batch, reached

    def _read_text(
        self, content: Content, layout: BlockFormat, mark: Mark
    ) -> Iterator[tuple[Batch, Mark]]:
        if not mark.offset:
            mark = replace(
                mark, offset=layout.start, line=1 + content.head.count(b"\n", 0, layout.start)
            )
        tracked = not (mark.packed or self._opened.is_pipe)
        tail = last_bytes(content, mark.offset) if tracked else b""
        rungs = {end: rung for end, rung in ladder(content.head).items() if end > layout.start}

        def advanced(used: bytes | memoryview, line: int) -> Mark:
            nonlocal tail
            offset, tail = mark.offset + len(used), (tail + bytes(used[-GLANCE:]))[-GLANCE:]
            unfinished = layout.by_line and tail[-1:] not in b"\r\n"
            reached = replace(mark, offset=offset, line=line, unfinished=unfinished)
            # Many files share a header, so a file is known only once a record has been read.
            if not tracked or offset <= layout.start:
                return reached
            return replace(
                reached,
                span=offset,
                head=digest(content.head[: min(offset, GLANCE)]),
                tail=digest(tail),
                rungs=tuple(rung for end, rung in rungs.items() if end <= offset),
            )

        if mark.unfinished:
            with closing(content.chunks(mark.offset)) as chunks:
                rest, newline, _ = next(chunks, b"").partition(b"\n")
            if not newline and (self._may_grow or not rest):
                self.left_over = bool(rest)
                return
            cause = "the rest of a line that was taken before it was finished"
            reject = Reject(
                0, f"{content.name}:{mark.line}", cause, rest.decode(errors="backslashreplace")
            )
            mark = advanced(rest + newline, mark.line + len(newline))
            yield Batch(NO_RECORDS, rejects=[reject] if rest.strip() else []), mark
        for batch, used, line, unused in read_blocks(
            content, layout, self._fields, mark.offset, mark.line, self._may_grow
        ):
            mark, self.left_over = advanced(used, line), self._may_grow and unused > 0
            yield batch, mark


def _known_whole(mark: Mark, file: IO[bytes]) -> Mark:
    size = os.fstat(file.fileno()).st_size
    head, tail = (
        digest(os.pread(file.fileno(), min(size, GLANCE), start))
        for start in (0, max(0, size - GLANCE))
    )
    return replace(mark, packed=True, span=size, head=head, tail=tail)


def _is_too_new(content: Content) -> bool:
    """Whether there is too little to tell a header from a record."""
    return content.head_is_all and content.head.count(b"\n") < 2 and b"\0" not in content.head
