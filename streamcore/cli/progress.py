"""What a person sees while a command runs, and how they stop it."""

import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from ..kernels.compile import on_first_compile
from ..progress_bars import is_on_terminal, terminal_bar
from ..runtime import Source
from .terminal import say


def announce_compiling() -> None:
    on_first_compile(
        lambda: say("compiling for this machine, which takes some seconds; later runs reuse it")
    )


@contextmanager
def progress_bar(
    sources: Sequence[Source], count: Callable[[], int]
) -> Iterator[Callable[..., None]]:
    """Yields a function to call often. Off a terminal it only reports a source's trouble."""
    troubles: dict[str, str | None] = {}

    def report_trouble() -> None:
        for source in sources:
            if (trouble := source.progress.trouble) != troubles.get(source.name):
                say(f"warning: {trouble}" if trouble else f"{source.name} is reading again")
                troubles[source.name] = trouble

    if not is_on_terminal():
        yield lambda *_: report_trouble()
        return
    with terminal_bar() as show:
        show("reading", 0, 0)

        def update(*_: object) -> None:
            report_trouble()
            shares = [
                done / total for done, total, *_ in (source.progress for source in sources) if total
            ]
            show(f"{count():,} events", sum(shares), len(shares))

        yield update


@contextmanager
def stop_on_signal() -> Iterator[threading.Event]:
    """An event that SIGINT and SIGTERM set, in place of ending the process."""
    stop = threading.Event()
    numbers = signal.SIGINT, signal.SIGTERM
    earlier = {number: signal.signal(number, lambda *_: stop.set()) for number in numbers}
    try:
        yield stop
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
