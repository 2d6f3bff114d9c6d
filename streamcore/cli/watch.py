"""`streamcore watch`."""

import hashlib
import os
import threading
from pathlib import Path

from ..errors import SourceError, StateError, UsageError
from ..questions.reading import parse_k
from ..records.quantities import microseconds
from ..records.schema import field_names
from ..runtime import ReadOptions
from ..runtime.alerts import Watched
from ..runtime.targets import open_target, resolved
from ..runtime.watching import Schedule, Watcher
from ..store.files import sole_writer
from ..store.watch_record import read_memory
from .flags import Connecting, Watching, given
from .job import check_choices, require_distinct
from .progress import announce_compiling, stop_on_signal
from .terminal import say, warn

_VERDICTS = "appeared", "vanished", "grew", "shrank", "moved", "silent"
_TICK = 0.5
# So that Alertmanager's own wait for a group does not outlast an alert.
_SHORTEST_ALERT = 300


def watch(path: str, options: Watching, connecting: Connecting) -> None:
    location, verdicts = resolved(options.output), field_names(options.on) or _VERDICTS
    require_distinct(location, path)
    check_choices(given(connecting))
    parse_k(options.k)
    for verdict in set(verdicts) - set(_VERDICTS):
        raise UsageError(f"--on takes {', '.join(_VERDICTS)}; not {verdict!r}")
    length = microseconds(options.last, "last")
    lateness = length // 10 if options.lateness is None else _allowance(options.lateness)
    schedule = Schedule(length, lateness, microseconds(options.silence or options.last, "silence"))
    watched = Watched(options.k, options.by, options.where)
    reading = ReadOptions(
        kafka_config=connecting.kafka_config, kafka_client=connecting.kafka_client
    )
    target = open_target(location, reading, max(_SHORTEST_ALERT, length / 1e6), path)
    question = length, *watched, sorted(verdicts)
    record = _record_of(path, options.output, question)
    if not os.path.exists(path):
        if options.once:
            raise StateError(f"cannot read {path}: there is no such file")
        warn(f"{path} is not there yet")
    announce_compiling()
    with stop_on_signal() as stop, sole_writer(record):
        if options.output.startswith("https://"):
            # Mending the scheme must not strand the alerts that were refused under the wrong one.
            mistaken = options.output.replace("https://", "http://", 1)
            _take_over(_record_of(path, mistaken, question), record)
        watcher = Watcher(path, record, watched, schedule, verdicts, target, warn)
        watcher.look()
        say(f"watching {path}")
        if options.once:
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
        except StateError as error:
            warn(str(error))
            stop.wait(_TICK)


def _record_of(path: str, output: str, question: tuple[object, ...]) -> Path:
    """Each question to each target has its own memory."""
    digest = hashlib.sha256(ascii((output, *question)).encode()).hexdigest()
    return Path(f"{path}.watch-{digest[:8]}")


def _take_over(earlier: Path, record: Path) -> None:
    if not record.exists() and read_memory(earlier, keeps_firing=False).waiting:
        with sole_writer(earlier):
            earlier.rename(record)


def _allowance(text: str) -> int:
    return 0 if text.strip() in ("0", "0s") else microseconds(text, "lateness")
