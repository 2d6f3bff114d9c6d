"""The states in a folder, here or on S3, and what its readers keep beside them."""

import hashlib
import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from ..access import access_of, make_as_open_as
from ..errors import StateError
from ..spaces.metrics import Metric
from ..state.lag import Span
from ..state.state import State
from .container import contents_in
from .files import Version, is_state_file, replacing
from .folders import folder_at, lasting_name
from .history import opened_at
from .layout import MAGIC
from .s3 import is_s3, s3_endpoint
from .saving import encode_state
from .statefile import decode_state, load_state, outline_of

Found = TypeVar("Found")

_SUFFIX = ".sc"
_BESIDE_A_STATE = re.compile(r"\.(ids|watch-[0-9a-f]{8})$")
_PORTION = re.compile(r"(.+)\.(\d+)-(\d+)-(\d+)\.portion")
# An object that is replaced while it is read gives parts of both versions.
_TRIES = 3


def is_saved(location: str) -> bool:
    """Whether this is a state or a folder of them, rather than a source that has one among its files."""
    if not (os.path.isdir(location) or is_s3(location)):
        return is_state_file(location)
    with suppress(OSError, StateError):
        folder = StateFolder(location)
        entries = folder.entries()
        states = len(folder.states_among(entries, trusts_names=is_s3(location)))
        others = len(entries) - states
        return states > 0 and (not others or states >= max(2, others))
    return False


class StateFolder:
    """The address of one state on S3 stands for a folder that has only that."""

    def __init__(self, place: str) -> None:
        self.place, self._only = place, None
        if is_s3(place) and place.endswith(_SUFFIX):
            place, _, self._only = place.rpartition("/")
        self._root, self._folder = place, folder_at(lasting_name(place))
        self._are_states: dict[tuple[str, Version], bool] = {}

    @property
    def home(self) -> Path:
        """Where its readers keep their own files. Those must be on a disk, where they can be locked."""
        if not is_s3(self.place):
            return Path(self.place, ".streamcore")
        address = f"{s3_endpoint()} {lasting_name(self.place)}".encode()
        states = os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state"
        return Path(states, "streamcore", hashlib.sha256(address).hexdigest()[:16])

    def exists(self) -> bool:
        return is_s3(self.place) or os.path.isdir(self.place)

    def make_home(self) -> None:
        self.home.mkdir(0o700 if is_s3(self.place) else 0o777, is_s3(self.place), exist_ok=True)

    def path_of(self, name: str) -> str:
        return os.path.join(self._root, name)

    def entries(self) -> dict[str, Version | None]:
        """All but what is hidden or belongs to a state. A folder has no version."""
        try:
            entries = self._folder.entries()
        except OSError as error:
            raise StateError(f"cannot read {self.place}: {error.strerror}") from error
        return {
            name: entries[name]
            for name in sorted(entries)
            if not (name.startswith(".") or _BESIDE_A_STATE.search(name))
            if self._only in (None, name)
        }

    def versions(self) -> dict[str, Version]:
        return self.states_among(self.entries())

    def states_among(
        self, entries: dict[str, Version | None], trusts_names: bool = False
    ) -> dict[str, Version]:
        """A file that is named as a state is one, so that damage to it is not passed over."""
        files = [(name, version) for name, version in entries.items() if version]
        self._are_states = are_states = {
            each: each[0].endswith(_SUFFIX)
            or (not trusts_names and self._is_state(each[0], self._are_states.get(each)))
            for each in files
        }
        return dict(each for each in files if are_states[each])

    def required(self) -> dict[str, Version]:
        if not (versions := self.versions()):
            raise StateError(f"there is no state file in {self.place}")
        return versions

    def load(self, name: str, metric: Metric | None, threads: int | None) -> State:
        if not is_s3(path := self.path_of(name)):
            # What comes of it must not write a history under that state's name.
            return opened_at(self._reading(name, lambda: load_state(path, metric, threads)), None)
        return self._reading(name, lambda: decode_state(self.read(name), path, metric, threads))

    def read(self, name: str) -> bytes:
        return self._folder.read(name)

    def outline(self, name: str) -> tuple[State, Span]:
        """From its header alone, where the version allows."""

        def read() -> tuple[State, Span]:
            with self._folder.opened(name) as file:
                contents = contents_in(file, self.path_of(name), has_body=False)
            if contents.version >= 3:
                return outline_of(contents, self.path_of(name))
            return (state := self.load(name, None, 1)), Span.of(name, state)

        return self._reading(name, read)

    def kept_portions(self) -> dict[str, Version]:
        """The version of each state of which a reader has kept the portion."""
        names = sorted(os.listdir(self.home)) if os.access(self.home, os.R_OK) else []
        found = filter(None, map(_PORTION.fullmatch, names))
        return {each[1]: Version(*map(int, each.groups()[1:])) for each in found}

    def portion(
        self, name: str, version: Version, metric: Metric | None, threads: int | None
    ) -> State | None:
        """None if it is gone or damaged, which costs only the time to make it again."""
        path = self._portion_path(name, version)
        with suppress(OSError, StateError):
            state = decode_state(path.read_bytes(), os.fspath(path), metric, threads)
            if is_s3(self.place):
                return state
            make_as_open_as(self.path_of(name), os.fspath(self.home), [path.name])
            return replace(state, access=access_of(self.path_of(name)))
        return None

    def keep_portion(self, name: str, version: Version, state: State) -> None:
        with suppress(OSError):  # A reader may have no right to write here.
            self.make_home()
            with replacing(path := self._portion_path(name, version), state.access) as file:
                file.write(encode_state(state))
            self.forget_portions(name, but=path.name)

    def forget_portions(self, name: str | None = None, but: str | None = None) -> None:
        with suppress(OSError):
            for each in filter(None, map(_PORTION.fullmatch, os.listdir(self.home))):
                if name in (None, each[1]) and each[0] != but:
                    (self.home / each[0]).unlink(missing_ok=True)

    def _portion_path(self, name: str, version: Version) -> Path:
        return self.home / f"{name}.{'-'.join(map(str, version))}.portion"

    def _is_state(self, name: str, known: bool | None) -> bool:
        if known is None:
            with suppress(OSError), self._folder.opened(name) as file:
                return bool(file.read(len(MAGIC)) == MAGIC)
        return bool(known)

    def _reading(self, name: str, read: Callable[[], Found]) -> Found:
        try:
            for _ in range(_TRIES - 1 if is_s3(self.place) else 0):
                with suppress(StateError, OSError):
                    return read()
            return read()
        except OSError as error:
            raise StateError(f"cannot read {self.path_of(name)}: {error.strerror}") from error
