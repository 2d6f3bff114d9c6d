"""Version 1 of what the pickle of a result or a coreset holds: plain values, arrays and tables.

Points stay arrays, since a user's own objects need not have a spelling in the state file.
"""

from functools import partial
from typing import Any, TypeAlias

import msgspec

from .._types import Integers
from ..errors import StateError
from ..questions.clusters.answer import Answer
from ..questions.clusters.auto_k.choice import Score
from ..questions.clusters.fit import Fit
from ..questions.clusters.identity import Identity
from ..questions.range.coverage import Counted, Coverage, Sampled
from ..questions.range.noise import Noise
from ..questions.range.window import Selection
from ..records.schema import Schema
from ..sketch.stored import StoredEvents
from ..spaces.metrics import space_for
from ..state.state import Tally
from .pickled_scores import plain_scores, scores_from
from .v1 import SavedSchema

Plain: TypeAlias = dict[str, Any]

_EVENTS = "points", "weights", "sequence", "times", "counts", "variance", "kept", "seen", "cells"
_SELECTION = "exact", "whole", "bounds", "factor", "notices"
_COVERAGE = "places", "keys", "extent", "uncounted", "is_filtered", "is_complete", "is_decayed"
_COUNTED = "keys", "firsts", "lasts", "counts", "weights", "are_known"
_SAMPLED = "firsts", "lasts", "are_pure"
_NOISE = "previous", "cells", "lengths", "filtered", "cut", "typical", "decay"
_IDENTITY = "centres", "ids", "next_id", "radii"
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
        "selection": _plain_selection(fit.selection),
        "finest": None if answer.refine is None else _plain_finest(*answer.finest),
        "fit": _named(fit, _FIT),
        "scores": [(score.k, score.cost, score.score) for score in fit.scores],
        "choice": _named(fit, ("structure", "runners_up")),
        "space": (space.function or space.name, space.units, space.threads),
        "identity": tuple(_named(answer.identity, _IDENTITY).values()),
        "stream": plain_scores(answer),
        "tally": (answer.tally.rejected, answer.tally.filtered),
        "about": _named(answer, ("features", "count", "notices", "firsts", "zone")),
    }


def answer_from(plain: Plain) -> Answer:
    (events, schema), (metric, units, threads) = events_from(plain), plain["space"]
    space = space_for(metric).tuned(units=units, threads=threads)
    selection, scores = _selection(events, plain["selection"]), plain["scores"]
    found = plain["fit"] | plain.get("choice", {})
    fit = Fit(space=space, selection=selection, scores=[Score(*s) for s in scores], **found)
    identity, tally = Identity(*plain["identity"]), Tally(*plain["tally"])
    refine = None if plain["finest"] is None else partial(_finest, *plain["finest"])
    about = plain["about"] | {"against_stream": scores_from(plain.get("stream"))}
    return Answer(fit, identity, schema, tally=tally, refine=refine, **about)


def _plain_selection(selection: Selection) -> Plain:
    coverage, noise = selection.coverage, selection.noise
    parts = {
        "counted": _named(coverage.counted, _COUNTED),
        "sampled": _named(coverage.sampled, _SAMPLED),
    }
    return _named(selection, _SELECTION) | {
        "coverage": _named(coverage, _COVERAGE) | parts,
        "noise": None if noise is None else _named(noise, _NOISE),
        "covered": selection.covered,
    }


def _selection(events: StoredEvents, plain: Plain) -> Selection:
    own = plain["coverage"]
    parts = {"counted": Counted(**own["counted"]), "sampled": Sampled(**own["sampled"])}
    noise = None if plain["noise"] is None else Noise(**plain["noise"])
    rest: Plain = {"covered": plain.get("covered"), **{name: plain[name] for name in _SELECTION}}
    return Selection(events, coverage=Coverage(**own | parts), noise=noise, **rest)


def _plain_finest(selection: Selection, labels: Integers) -> tuple[Plain, Plain, Integers]:
    return _named(selection.events, _EVENTS), _plain_selection(selection), labels


def _finest(events: Plain, selection: Plain, labels: Integers) -> tuple[Selection, Integers]:
    return _selection(StoredEvents(**events), selection), labels


def _named(holder: object, names: tuple[str, ...]) -> Plain:
    return {name: getattr(holder, name) for name in names}
