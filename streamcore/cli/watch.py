"""`streamcore watch`."""

import hashlib
import os
import re
import threading
from pathlib import Path

from ..errors import DataError, SourceError, StateError, UsageError
from ..questions.changes.baseline import duration_of
from ..questions.incidents.options import WatchOptions
from ..questions.incidents.replay import read_watch_options
from ..questions.usual.periods import HOUR
from ..records.quantities import microseconds
from ..runtime import ReadOptions
from ..runtime.alerts import Alerter
from ..runtime.delivery import SHORTEST_ALERT
from ..runtime.saved import Saved
from ..runtime.targets import open_target, resolved
from ..runtime.watching import Patience, Watcher
from ..store.files import sole_writer
from ..store.s3 import is_s3
from ..store.watch_record import is_version_1, read_memory
from .flags import Connecting, Watching, given
from .job import check_choices, require_distinct
from .progress import announce_compiling, stop_on_signal
from .terminal import say, warn

_TICK = 0.5


def watch(path: str, options: WatchOptions, watching: Watching, connecting: Connecting) -> None:
    location, against = resolved(watching.output), watching.against
    require_distinct(location, path)
    check_choices(given(connecting))
    if watching.last is not None:
        if options.get("every") is not None:
            raise UsageError("--last is the same as --every: give one of them")
        options["every"] = microseconds(watching.last, "last") / 1e6
    asked = read_watch_options(options)
    if against not in ("usual", "previous") and duration_of(against) is None:
        raise UsageError(f"--against must be usual, previous or a duration, not {against!r}")
    silence = None if watching.silence is None else microseconds(watching.silence, "silence")
    patience = Patience(_allowance(watching.lateness), silence)
    reading = ReadOptions(
        kafka_config=connecting.kafka_config, kafka_client=connecting.kafka_client
    )
    length = asked["every"] or HOUR
    saved = Saved(path)
    if saved.is_folder and not is_s3(path) and not os.path.isdir(path):
        raise StateError(f"cannot read {path}: there is no such folder")
    target = open_target(location, reading, max(SHORTEST_ALERT, length / 1e6), path)
    of_changes = length, *(options.get(name) for name in ("k", "by", "where")), asked["on"]
    question = of_changes + (against, asked["tz"]) * (against != "previous" or bool(asked["tz"]))
    record = _record_of(saved.stem, watching.output, question)
    alerter = Alerter(
        asked, against, record.name, Path(path).name, _address(watching.dashboard), warn
    )
    if saved.version() is None:
        if watching.once:
            raise StateError(
                f"cannot read {path}: there is no such {'state' if saved.is_folder else 'file'}"
            )
        warn(f"{path} is not there yet")
    announce_compiling()
    with stop_on_signal() as stop, sole_writer(record):
        if is_version_1(earlier := _record_of(saved.stem, watching.output, of_changes)):
            _take_over(earlier, record)
        if watching.output.startswith("https://"):
            # Mending the scheme must not strand the alerts that were refused under the wrong one.
            earlier = _record_of(
                saved.stem, watching.output.replace("https://", "http://", 1), question
            )
            if read_memory(earlier, keeps_firing=False).waiting:
                _take_over(earlier, record)
        watcher = Watcher(saved, record, alerter, patience, target)
        watcher.look()
        say(f"watching {path}")
        if watching.once:
            _check_once(watcher, stop)
        else:
            _keep_watching(watcher, stop)


def _check_once(watcher: Watcher, stop: threading.Event) -> None:
    watcher.listen()
    watcher.delivery.attempt(stop.is_set)
    while watcher.can_catch_up and not stop.is_set():
        watcher.look()
        watcher.delivery.attempt(stop.is_set)
    if not watcher.delivery.is_complete:
        raise SourceError("some alerts were not delivered. The next run will try them again")


def _keep_watching(watcher: Watcher, stop: threading.Event) -> None:
    while not stop.is_set():
        watcher.listen()
        watcher.delivery.attempt(stop.is_set)
        if not watcher.can_catch_up and stop.wait(_TICK):
            return
        try:
            watcher.look()
        except (StateError, DataError) as error:
            warn(str(error))
            stop.wait(_TICK)


def _record_of(path: str, output: str, question: tuple[object, ...]) -> Path:
    """Each question to each target has its own memory."""
    digest = hashlib.sha256(ascii((output, *question)).encode()).hexdigest()
    return Path(f"{path}.watch-{digest[:8]}")


def _take_over(earlier: Path, record: Path) -> None:
    if not record.exists():
        with sole_writer(earlier):
            earlier.rename(record)


def _allowance(text: str | None) -> int | None:
    if text is None:
        return None
    return 0 if text.strip() in ("0", "0s") else microseconds(text, "lateness")


def _address(url: str | None) -> str | None:
    """Every alert shows it, so it may hold no login."""
    if url is None:
        return None
    if not re.fullmatch(r"https?://[\w.:\[\]-]+(/[\w.~%/-]*)?", url, re.ASCII):
        raise UsageError(
            "--dashboard must be an address such as https://example.com/streamcore/, with no login or query"
        )
    return f"{url.rstrip('/')}/"
