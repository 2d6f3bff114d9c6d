"""From the options of `pick` to its records."""

from typing import NamedTuple, Unpack

import numpy as np
import pyarrow as pa

from ..._types import Integers
from ...records.columns import event_columns
from ...sketch.stored import StoredEvents
from ...spelling import option, setting
from ...state.input_rows import MOST_RUNS
from ...state.state import State
from ..clusters.question import make_question
from ..range.events import with_columns
from ..range.options import EventOptions
from ..range.scope import stream_of
from ..range.selecting import select
from ..reading import options_among, read_options
from .covering import covering_rows
from .options import PickOptions


class Picked(NamedTuple):
    #: In the order that they came.
    events: StoredEvents
    #: Their rows of the input, unless the summary cannot tell.
    rows: Integers | None
    notices: list[str]

    def table(self, state: State) -> pa.Table:
        """What the summary stored of each record, and its `row`."""
        rows = pa.nulls(len(self.events), pa.int64()) if self.rows is None else self.rows
        return with_columns(event_columns(self.events, state.schema), {"row": rows})

    def notices_with_rows(self, state: State) -> list[str]:
        """With the reason, if the rows are withheld."""
        if self.rows is not None:
            return self.notices
        why = "it was merged from others, whose rows each begin at 0"
        if not stream_of(state).merged:
            why = (
                f"it has lost count of the records that were left out, as after {MOST_RUNS:,} runs of them, "
                "after a file with no final newline, or in a file of an earlier release"
            )
        advice = f"Store an id with {setting('keep')}, or run `streamcore pick` on the input itself"
        return [*self.notices, f"the summary cannot tell the picks' rows, since {why}. {advice}"]


def pick_from(state: State, **options: Unpack[PickOptions]) -> Picked:
    count = read_options(PickOptions, options)["n"]
    question = make_question(state, **options_among(EventOptions, options))
    stream = stream_of(state)
    selection = select(stream, question.scope.window, question.scope.where)
    events, notices = selection.events, list(selection.notices)
    rows = covering_rows(stream, selection, question, min(count, len(events)))
    if len(rows) < count:
        what = "kinds of message" if stream.space.is_text else "distinct events"
        has = "there are" if selection.exact else "the summary holds"
        notices.append(f"asked for {count:,} picks, but {has} only {len(rows):,} {what}")
    if not selection.has_exact_weights and count > stream.settings.max_k:
        notices.append(
            f"the picks come from a sample of {len(events):,} events, which may lack small topics: "
            f"build the summary with {setting('max_k')} as large as {option('n')}"
        )
    picked = events.take(rows[np.argsort(events.sequence[rows])])
    return Picked(picked, state.input_rows.of(picked.sequence), notices)
