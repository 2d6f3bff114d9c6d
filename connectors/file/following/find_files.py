"""Which files a run's locations stand for, and in what order they are read."""

import enum
import fnmatch
import glob
import os
import stat
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from streamcore import SourceError
from streamcore.runtime import Shard

from .bookkeeping import is_bookkeeping, refuse_tables
from .marks import Mark, Stamp, current_stamp, stamp_of
from .names import is_named_after, natural, rotated_from, rotations
from .shares import FileShares
from .spark_log import LOG_FOLDER, SparkLogs


class Role(enum.Enum):
    NAMED = "the user wrote its name"
    MATCHED = "a glob or a folder holds it"
    ROTATED = "neither, but its name is that of one of those after rotation"
    NEARBY = "none of those: it is read only as a file that is already known"


class FoundFile(NamedTuple):
    #: Absolute, and the target if it was listed as a link.
    path: str
    #: As the user would write it.
    name: str
    role: Role
    #: None for a pipe.
    stamp: Stamp | None
    #: The path that it seems to have been rotated from.
    base: str | None = None

    @property
    def is_listed(self) -> bool:
        return self.role in (Role.NAMED, Role.MATCHED)

    @property
    def origin(self) -> str:
        return self.base or absolute(self.name)


class Locations:
    """`outputs` are the files that this run writes, which are never its input."""

    def __init__(
        self, locations: Sequence[str], outputs: Sequence[str], shard: Shard | None = None
    ) -> None:
        self._given = [location.removeprefix("file://") for location in locations]
        self._outputs = outputs
        self.spark_logs = SparkLogs()
        self._own_folders = tuple(absolute(output) + os.sep for output in outputs)
        #: Whether a file's folders rule it out.
        self.skips: Callable[[str], bool] = lambda name: False
        self.absolute = [absolute(location) for location in self._given]
        self.shares = None if shard is None else FileShares(shard, self.absolute)
        #: Where each shard's share ended at the last listing.
        self.ends: tuple[int, ...] = ()

    def require_files(self) -> None:
        for location in self._given:
            if self._names(location) or rotations_of(absolute(location)):
                continue
            if glob.escape(location) != location or os.path.isdir(location):
                raise SourceError(
                    "; ".join([f"no file matches {location}", *self.spark_logs.remarks()])
                )
            raise SourceError(f"cannot read {location}: no such file")

    def covering(self, path: str) -> list[str]:
        def covers(given: str) -> bool:
            return f"{path}{os.sep}".startswith(given + os.sep) or fnmatch.fnmatchcase(path, given)

        return list(filter(covers, self.absolute))

    def files(self, marks: Sequence[Mark] = ()) -> list[FoundFile]:
        """Each file once, under the name that it is marked by if it has several."""
        listed = [
            found
            for location in self._given
            for name in self._names(location)
            if not self.skips(name)
            if (found := _look(name, Role.NAMED if name == location else Role.MATCHED))
            if found.role is Role.NAMED or not found.path.startswith(self._own_folders)
        ]
        paths, marked = {found.path for found in listed}, {mark.path for mark in marks}
        astray = [m for m in marks if m.path not in paths and (m.path or m.left)]
        astray = [mark for mark in astray if self.covering(mark.origin)]
        bases = {*paths, *self.absolute, *(mark.origin for mark in astray)}
        listed = [_with_base(found, bases) for found in listed]
        others = [
            *(
                (path, Role.ROTATED, base)
                for path, base in _rotated(bases, paths | self.spark_logs.left_out)
            ),
            *((mark.path, Role.NEARBY, None) for mark in astray if mark.path),
            *((path, Role.NEARBY, None) for path in _near_sought(astray, paths)),
        ]
        looks = ((_look(path, role), base) for path, role, base in others)
        unlisted = [found._replace(base=base) for found, base in looks if found and found.stamp]
        files = _once_each([*listed, *unlisted], marked, self._own_inodes())
        return _oldest_first(files if self.shares is None else self._own_share(files, marked))

    def _own_share(self, files: list[FoundFile], marked: Collection[str | None]) -> list[FoundFile]:
        assert self.shares is not None
        self.shares.meet(found.path for found in files)
        changes = ((found.path, _changed_at(found.path)) for found in files if found.is_listed)
        self.ends = self.shares.ends(changes)
        return [
            found
            for found in files
            if found.role is Role.NEARBY or found.path in marked or self.shares.is_own(found.path)
        ]

    def _names(self, location: str) -> list[str]:
        if (names := _expand(location)) == [location]:
            return names
        paths = {name: absolute(name) for name in names}
        left_out = self.spark_logs.uncommitted(
            location, paths.values(), lambda folder: os.path.isdir(f"{folder}/{LOG_FOLDER}")
        )
        return [name for name in names if paths[name] not in left_out]

    def _own_inodes(self) -> set[tuple[int, int]]:
        inodes = set()
        outputs: list[str | int] = [*self._outputs, 1, 2]  # The standard two may be redirected.
        for output in outputs:
            with suppress(OSError):
                inodes.add(_inode(output))
        return inodes


def absolute(path: str) -> str:
    return path if path == "-" else os.path.abspath(path)


def is_there(location: str) -> bool:
    return os.path.exists(location) or bool(_expand(location) or rotations_of(absolute(location)))


def rotations_of(base: str) -> list[str]:
    return [path for path, _ in _rotated({base}) if os.path.isfile(path)]


def _expand(location: str) -> list[str]:
    if os.path.isdir(location):
        found = _matches(os.path.join(glob.escape(location), "**"))
        is_hudi = os.path.isdir(hudi := os.path.join(location, ".hoodie", ""))
        refuse_tables(found + [hudi] * is_hudi, location)
    elif location == "-" or os.path.exists(location):
        return [location]
    else:
        found = _matches(location)
    return [path for path in found if not is_bookkeeping(path, os.path.expanduser(location))]


def _matches(pattern: str) -> list[str]:
    found = glob.glob(os.path.expanduser(pattern), recursive=True)
    return sorted(filter(os.path.isfile, found), key=natural)


def _look(name: str, role: Role) -> FoundFile | None:
    if name == "-":
        return FoundFile(name, name, role, None)
    try:
        status = os.stat(name)
    except FileNotFoundError:
        return None
    if not stat.S_ISREG(status.st_mode):
        return FoundFile(absolute(name), name, role, None)
    is_link = os.path.islink(name) and os.path.exists(os.path.realpath(name))
    path = os.path.realpath(name) if is_link else absolute(name)
    return FoundFile(path, name, role, stamp_of(status))


def _changed_at(path: str) -> int:
    """In milliseconds. A file that is moved in keeps the time of its writing, but not this."""
    try:
        return os.stat(path).st_ctime_ns // 1_000_000
    except OSError:
        return 0


def _inode(file: str | int) -> tuple[int, int]:
    status = os.stat(file)
    return status.st_dev, status.st_ino


def _with_base(found: FoundFile, bases: Collection[str]) -> FoundFile:
    """`app-2.log` may well have a writer of its own, unlike `app.log-2` and `app.2.log`."""
    for base in rotated_from(found.path):
        if base in bases and (found.path.startswith(base) or rotations(found.path, base)):
            return found._replace(base=base)
    return found


def _beside(paths: Iterable[str]) -> Iterator[str]:
    for folder in sorted({os.path.dirname(path) for path in paths}):
        with suppress(OSError):
            yield from (os.path.join(folder, name) for name in sorted(os.listdir(folder)))


def _rotated(bases: Collection[str], listed: Collection[str] = ()) -> Iterator[tuple[str, str]]:
    for path in _beside(bases):
        if path not in listed and (own := [b for b in rotated_from(path) if b in bases]):
            yield path, own[0]


def _near_sought(marks: Sequence[Mark], listed: Collection[str]) -> Iterator[str]:
    lefts = {mark.inode: mark.left for mark in marks if mark.left and mark.span}
    for path in _beside(lefts.values()):
        stamp = None if path in listed else current_stamp(path)
        if stamp and (stamp[0] in lefts or any(is_named_after(path, p) for p in lefts.values())):
            yield path


def _once_each(
    files: list[FoundFile], marked: Collection[str | None], own: Collection[tuple[int, int]]
) -> list[FoundFile]:
    chosen: dict[object, FoundFile] = {}
    for found in files:
        with suppress(FileNotFoundError):
            key = _inode(found.path) if found.stamp else found.path
            if key in own and found.role is not Role.NAMED:
                continue
            first = chosen.setdefault(key, found)
            is_target = found.path == first.path == absolute(found.name) != absolute(first.name)
            is_marked = found.path in marked and first.path not in marked
            if found.is_listed and (is_target or is_marked):
                chosen[key] = found
    return list(chosen.values())


def _oldest_first(files: list[FoundFile]) -> list[FoundFile]:
    """Rotated files come just before the one that they were rotated from, unless they are named."""
    places = {found.path: place for place, found in enumerate(files) if found.is_listed}

    def order(found: FoundFile) -> tuple[int, int, int, list[str]]:
        if found.base is None or found.role is Role.NAMED:
            return places.get(found.path, -2), 1, 0, []
        age = rotations(found.path, found.base) or 0
        return places.get(found.base, -1), 0, -age, natural(found.path)

    return sorted(files, key=order)
