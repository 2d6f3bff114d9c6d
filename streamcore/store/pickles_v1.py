"""Version 1 of what the pickle of a result or a coreset holds: plain values, arrays and tables.

Points stay arrays, since a user's own objects need not have a spelling in the state file.
"""

from typing import Any, TypeAlias

import msgspec

from ..coreset.stored import StoredEvents
from ..engine.asking import Answer
from ..engine.state import Tally
from ..errors import StateError
from ..query.choose_k import Score
from ..query.fit import Fit
from ..query.identity import Identity
from ..query.window import Selection
from ..records.schema import Schema
from ..spaces.metrics import space_for
from .v1 import SavedSchema

Plain: TypeAlias = dict[str, Any]

_EVENTS = "points", "weights", "sequence", "times", "counts", "variance", "kept", "seen"
_SELECTION = "exact", "whole", "bounds", "factor"
_FIT = "method", "centres", "precedence", "labels", "distances", "cost", "cost_interval", "notices"


def plain_events(events: StoredEvents, schema: Schema) -> Plain:
    saved = msgspec.json.encode(SavedSchema.of(schema))
    return {"version": 1, "schema": saved, "events": _named(events, _EVENTS)}


def events_from(plain: Plain) -> tuple[StoredEvents, Schema]:
    if plain["version"] > 1:
        raise StateError("this pickle is from a newer streamcore: upgrade to load it")
    schema = msgspec.json.decode(plain["schema"], type=SavedSchema).migrated()
    return StoredEvents(**plain["events"]), schema


def plain_answer(answer: Answer) -> Plain:
    fit, space = answer.fit, answer.fit.space
    return plain_events(fit.selection.events, answer.schema) | {
        "selection": _named(fit.selection, _SELECTION),
        "fit": _named(fit, _FIT),
        "scores": [tuple(score) for score in fit.scores],
        "space": (space.function or space.name, space.units, space.threads),
        "identity": tuple(answer.identity),
        "tally": (answer.tally.rejected, answer.tally.filtered),
        "about": _named(answer, ("features", "count", "notices")),
    }


def answer_from(plain: Plain) -> Answer:
    (events, schema), (metric, units, threads) = events_from(plain), plain["space"]
    space = space_for(metric).tuned(units=units, threads=threads)
    selection, scores = Selection(events, **plain["selection"]), plain["scores"]
    fit = Fit(space=space, selection=selection, scores=[Score(*s) for s in scores], **plain["fit"])
    identity, tally = Identity(*plain["identity"]), Tally(*plain["tally"])
    return Answer(fit, identity, schema, tally=tally, **plain["about"])


def _named(holder: object, names: tuple[str, ...]) -> Plain:
    return {name: getattr(holder, name) for name in names}
