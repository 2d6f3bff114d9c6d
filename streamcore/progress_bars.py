"""Showing how far long work has got, in a terminal or a notebook."""

import html
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from .kernels.progress import Listener, reported_to

# In seconds. Quicker work shows nothing.
_PATIENCE, _NOTEBOOK_PACE = 1.0, 0.25


@contextmanager
def showing_progress() -> Iterator[None]:
    """The stages of the work inside show until it ends, and leave nothing behind."""
    opener = _notebook_bar if _is_in_notebook() else terminal_bar if is_on_terminal() else None
    if opener is None:
        yield
        return
    begun, shown = time.monotonic(), list[Listener]()
    with ExitStack() as stack:

        def listen(what: str, done: int, total: int) -> None:
            if not shown and time.monotonic() - begun >= _PATIENCE:
                shown.append(stack.enter_context(opener()))
            for show in shown:
                show(what, done, total)

        with reported_to(listen):
            yield


def is_on_terminal() -> bool:
    return sys.stderr is not None and sys.stderr.isatty()


@contextmanager
def terminal_bar() -> Iterator[Callable[[str, float, float], None]]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

    columns = "{task.description}", BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
    ) as bar:
        update = partial(bar.update, bar.add_task("", total=None))
        yield lambda what, done, total: update(
            description=what, completed=done, total=total or None
        )


def _is_in_notebook() -> bool:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return hasattr(shell, "kernel")


@contextmanager
def _notebook_bar() -> Iterator[Listener]:
    """One output that is rewritten. It needs no widgets, which many notebooks lack."""
    display: Any = sys.modules["IPython"].display.display
    output = display({"text/plain": ""}, raw=True, display_id=True)
    drawn = 0.0
    begun = time.monotonic()

    def show(what: str, done: int, total: int) -> None:
        nonlocal drawn
        if (now := time.monotonic()) - drawn >= _NOTEBOOK_PACE:
            text, drawn = f"{what} ({now - begun + _PATIENCE:.0f} s)", now
            value = f' value="{done}" max="{total}"' if total else ""
            bar = f"<progress{value}></progress> {html.escape(text)}"
            output.update({"text/html": bar, "text/plain": text}, raw=True)

    try:
        yield show
    finally:
        output.update({"text/plain": ""}, raw=True)
