"""Reading one open file on from its mark."""

import os
from collections.abc import Iterator
from typing import IO

import pyarrow as pa
from msgspec.structs import replace

from streamcore import UsageError
from streamcore.runtime import Batch, Fields, Reject
from streamcore.toolkit import match_field

from ...waiting import NO_RECORDS
from ..bytes.content import Content, contents_of, is_packed
from ..bytes.opened import Opened
from ..formats.blocks import read_blocks
from ..formats.file_format import FileFormat, FileFormats, row_reader
from ..formats.partitions import Values, partitions_of, with_partitions
from .drafts import Drafts
from .likeness import digest, ladder, last_bytes
from .marks import HASHED_BYTES, Mark


class FileReader:
    """`may_grow` says that the file's last record may still be being written."""

    def __init__(
        self,
        opened: Opened,
        formats: FileFormats,
        fields: Fields,
        may_grow: bool,
        drafts: Drafts | None = None,
    ) -> None:
        self._opened, self._formats, self._options = opened, formats, formats.options
        self._fields, self._may_grow, self._drafts = fields, may_grow, drafts
        #: How many of the file's own bytes have been read.
        self.consumed = 0
        #: Whether an end that may yet grow was left unread.
        self.left_over = False

    def read(self, mark: Mark) -> Iterator[tuple[Batch, Mark]]:
        contents = contents_of(self._opened, self._options)
        for member, content in list(enumerate(contents))[mark.member :]:
            if member > mark.member:
                mark = replace(mark, member=member, offset=0, line=1, unfinished=False)
                mark = replace(mark, file_format=None, format_name=None)
            if not content.head.strip():
                continue
            if self._may_grow and not mark.offset and _is_too_new(content):
                self.left_over = True
                continue
            format = self._formats.of(content, self._fields, mark.file_format, mark.format_name)
            if format.name != "recording" and (self._options.start or self._options.stop):
                raise UsageError(
                    f"--start and --stop are for topics and recordings: filter {content.name} with --where"
                )
            mark = replace(mark, file_format=format, format_name=None)
            read_rows, (fields, added) = row_reader(format), self._split(content, format)
            if len(contents) > 1 and not self._opened.is_pipe:
                mark = _known_whole(mark, self._opened.file)
            if read_rows is None:
                steps = self._read_text(content, format, mark, fields)
            else:
                file = content.seekable()
                mark = mark if len(contents) > 1 else _known_whole(mark, file)
                batches = read_rows(file, content.name, fields, mark.offset)
                steps = ((batch, replace(mark, offset=batch.position)) for batch in batches)
            for batch, reached in steps:
                self.consumed = content.consumed if read_rows is None else file.tell()
                if added and batch.records.num_columns:
                    batch = with_partitions(batch, added)
                yield self._formats.reporting(batch), reached

    def _split(self, content: Content, format: FileFormat) -> tuple[Fields, Values]:
        """The fields to read from the file, and the values of those that its folders give."""
        wanted, folders = self._fields, partitions_of(content.name)
        if not (folders and any(match_field(name, folders) for name in wanted.names)):
            return wanted, {}
        columns = self._formats.columns(content, wanted, format)
        folders = partitions_of(content.name, columns)
        found = {name: match_field(name, [*columns, *folders]) or "" for name in wanted.names}
        added = {name: folders[match] for name, match in found.items() if match in folders}
        # Some column must say how many rows there are.
        own = [name for name in wanted.names if name not in added] or columns[:1]
        return wanted._replace(names=tuple(own)), added

    def _read_text(
        self, content: Content, format: FileFormat, mark: Mark, fields: Fields
    ) -> Iterator[tuple[Batch, Mark]]:
        parser = self._formats.parser(format, content, self._fields)
        if not mark.offset:
            line = 1 + content.head.count(b"\n", 0, format.start)
            mark = replace(mark, offset=format.start, line=line)
        drafts, withdrawn = self._drafts, None
        if drafts is not None and mark.draft and mark.draft[0] in drafts:
            if not content.first_chunk(mark.offset):
                return
            withdrawn, offset, line = mark.draft
            mark = replace(mark, offset=offset, line=line, unfinished=False)
        # A follower waits for a line's end, and a packed file was finished before it was packed.
        makes_drafts = not (self._options.follow or self._opened.is_pipe or is_packed(self._opened))
        tracked = not (mark.packed or self._opened.is_pipe)
        tail = last_bytes(content, mark.offset) if tracked else b""
        rungs = {end: rung for end, rung in ladder(content.head).items() if end > format.start}

        def advanced(used: bytes | memoryview, line: int) -> Mark:
            nonlocal tail
            offset, tail = (
                mark.offset + len(used),
                (tail + bytes(used[-HASHED_BYTES:]))[-HASHED_BYTES:],
            )
            unfinished = parser.by_line and tail[-1:] not in b"\r\n"
            reached = replace(mark, offset=offset, line=line, unfinished=unfinished, draft=None)
            # Many files share a header, so a file is known only once a record has been read.
            if not tracked or offset <= format.start:
                return reached
            return replace(
                reached,
                span=offset,
                head=digest(content.head[: min(offset, HASHED_BYTES)]),
                tail=digest(tail),
                rungs=tuple(rung for end, rung in rungs.items() if end <= offset),
            )

        if mark.unfinished:
            rest, newline, _ = content.first_chunk(mark.offset).partition(b"\n")
            if not newline and (self._may_grow or not rest):
                self.left_over = bool(rest)
                return
            cause = "the rest of a line that was taken before it was finished"
            reject = Reject(
                0, f"{content.name}:{mark.line}", cause, rest.decode(errors="backslashreplace")
            )
            mark = advanced(rest + newline, mark.line + len(newline))
            yield Batch(NO_RECORDS, rejects=[reject] if rest.strip() else []), mark
        for step in read_blocks(content, parser, fields, mark.offset, mark.line, self._may_grow):
            batch, self.left_over = step.batch, self._may_grow and step.over > 0
            if withdrawn and not step.used:
                continue  # The draft stands until there is a whole record to put in its place.
            before, mark = mark, advanced(step.used, step.next_line)
            if drafts is not None and withdrawn:
                batch, withdrawn = drafts.withdrawing(withdrawn, batch), None
            if drafts is not None and makes_drafts and step.is_last and step.used:
                batch = drafts.adding(batch)
                mark = replace(mark, draft=(str(batch.draft), before.offset, before.line))
            yield batch, mark


def _known_whole(mark: Mark, file: IO[bytes]) -> Mark:
    if isinstance(file, pa.NativeFile):  # An object is known by its key.
        return replace(mark, packed=True)
    size = os.fstat(file.fileno()).st_size
    starts = 0, max(0, size - HASHED_BYTES)
    head, tail = (
        digest(os.pread(file.fileno(), min(size, HASHED_BYTES), start)) for start in starts
    )
    return replace(mark, packed=True, span=size, head=head, tail=tail)


def _is_too_new(content: Content) -> bool:
    """Whether there is too little to tell a header from a record."""
    return content.head_is_all and content.head.count(b"\n") < 2 and b"\0" not in content.head
