"""Settings for a process that runs one command. A program that imports streamcore gets none of them."""

import atexit
import gc
import inspect
import os
import sys
import threading

_READING_STATES = "query", "counts", "quantiles"
_READING_SOURCES = "ingest", "cluster", "assign", "patterns"


def tune_process(command: str) -> None:
    # Kernels run on our own threads. Starting BLAS's would only slow the imports.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if command in _READING_STATES or (command in _READING_SOURCES and not _has_plugins()):
        sys.meta_path.insert(0, _NoPandasForArrow())
    if command in (*_READING_STATES, "patterns", "cluster"):
        from .heap import reuse_memory

        reuse_memory()
    # Start-up makes many objects and little garbage. Collecting then, and again as the process
    # ends, would take half a second.
    gc.disable()
    # A batch of messages is many small objects, which the usual threshold would search again and again.
    gc.set_threshold(100_000)
    started = threading.Timer(2, gc.enable)
    started.daemon = True
    started.start()
    atexit.register(gc.freeze)


def _has_plugins() -> bool:
    """A plug-in may give pandas objects to pyarrow, which looks for pandas only once.

    A saved state can name one, so the command line does not tell whether it will be used.
    """
    from ..installed import plugin_names

    return bool(plugin_names())


class _NoPandasForArrow:
    """pyarrow imports pandas, if it can, only to see whether our arrays are pandas objects.

    That import is refused. Any other library finds pandas as usual.
    """

    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name == "pandas" and _importing_package() == "streamcore":
            raise ModuleNotFoundError("this command does not load pandas", name=name)


def _importing_package() -> str | None:
    """That of the nearest caller, leaving out Python's import system and pyarrow."""
    frame = inspect.currentframe()
    while frame is not None:
        module = frame.f_globals.get("__name__", "")
        package: str = module.partition(".")[0]
        if module != __name__ and package not in ("importlib", "_frozen_importlib", "pyarrow"):
            return package
        frame = frame.f_back
    return None
