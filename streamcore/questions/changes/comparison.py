"""A range beside the one before it. Either may be empty."""

from typing import NamedTuple

import numpy as np

from ...errors import DataError
from ...records.times import iso
from ...sketch.snapshot import Snapshot
from ...state.notices import about_gap_shifts
from ...state.state import State
from ..clusters.answer import Answer, ask, stream_of
from ..clusters.fit import Question
from ..clusters.identity import Identity
from ..range.selecting import select_finest
from ..range.window import EmptyRangeError, Selection, Window, covered, time_bounds
from .baseline import baseline_of
from .of_clusters import Comparison, Novelty, find_changes


class Contrast(NamedTuple):
    #: None for a range with no events, or with too few stored.
    before: Answer | None
    after: Answer | None
    comparison: Comparison
    notices: list[str]


TOO_THIN = "the samples are too thin to tell what changed: widen the range, or lower k"


def answer_if_any(state: State, question: Question, previous: Identity | None) -> Answer | None:
    """None if the range is known to have no events."""
    try:
        return ask(state, question, previous)
    except EmptyRangeError:
        if not select_finest(stream_of(state), question.window, question.subset).exact:
            raise
        return None


def contrast(
    state: State,
    question: Question,
    after: Answer | None,
    family: int = 1,
    known: Identity | None = None,
) -> Contrast:
    """`after` is the question's own answer. `family` contrasts share the false alarms.

    `known` are the ids that the range before was given, if it has been asked about.
    """
    stream = stream_of(state)
    baseline = baseline_of(stream, question.window)
    earlier, notices = question._replace(window=baseline.window), baseline.notices
    if not baseline.is_reached:
        return Contrast(None, after, Comparison([], False), notices)
    if not baseline.share:
        raise EmptyRangeError(f"there is nothing before that range to compare with{_begun(stream)}")

    def selection_of(answer: Answer | None, asked: Question) -> Selection:
        return answer.fit.selection if answer else select_finest(stream, asked.window, asked.subset)

    try:
        before = ask(state, earlier, known or (after.identity if after else None), advice=False)
    except DataError as error:
        before, empty = None, selection_of(None, earlier)
        if question.window.last_events:
            message = f"there is nothing before that range to compare with. As for the one before it, {error}"
            raise EmptyRangeError(message) from None
        if not empty.exact:
            return Contrast(None, after, Comparison([], False), [f"{TOO_THIN}. Before it, {error}"])
    selections = selection_of(before, earlier), selection_of(after, question)
    last, novelty = selections[0].bounds[1], None
    if after is not None and after.firsts is not None and not question.window.last_events:
        begun = min(selections[0].bounds[0], covered(stream, time_bounds(stream, Window()))[0])
        novelty = Novelty(np.asarray(after.firsts > last), float(last + 1 - begun))
    fits = before.fit if before else None, after.fit if after else None
    comparison = find_changes(selections, fits, family, novelty)
    notices = [*notices, *about_gap_shifts(state, *selections)]
    return Contrast(before, after, comparison, notices + [TOO_THIN] * (not comparison.comparable))


def _begun(stream: Snapshot) -> str:
    if not stream.timed:
        return ""
    return f": the summary begins at {iso(covered(stream, time_bounds(stream, Window()))[0])}"
