"""A folder of segments or of states: on a local disk, or on S3. Every fault is an `OSError`."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from ..access import NO_FILE, Access
from ..errors import SourceError
from .files import Version, file_version, replacing
from .s3 import is_s3, list_folder, open_bucket, reaching, unless_denied, write_object


class LocalFolder:
    def __init__(self, path: str) -> None:
        self._path = Path(path)

    def prepare(self) -> None:
        self._path.mkdir(parents=True, exist_ok=True)

    def write(self, name: str, data: bytes | pa.Buffer, access: Access = NO_FILE) -> None:
        self.prepare()
        with replacing(self._path / name, access) as file:
            file.write(data)

    def read(self, name: str) -> bytes:
        return (self._path / name).read_bytes()

    def opened(self, name: str) -> IO[bytes]:
        return open(self._path / name, "rb")

    def entries(self) -> dict[str, Version | None]:
        """What is not a file has no version."""
        with os.scandir(self._path) as found:
            return {e.name: file_version(e.path) if e.is_file() else None for e in found}

    def files(self, part: str) -> dict[str, float]:
        """The names that contain `part`, and when each file was written or renamed."""
        return {file.name: file.stat().st_ctime for file in self._path.glob(f"*{part}*")}

    def rename(self, name: str, new: str) -> None:
        (self._path / name).rename(self._path / new)

    def remove(self, name: str) -> None:
        (self._path / name).unlink()


class S3Folder:
    def __init__(self, url: str) -> None:
        self._url = url

    def prepare(self) -> None:
        self.files("")

    def write(self, name: str, data: bytes | pa.Buffer, access: Access = NO_FILE) -> None:
        with self._opened("write") as (store, path):
            write_object(store, f"{path}/{name}", data)

    def read(self, name: str) -> bytes:
        with self._opened("read") as (store, path):
            with unless_denied():
                return _contents(store, f"{path}/{name}")
            if name not in self.files(name):
                raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))
            return _contents(store, f"{path}/{name}")

    @contextmanager
    def opened(self, name: str) -> Iterator[Any]:
        with self._opened("read") as (store, path), store.open_input_file(f"{path}/{name}") as file:
            yield file

    def entries(self) -> dict[str, Version | None]:
        with self._opened("read") as (store, path):
            found = list_folder(store, path, recursive=False, with_folders=True)
        return {e.base_name: Version(0, e.mtime_ns, e.size) if e.is_file else None for e in found}

    def files(self, part: str) -> dict[str, float]:
        with self._opened("read") as (store, path):
            files = list_folder(store, path, recursive=False)
        return {file.base_name: file.mtime_ns / 1e9 for file in files if part in file.base_name}

    def rename(self, name: str, new: str) -> None:
        with self._opened("write") as (store, path):
            store.move(f"{path}/{name}", f"{path}/{new}")

    def remove(self, name: str) -> None:
        with self._opened("write") as (store, path):
            store.delete_file(f"{path}/{name}")

    @contextmanager
    def _opened(self, verb: str) -> Iterator[tuple[Any, str]]:
        try:
            with reaching(self._url, verb):
                yield open_bucket(self._url)
        except SourceError as error:
            raise OSError(None, str(error).partition(f"{self._url}: ")[2], self._url) from None


def _contents(store: Any, path: str) -> bytes:
    with store.open_input_file(path) as file:
        return bytes(file.read())


def folder_at(place: str) -> LocalFolder | S3Folder:
    return S3Folder(place) if is_s3(place) else LocalFolder(place)


def lasting_name(place: str) -> str:
    return place.rstrip("/") if "://" in place else os.path.abspath(place)
