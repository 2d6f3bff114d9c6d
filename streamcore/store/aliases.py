"""The internal names in pickles of release 0986cd2, which must resolve for ever.

Those that have moved lead to the frozen structs of version 1, or to plain holders of attributes.
`__setstate__` of the result or the coreset then migrates them. These have not moved, and need a
line here if they do: `query.choose_k.Score`, `query.identity.Identity`, `query.window.Selection`,
the classes of `spaces`, `integrations.sklearn._Solution` and `summary._restore`.
"""

import sys
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from ..coreset.stored import StoredEvents
from ..query.coverage import Coverage
from ..query.noise import Noise
from ..query.window import Selection
from . import v1
from .pickles_v1 import Plain, plain_answer, plain_events

_MOVED: dict[str, dict[str, type]] = {
    "coreset.events": {"Events": SimpleNamespace},
    "events.features": {"Feature": v1.SavedFeature},
    "events.schema": {"Schema": v1.SavedSchema},
    "query.question": {"Fit": SimpleNamespace},
    "results.assigner": {"Assigner": SimpleNamespace},
    "storage.state": {"Tally": v1.SavedTally},
}

# A pickle names its own class first, and importing that class runs this.
for _name, _members in _MOVED.items():
    _module = sys.modules[f"streamcore.{_name}"] = ModuleType(f"streamcore.{_name}")
    vars(_module).update(_members)


def stored_part(state: Plain) -> Plain:
    """What a pickled result or coreset holds beside its public attributes, in a versioned form."""
    if "_events" in state:
        return plain_events(_events(state["_events"]), state["_schema"])
    if "_fit" in state:
        parts = {
            name: state[f"_{name}"] for name in ("fit", "identity", "schema", "count", "tally")
        }
        parts["fit"] = SimpleNamespace(
            **vars(state["_fit"]) | {"selection": _selection(state["_fit"].selection)},
            structure=None,
            runners_up=(),
        )
        answer: Any = SimpleNamespace(
            **parts,
            features=state["features"],
            notices=state["warnings"],
            refine=None,
            firsts=None,
            zone=None,
            against_stream=None,
        )
        return plain_answer(answer)
    return dict(state["_stored"])


def public_part(state: Plain) -> Plain:
    return {name: value for name, value in state.items() if not name.startswith("_")}


def _events(old: SimpleNamespace) -> StoredEvents:
    return StoredEvents(**{name: value for name, value in vars(old).items() if name != "nbytes"})


def _selection(old: Any) -> Selection:
    events, every = _events(old.events), np.ones(len(old.events.weights), bool)
    noise = None if old.exact else Noise.of(events, every, every)
    coverage = Coverage.unknown(events, old.exact, old.whole)
    return Selection(events, old.exact, old.whole, old.bounds, coverage, noise, old.factor)
