"""What a question is asked of: a state file or a folder of them, and each new version of that."""

import os
import time
from contextlib import suppress
from functools import lru_cache

from ..spaces.metrics import Metric
from ..state.state import State
from ..store.container import FilePath
from ..store.files import Version, file_version
from ..store.s3 import is_s3
from ..store.state_folder import StateFolder
from ..store.statefile import load_state
from .folder import FolderReader

# Requests are paid for, so a folder on S3 is listed no more often than this.
_S3_SECONDS = 2


def load_saved(path: FilePath, metric: Metric | None = None, threads: int | None = None) -> State:
    return Saved(path, metric, threads).load()


class Saved:
    def __init__(
        self, path: FilePath, metric: Metric | None = None, threads: int | None = None
    ) -> None:
        self._path, self._metric, self._threads = path, metric, threads
        self.name = os.fspath(path)
        self._folder: tuple[StateFolder, FolderReader] | None = None
        self._listing: tuple[float, dict[str, Version]] | None = None

    @property
    def is_folder(self) -> bool:
        """One that is named with a closing slash may not be there yet."""
        is_named_so = is_s3(self.name) or self.name.endswith("/")
        return is_named_so or self._folder is not None or os.path.isdir(self.name)

    @property
    def stem(self) -> str:
        """How the names begin of the files that are kept beside it."""
        if not self.is_folder:
            return self.name
        folder = self._opened()[0]
        with suppress(OSError):
            folder.make_home()
        return os.fspath(folder.home / "folder")

    def version(self) -> dict[str, Version] | None:
        """None while there is no state."""
        if not self.is_folder:
            return {"": version} if (version := file_version(self.name)) else None
        if not is_s3(self.name):
            folder = self._opened()[0]
            return (folder.exists() and folder.versions()) or None
        if self._listing is None or time.monotonic() - self._listing[0] >= _S3_SECONDS:
            self._listing = time.monotonic(), self._opened()[0].versions()
        return self._listing[1] or None

    def load(self) -> State:
        if not self.is_folder:
            return load_state(self._path, self._metric, self._threads)
        folder, reader = self._opened()
        return reader.read(self.version() or folder.required())

    def _opened(self) -> tuple[StateFolder, FolderReader]:
        if self._folder is None:
            self._folder = _reader_of(self.name, os.getcwd(), self._metric, self._threads)
        return self._folder


@lru_cache(maxsize=1)
def _reader_of(
    place: str, _cwd: str, metric: Metric | None, threads: int | None
) -> tuple[StateFolder, FolderReader]:
    """A program that loads one folder again and again pays only for what has changed in it."""
    return (folder := StateFolder(place)), FolderReader(folder, metric, threads)


def written_at(version: dict[str, Version]) -> float:
    """When its newest file was, in seconds since 1970."""
    return max(each.written for each in version.values()) / 1e9
