"""What a person sees while a command runs, and how they stop it."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from ..kernels.compile import on_first_compile
from ..questions.range.progress import keys_reported_to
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

    if not _is_on_terminal():
        yield lambda *_: report_trouble()
        return
    with _bar("reading") as show:

        def update(*_: object) -> None:
            report_trouble()
            shares = [
                done / total for done, total, *_ in (source.progress for source in sources) if total
            ]
            text = f"{count():,} events"
            show(description=text, completed=sum(shares), total=len(shares) or None)

        yield update


@contextmanager
def progress_by_key() -> Iterator[None]:
    """On a terminal, shows how many keys have their answers."""
    if not _is_on_terminal():
        yield
        return
    with _bar("finding the keys") as show:

        def update(done: int, total: int) -> None:
            show(description=f"{done:,} of {total:,} keys", completed=done, total=total)

        with keys_reported_to(update):
            yield


@contextmanager
def _bar(description: str) -> Iterator[Callable[..., None]]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

    columns = "{task.description}", BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
    ) as bar:
        yield partial(bar.update, bar.add_task(description, total=None))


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


def _is_on_terminal() -> bool:
    return sys.stderr.isatty()
