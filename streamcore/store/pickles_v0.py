"""The unversioned pickles of release 0986cd2, which hold their classes' attributes as they were."""

from types import SimpleNamespace
from typing import Any

import numpy as np

from ..questions.range.coverage import Coverage
from ..questions.range.noise import Noise
from ..questions.range.window import Selection
from ..sketch.stored import StoredEvents
from .pickles_v1 import Plain, plain_answer, plain_events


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
