"""What a watch remembers across restarts. This is the format, so none of its names may change."""

import glob
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, TypeAlias

import msgspec

from ..errors import StateError
from ..questions.incidents.incident import Incident
from ..records.times import iso
from .ids_v1 import SavedIdentity

Alert: TypeAlias = dict[str, Any]


class Firing(msgspec.Struct):
    """An alert that Alertmanager has taken. Its times are the clock's, in seconds."""

    alert: Alert
    starts: float
    #: None for a silence or an incident that still lasts.
    ends: float | None


class Memory(msgspec.Struct):
    format: Literal["streamcore-watch"] = "streamcore-watch"
    #: Version 1 lacks `firing`, `not_before` and `incident`.
    version: Literal[1, 2] = 2
    #: The end of the last period that was compared.
    done_to: int | None = None
    #: The summary's count, or while a shard lags the time that is complete; when that last changed
    #: by the clock; and whether its silence was told.
    count: int | None = None
    changed_at: float = 0.0
    is_silent: bool = False
    #: Only version 1 has these. They become the landmarks in `FILE.ids`.
    identities: dict[str, SavedIdentity] = {}
    #: The one that is open at `done_to`.
    incident: Incident | None = None
    #: Alerts are saved here before they are sent.
    waiting: list[Alert] = []
    firing: list[Firing] = []
    #: The target asked to be left alone until this time of the clock.
    not_before: float = 0.0

    @property
    def quiet_since(self) -> str:
        return iso(int(self.changed_at) * 1_000_000)

    def is_present_silence(self, alert: Alert) -> bool:
        return self.is_silent and (alert["change"], alert["since"]) == ("silent", self.quiet_since)


def is_version_1(record: Path) -> bool:
    """Its watches knew no baseline but the period before."""
    with suppress(OSError, msgspec.DecodeError, UnicodeError):
        return msgspec.json.decode(record.read_bytes(), type=Memory).version == 1
    return False


def memories_beside(state_file: str) -> Iterator[tuple[str, Memory]]:
    """Those of its watches that can be read, each with the id that ends its record's name."""
    for path in sorted(glob.glob(f"{glob.escape(state_file)}.watch-{'[0-9a-f]' * 8}")):
        with suppress(OSError, StateError):
            yield path[-8:], read_memory(Path(path), keeps_firing=False)


def read_memory(record: Path, keeps_firing: bool) -> Memory:
    try:
        memory = msgspec.json.decode(record.read_bytes(), type=Memory)
    except FileNotFoundError:
        return Memory(changed_at=time.time())
    except (msgspec.DecodeError, UnicodeError) as error:
        raise StateError(
            f"{record} is damaged, or is newer: {error}. Remove it to start afresh"
        ) from None
    if memory.version == 1 and keeps_firing:
        # It kept no alert once that was sent, so a silence that still lasts must be told again.
        memory.is_silent = any(map(memory.is_present_silence, memory.waiting))
    memory.version = 2
    return memory
