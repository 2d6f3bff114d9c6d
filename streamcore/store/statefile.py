"""A `State` to and from its file: written in the latest version, and read in the file's own."""

import os

import pyarrow as pa

from ..engine.state import State, WrongMetricError
from ..errors import StateError, UsageError
from ..spaces.metrics import Metric
from . import v1
from .container import FilePath, read_file, unpack, version_of
from .files import UnsyncedError, replacing

_DECODERS = {1: v1.decode}
# What bad bytes under a good checksum lead to.
_DAMAGE = (ValueError, LookupError, TypeError, AttributeError, SyntaxError, OSError, RecursionError)


class UnsureSaveError(StateError):
    """The file has the new state, which a power cut might still undo."""


def save_state(state: State, path: FilePath) -> None:
    """Replace the file. The caller is its sole writer."""
    pieces, name = v1.encode(state), os.fspath(path)
    try:
        with replacing(path) as file:
            file.writelines(pieces)
    except UnsyncedError as error:
        message = f"{name} was written, but the disk did not confirm it: {error.strerror}"
        raise UnsureSaveError(message) from error
    except OSError as error:
        message = f"cannot save {name}: {error.strerror}. The last saved state is untouched"
        raise StateError(message) from error


def load_state(path: FilePath, metric: Metric | None = None, threads: int | None = None) -> State:
    return decode_state(read_file(path), os.fspath(path), metric, threads)


def encode_state(state: State) -> bytes:
    return b"".join(v1.encode(state))


def decode_state(data: bytes, name: str, metric: Metric | None, threads: int | None) -> State:
    header, body = unpack(data, name)
    try:
        return _DECODERS[version_of(data)](header, body, metric, threads)
    except WrongMetricError as error:
        raise UsageError(f"{name} {error}") from None
    except (*_DAMAGE, pa.ArrowException, MemoryError) as error:
        raise StateError(f"{name} is corrupt: {error}") from error
