"""The source for paths, globs, folders and standard input."""

import codecs
import dataclasses
import fnmatch
import glob
import os
import re
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from typing import Any

import msgspec
from msgspec.structs import replace

from streamcore.errors import SourceError, StreamcoreError, UsageError
from streamcore.runtime import Batch, Fields, Progress, ReadOptions, Source

from .content import Opened
from .marks import Mark, current_stamp, likeness, relocate, stamp_of
from .reader import NO_RECORDS, FileReader, first_records

_POLL = 0.1
# A file that has not changed for this long is not in the middle of being written.
_SETTLED = 2.0


def open_files(locations: Sequence[str], options: ReadOptions) -> list[Source]:
    return [FileSource(locations, options)]


class FileSource(Source):
    """All of a run's files are one source, so a file counts once however it is named."""

    name = "files"

    def __init__(self, locations: Sequence[str], options: ReadOptions) -> None:
        self._locations = [location.removeprefix("file://") for location in locations]
        self._options = replace(options, encoding=_encoding(options), delimiter=_delimiter(options))
        self._pipes: dict[str, Opened] = {}
        #: The bytes of the files before the one being read.
        self._passed = 0
        self._expand(strict=not options.follow)

    def sample(self, wanted: Fields) -> Batch | None:
        for path in self._expand(strict=False).values():
            opened = self._pipes.get(path) or Opened(path)
            try:
                for content in opened.contents(self._options.encoding):
                    if (batch := first_records(content, self._options, wanted)) is not None:
                        return batch
            except StreamcoreError:
                if not self._is_being_written(opened):
                    raise
            finally:
                if opened.is_pipe:
                    self._pipes[path] = opened
                else:
                    opened.close()
        return None

    def read(self, fields: Fields, position: Any) -> Generator[Batch, None, None]:
        marks, drained = msgspec.convert(position or [], list[Mark]), set[str]()
        while True:
            listed = self._expand(strict=False)
            files = [path for path in listed if os.path.isfile(path)]
            moved, notices = relocate(marks, files, self._options.encoding)
            marks = marks if moved == marks else moved
            yield Batch(NO_RECORDS, marks or None, notices=notices)
            rotated = [
                m.path for m in marks if m.path and m.path not in listed and self._covers(m.origin)
            ]
            places = {mark.path: place for place, mark in enumerate(marks)}
            paths = [path for path in (*rotated, *listed) if path not in drained]
            self._begin_pass(paths)
            raced = False
            for path in paths:
                if path not in rotated and path not in files:
                    drained.add(path)
                    yield from self._read_pipe(listed[path], fields)
                    continue
                place = places.get(path, len(marks))
                mark = marks[place] if path in places else Mark(path, path)
                if (stamp := current_stamp(path)) is not None and stamp != mark.stamp:
                    raced = True
                    for batch, reached in self._read_file(listed.get(path, path), mark, fields):
                        marks, raced = [*marks[:place], reached, *marks[place + 1 :]], False
                        yield dataclasses.replace(batch, position=marks)
                    if raced:
                        break
                self._passed += stamp[1] if stamp else 0
            if not raced and (
                not self._options.follow or drained.issuperset(map(_absolute, self._locations))
            ):
                return
            time.sleep(_POLL)

    def close(self) -> None:
        for opened in self._pipes.values():
            opened.close()

    def _read_pipe(self, path: str, fields: Fields) -> Iterator[Batch]:
        with closing(self._pipes.pop(path) if path in self._pipes else Opened(path)) as opened:
            reader = FileReader(opened, self._options, fields, may_grow=False)
            for batch, _ in reader.read(Mark(None, path)):
                self.progress = Progress(reader.consumed)
                yield dataclasses.replace(batch, position=None)

    def _read_file(self, path: str, mark: Mark, fields: Fields) -> Iterator[tuple[Batch, Mark]]:
        """Yields nothing if the file was swapped since it was matched to its mark."""
        try:
            opened = Opened(path)
        except SourceError:
            if os.path.exists(path):
                raise
            return
        with closing(opened):
            if likeness(mark, opened, self._options.encoding) < 2:
                return
            fresh = self._is_being_written(opened)
            # A last line with no end waits for it. A last entry waits only while lines keep coming.
            ended = opened.read_at(1, max(0, opened.stat.st_size - 1)) == b"\n"
            live = self._options.follow and mark.path == mark.origin and not opened.is_packed
            reader = FileReader(
                opened, self._options, fields, may_grow=fresh or (live and not ended)
            )
            mark = replace(mark, inode=opened.stat.st_ino, stamp=None)
            try:
                for batch, mark in reader.read(mark):  # noqa: B020
                    self.progress = self.progress._replace(done=self._passed + reader.consumed)
                    yield batch, mark
            except StreamcoreError:
                if not fresh:
                    raise
            yield Batch(NO_RECORDS), mark if fresh else replace(mark, stamp=stamp_of(opened.stat))

    def _is_being_written(self, opened: Opened) -> bool:
        return (
            self._options.follow
            and not opened.is_pipe
            and abs(time.time() - opened.stat.st_mtime) < _SETTLED
        )

    def _begin_pass(self, paths: list[str]) -> None:
        self._passed = 0
        total = sum(stamp[1] for stamp in map(current_stamp, paths) if stamp)
        self.progress = Progress(0, None if self._options.follow else total or None)

    def _covers(self, path: str) -> bool:
        patterns = map(_absolute, self._locations)
        return any(
            path == p or fnmatch.fnmatchcase(path, p) or path.startswith(p + os.sep)
            for p in patterns
        )

    def _expand(self, strict: bool) -> dict[str, str]:
        """Each file's absolute path, and its path as the user would write it."""
        paths = []
        for location in self._locations:
            if os.path.isdir(location):
                found = _matches(os.path.join(glob.escape(location), "**"))
                found = [path for path in found if not os.path.basename(path).startswith("_")]
            else:
                found = (
                    [location]
                    if location == "-" or os.path.exists(location)
                    else _matches(location)
                )
            if strict and not found:
                is_pattern = glob.escape(location) != location or os.path.isdir(location)
                raise SourceError(
                    f"no file matches {location}"
                    if is_pattern
                    else f"cannot read {location}: no such file"
                )
            paths += found
        return {_absolute(path): path for path in paths}


def _absolute(path: str) -> str:
    return path if path == "-" else os.path.abspath(path)


def _matches(pattern: str) -> list[str]:
    def natural(path: str) -> list[str]:
        return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", path)]

    return sorted(
        filter(os.path.isfile, glob.glob(os.path.expanduser(pattern), recursive=True)), key=natural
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
    delimiter = {"\\t": "\t", "tab": "\t", "space": " "}.get(
        options.delimiter or "", options.delimiter
    )
    if delimiter is not None and (len(delimiter.encode()) != 1 or delimiter in '"\r\n'):
        raise UsageError(f"--delimiter must be one character, tab or space, not {delimiter!r}")
    return delimiter
