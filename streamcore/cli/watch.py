"""`streamcore watch`."""

import hashlib
import os
from pathlib import Path

from ..engine.asking import parse_k
from ..errors import SourceError, StateError, UsageError
from ..records.quantities import microseconds
from ..records.schema import field_names
from ..runtime import ReadOptions
from ..runtime.alerts import Watched
from ..runtime.targets import open_target, resolved
from ..runtime.watching import Schedule, Watcher
from ..store.files import sole_writer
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
    length = microseconds(options.last, "--last")
    lateness = length // 10 if options.lateness is None else _allowance(options.lateness)
    schedule = Schedule(
        length, lateness, microseconds(options.silence or options.last, "--silence")
    )
    watched = Watched(options.k, options.by, options.where)
    reading = ReadOptions(
        kafka_config=connecting.kafka_config, kafka_client=connecting.kafka_client
    )
    target = open_target(location, reading, max(_SHORTEST_ALERT, length / 1e6))
    # Each question to each target has its own memory.
    asked = ascii((options.output, length, *watched, sorted(verdicts)))
    record = Path(f"{path}.watch-{hashlib.sha256(asked.encode()).hexdigest()[:8]}")
    if not os.path.exists(path):
        if options.once:
            raise StateError(f"cannot read {path}: there is no such file")
        warn(f"{path} is not there yet")
    announce_compiling()
    with stop_on_signal() as stop, sole_writer(record):
        watcher = Watcher(path, record, watched, schedule, verdicts, target, warn)
        watcher.look()
        say(f"watching {path}")
        while True:
            watcher.listen()
            watcher.deliver(stop.is_set)
            if options.once or stop.wait(_TICK):
                break
            try:
                watcher.look()
            except StateError as error:
                warn(str(error))
    if options.once and watcher.memory.waiting:
        raise SourceError("some alerts were not delivered. The next run will try them again")


def _allowance(text: str) -> int:
    return 0 if text.strip() in ("0", "0s") else microseconds(text, "--lateness")
