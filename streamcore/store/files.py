"""Our files on the disk: replacing one atomically, being its only writer, and knowing one again."""

import errno
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO, NamedTuple

from ..access import NO_FILE, Access, open_in_place_of
from ..errors import StateError, UsageError
from .container import FilePath
from .layout import MAGIC

# As some network and FUSE mounts answer, and a folder that may be written but not listed.
_CANNOT_SYNC_FOLDERS = (errno.EINVAL, errno.ENOTSUP, errno.ENOSYS, errno.EBADF, errno.EACCES)
_STRING = rb'"(?:[^"\\]|\\.)*"'
_REJECTS = rb'\{"place":%b,"cause":%b,"record":"' % (_STRING, _STRING)
_CLUSTER_IDS = rb'\{"kme(?:ans|doids) [^"]*":\{"centres":'
_OUR_JSON = re.compile(
    b"|".join((_REJECTS, _CLUSTER_IDS, rb'\{"format":"streamcore-(?:ids|model|resume|watch)"'))
)


class Version(NamedTuple):
    inode: int
    #: In nanoseconds since 1970.
    written: int
    size: int


class UnsyncedError(OSError):
    """The new file is in place, but it or its folder could not be written to the disk."""


@contextmanager
def replacing(path: FilePath, access: Access = NO_FILE) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is whole and on the disk, or not at all."""
    target = Path(path).resolve()
    if os.path.exists(path) and not os.path.isfile(path):  # A pipe or a device cannot be replaced.
        with open(path, "wb") as device:
            yield device
        return
    # One fixed name, so that killed writers leave no pile of these.
    draft = target.with_name(f".{target.name}.tmp")
    try:
        draft.unlink(missing_ok=True)
        with open(draft, "xb", opener=partial(open_in_place_of, target, access)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)
    _sync_folder(target)


def _sync_folder(target: Path) -> None:
    try:
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
    except OSError as error:
        if error.errno not in _CANNOT_SYNC_FOLDERS:
            raise UnsyncedError(error.errno, error.strerror, str(target)) from error


@contextmanager
def sole_writer(path: FilePath, waits: bool = False) -> Iterator[None]:
    """Refuse if another writer holds `path`, unless it `waits`. The system frees the lock of one that dies."""
    import fcntl  # Not every system has it, and only writers need it.

    if "://" in os.fspath(path):
        raise UsageError(
            "a state file must be on a local disk, where it can be locked. ingest --publish keeps a "
            "copy of it on S3"
        )
    lock = lock_of(path)
    while True:
        try:
            file = open(lock, "ab")  # noqa: SIM115
        except OSError as error:
            raise StateError(f"cannot write {os.fspath(path)}: {error.strerror}") from error
        with file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | (0 if waits else fcntl.LOCK_NB))
            except BlockingIOError:
                raise StateError(
                    f"{os.fspath(path)} is locked: another writer is using it. Stop that one, or "
                    "write to another file"
                ) from None
            if os.fstat(file.fileno()).st_nlink == 0:
                continue  # The last holder removed this lock file just as we opened it.
            try:
                yield
            finally:
                lock.unlink(missing_ok=True)
            return


@contextmanager
def jointly_held(lock: Path) -> Iterator[None]:
    """Any number may hold it at once. The file stays, since another may be about to."""
    import fcntl

    with open(lock, "ab") as file:
        fcntl.flock(file, fcntl.LOCK_SH)
        yield


def is_held(lock: Path) -> bool:
    import fcntl

    try:
        with open(lock, "rb") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, FileNotFoundError) as error:
        return isinstance(error, BlockingIOError)
    return False


def lock_of(path: FilePath) -> Path:
    target = Path(path).resolve()
    return target.with_name(f".{target.name}.lock")


def file_version(file: str | int) -> Version | None:
    """Of a path or an open file. None if there is no such file."""
    try:
        status = os.stat(file)
    except OSError:
        return None
    return Version(status.st_ino, status.st_mtime_ns, status.st_size)


def is_state_file(location: str) -> bool:
    if not os.path.isfile(location):
        return False
    with open(location, "rb") as file:
        return file.read(len(MAGIC)) == MAGIC


def is_our_own(head: bytes) -> bool:
    """Whether this is a state file, one that is kept beside it, a model, or a file of rejects."""
    return head.startswith(MAGIC) or _OUR_JSON.match(head) is not None
