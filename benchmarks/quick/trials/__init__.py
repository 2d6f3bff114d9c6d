"""How each figure is measured: `add.with_keys` is the function `with_keys` in add.py.

A trial runs against other commits too, so it uses only streamcore's public interface. It runs in
an empty folder of its own. A speed is the best of a few runs, of which the first compiles.
"""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple


class Trial(NamedTuple):
    """Two functions that give seconds, a cost or a score. A process calls only one of them."""

    ours: Callable[[], float]
    peer: Callable[[], float]


class Inputs(NamedTuple):
    """What all the processes of one figure share."""

    folder: Path
    #: The broker's address, for the figures of the group `kafka`.
    broker: str

    def file(self, name, write):
        """The first process to ask for a file writes it, by calling `write` with its path."""
        path = str(self.folder / name)
        if not Path(path).exists():
            write(path)
        return path
