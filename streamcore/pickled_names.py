"""The names in released pickles that have moved since. Each must resolve for ever.

These have not moved, and need a line here if they do: `Clustering`, `Coreset`, `Patterns`, `Changes`, `Picks`, `Model`,
the estimators, the classes of `spaces`, `integrations.sklearn._Solution` and `summary._restore`.
"""

import sys
from functools import partial
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

# A class that is gone leads to a plain holder of attributes, which `store/pickles_v0.py` migrates.
_HOLDER = "types:SimpleNamespace"
_MOVED: dict[str, dict[str, str]] = {
    "coreset.events": {"Events": _HOLDER},
    "events.features": {"Feature": "streamcore.store.v1:SavedFeature"},
    "events.schema": {"Schema": "streamcore.store.v1:SavedSchema"},
    "query.choose_k": {"Score": "streamcore.questions.clusters.auto_k.choice:Score"},
    "query.identity": {"Identity": "streamcore.questions.clusters.identity:Identity"},
    "query.question": {"Fit": _HOLDER},
    "query.window": {"Selection": _HOLDER},
    "results": {},
    "results.assigner": {"Assigner": _HOLDER},
    "results.changes": {"Changes": "streamcore:Changes"},
    "results.clustering": {"Clustering": "streamcore:Clustering"},
    "results.coreset": {"Coreset": "streamcore:Coreset"},
    "results.patterns": {"Patterns": "streamcore:Patterns"},
    "storage.state": {"Tally": "streamcore.store.v1:SavedTally"},
}


def register() -> None:
    """Stand a module in for each that is gone. It loads nothing until a pickle asks for a name."""
    for name, members in _MOVED.items():
        module = sys.modules[f"streamcore.{name}"] = ModuleType(f"streamcore.{name}")
        vars(module)["__getattr__"] = partial(_resolved, members)


def _resolved(members: dict[str, str], name: str) -> Any:
    if name not in members:
        raise AttributeError(name)
    return resolve_name(members[name])
