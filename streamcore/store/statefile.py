"""A `State` from its file, in whichever version that has."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import pyarrow as pa

from ..access import NO_FILE, access_of
from ..errors import StateError, UsageError
from ..spaces.metrics import Metric
from ..state.lag import Span
from ..state.state import State, WrongMetricError
from . import v1, v2, v3
from .container import Contents, FilePath, read_contents
from .history import opened_at

_DECODERS = {1: v1.decode, 2: v2.decode, 3: v3.decode}
# What bad bytes under a good checksum lead to.
_DAMAGE = (ValueError, LookupError, TypeError, AttributeError, SyntaxError, OSError, RecursionError)


def load_state(path: FilePath, metric: Metric | None = None, threads: int | None = None) -> State:
    return load_to_resume(path, metric, threads).whole


def load_to_resume(
    path: FilePath, metric: Metric | None = None, threads: int | None = None
) -> State:
    """The state with its drafts still apart, for a run that may find the rest of them."""
    state = _decoded(read_contents(path), os.fspath(path), metric, threads)
    return opened_at(replace(state, access=access_of(path)), path)


def decode_state(data: bytes, name: str, metric: Metric | None, threads: int | None) -> State:
    state = _decoded(Contents.of(data, name), name, metric, threads)
    return opened_at(replace(state, access=NO_FILE), None).whole


def outline_of(contents: Contents, name: str) -> tuple[State, Span]:
    """A state of version 3 without its events, and the time that they cover."""
    with _decoding(name):
        return v3.outline(contents.header, os.path.basename(name))


def _decoded(contents: Contents, name: str, metric: Metric | None, threads: int | None) -> State:
    with _decoding(name):
        return _DECODERS[contents.version](contents.header, contents.body, metric, threads)


@contextmanager
def _decoding(name: str) -> Iterator[None]:
    try:
        yield
    except WrongMetricError as error:
        raise UsageError(f"{name} {error}") from None
    except (*_DAMAGE, pa.ArrowException, MemoryError) as error:
        raise StateError(f"{name} is corrupt: {error}") from error
