"""Compiled kernels on the disk, shared by any number of processes.

Numba's own cache numbers a function's files, and lists them in an index. Two processes that compile
at once can take the same number, and from then on the code for floats is run on integers. So here
there is no index: a file is named after what it holds, and is checked when it is read.
"""

import hashlib
import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib import resources
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys


class KernelCache(FunctionCache):
    """A file that is damaged, stale or cannot be written costs only the time to compile."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        sources = self._impl.locator.get_source_stamp(), _shared_sources()
        self._cache_file = _CodeFiles(self.cache_path, self._impl.filename_base, sources)

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would first load all that it needs to compile, which takes longer than the rest.
        rtsys.initialize(context)
        with suppress(Exception):  # Unpickling can raise anything.
            return self._load_overload(signature, context)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):  # So can pickling.
            super().save_overload(signature, compiled)


class _CodeFiles(IndexDataCacheFile):
    """One file for each key, which stands for a function's argument types and the processor."""

    def __init__(self, folder: str, function_name: str, sources: object) -> None:
        super().__init__(folder, function_name, sources)
        self._stem = Path(folder, function_name)
        self._sources = sources

    def load(self, key: object) -> Any:
        label, code = pickle.loads(zlib.decompress(self._path(key).read_bytes()))
        return code if label == (self._sources, key) else None

    def save(self, key: object, code: object) -> None:
        content = self._dump(((self._sources, key), code))
        with self._open_for_write(str(self._path(key))) as file:
            # Level 0 only adds a checksum. Damaged machine code would crash the process.
            file.write(zlib.compress(content, level=0))

    def _path(self, key: object) -> Path:
        digest = hashlib.sha256(repr((numba.__version__, key)).encode()).hexdigest()
        return Path(f"{self._stem}.{digest[:16]}.nbc")


@cache
def _shared_sources() -> bytes:
    """A digest of this package. Numba watches a kernel's own file, but not those that it inlines."""
    files = sorted(resources.files(__package__).iterdir(), key=lambda file: file.name)
    sources = (file.read_bytes() for file in files if file.name.endswith(".py"))
    return hashlib.sha256(b"".join(sources)).digest()
