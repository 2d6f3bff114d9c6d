"""streamcore: read a stream once, then cluster it for any k and any time range."""

import importlib
from typing import TYPE_CHECKING, Any

from .errors import (
    DataError,
    SourceError,
    StateError,
    StreamcoreError,
    StreamcoreWarning,
    UsageError,
)

if TYPE_CHECKING:
    from .model import Model
    from .results.clustering import Clustering
    from .results.coreset import Coreset
    from .results.patterns import Patterns
    from .summary import Summary

__version__ = "0.1.0"
__all__ = [
    "Clustering",
    "Coreset",
    "DataError",
    "Model",
    "Patterns",
    "SourceError",
    "StateError",
    "StreamcoreError",
    "StreamcoreWarning",
    "Summary",
    "UsageError",
]

# These load numpy, numba and pyarrow, so they wait for their first use.
_LAZY = {
    "Summary": ".summary",
    "Model": ".model",
    "Clustering": ".results.clustering",
    "Coreset": ".results.coreset",
    "Patterns": ".results.patterns",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'streamcore' has no attribute {name!r}")
    return getattr(importlib.import_module(_LAZY[name], __name__), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
