"""Compiled kernels on the disk, shared by any number of processes.

Numba's own cache numbers a function's files, and lists them in an index. Two processes that compile
at once can take the same number, and from then on the code for floats is run on integers. So here
there is no index: a file is named after what it holds, and is checked when it is read.
"""

import hashlib
import os
import pickle
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib import resources
from pathlib import Path
from typing import Any

import llvmlite
import numpy as np

from .emit import HAS_AVX512
from .machine_code import MachineCode, llvm, numba_folder


class KernelCache:
    """A file that is damaged, stale or cannot be written costs only the time to compile."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function, self._source = function, Path(function.__code__.co_filename).absolute()
        # Read now, since an upgrade may replace the files before the first call.
        self._sources: bytes | None = None
        with suppress(OSError, AttributeError, KeyError):  # It was typed at a prompt.
            own = function.__globals__["__loader__"].get_data(function.__code__.co_filename)
            self._sources = hashlib.sha256(own + _shared_sources()).digest()

    def load(self, kinds: str) -> MachineCode | None:
        """The code for arguments of these kinds."""
        for folder in self._folders():
            with suppress(Exception):  # Unpickling can raise anything.
                name = self._file_name(kinds)
                label, code = pickle.loads(zlib.decompress((folder / name).read_bytes()))
                if label == (self._sources, name):
                    return MachineCode(*code)
        return None

    def save(self, kinds: str, code: MachineCode) -> None:
        name = self._file_name(kinds)
        # Level 0 only adds a checksum. Damaged machine code would crash the process.
        content = zlib.compress(pickle.dumps(((self._sources, name), tuple(code))), level=0)
        for folder in self._folders():
            if _write(folder / name, content):
                return

    def _folders(self) -> list[Path]:
        """The one that the user chose; or else beside the source, and then in the user's home."""
        if self._sources is None:
            return []
        parent = self._source.parent
        own = f"{parent.name}_{_digest(str(parent))}"
        if chosen := os.environ.get("NUMBA_CACHE_DIR"):
            return [Path(chosen, own)]
        home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
        return [parent / "__pycache__", Path(home, "numba", own)]

    def _file_name(self, kinds: str) -> str:
        function = self._function
        enclosed = pickle.dumps([cell.cell_contents for cell in function.__closure__ or ()])
        place = function.__qualname__, function.__code__.co_firstlineno
        digest = _digest((place, enclosed, kinds, _platform()))
        return f"{self._source.stem}.{function.__name__}.{digest}.nbc"


def _write(path: Path, content: bytes) -> bool:
    """Whole or not at all. Returns whether it was written."""
    draft = path.with_suffix(f".{os.urandom(8).hex()}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(content)
        draft.replace(path)
    except OSError:
        with suppress(OSError):
            draft.unlink()
        return False
    return True


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


@cache
def _platform() -> str:
    """All that machine code depends on besides its sources: versions, settings and the processor."""
    numba = (numba_folder() / "_version.py").read_bytes()
    versions = sys.version, np.__version__, llvmlite.__version__, numba
    settings = {name: value for name, value in os.environ.items() if name.startswith("NUMBA_")}
    settings.pop("NUMBA_CACHE_DIR", None)
    processor = [llvm.get_process_triple(), llvm.get_host_cpu_name(), HAS_AVX512]
    with suppress(RuntimeError):  # LLVM cannot list them on every system.
        processor.append(llvm.get_host_cpu_features().flatten())
    return _digest((versions, sorted(settings.items()), processor))


@cache
def _shared_sources() -> bytes:
    """A digest of this package, any part of which a kernel may inline."""
    files = sorted(resources.files(__package__).iterdir(), key=lambda file: file.name)
    sources = (file.read_bytes() for file in files if file.name.endswith(".py"))
    return hashlib.sha256(b"".join(sources)).digest()
