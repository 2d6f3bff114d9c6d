"""streamcore: read a stream once, then cluster it for any k and any time range."""

import importlib
from typing import TYPE_CHECKING, Any

from . import pickled_names
from .errors import (
    DataError,
    SourceError,
    StateError,
    StreamcoreError,
    StreamcoreWarning,
    UsageError,
)

if TYPE_CHECKING:
    from .clustering import Clustering
    from .coreset import Coreset
    from .model import Model
    from .questions.changes.result import Changes
    from .questions.clusters.tree.result import Tree
    from .questions.patterns.result import Patterns
    from .questions.picks.result import Picks
    from .summary import Summary

pickled_names.register()

__version__ = "0.1.0"
__all__ = [
    "Changes",
    "Clustering",
    "Coreset",
    "DataError",
    "Model",
    "Patterns",
    "Picks",
    "SourceError",
    "StateError",
    "StreamcoreError",
    "StreamcoreWarning",
    "Summary",
    "Tree",
    "UsageError",
]

# These load numpy, numba and pyarrow, so they wait for their first use.
_LAZY = {
    "Summary": ".summary",
    "Model": ".model",
    "Clustering": ".clustering",
    "Coreset": ".coreset",
    "Changes": ".questions.changes.result",
    "Patterns": ".questions.patterns.result",
    "Picks": ".questions.picks.result",
    "Tree": ".questions.clusters.tree.result",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'streamcore' has no attribute {name!r}")
    return getattr(importlib.import_module(_LAZY[name], __name__), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
