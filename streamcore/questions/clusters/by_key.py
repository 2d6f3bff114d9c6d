"""An answer for each key, with several keys fitted at once."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from ...errors import DataError
from ...kernels.progress import one_by_one
from ...kernels.turns import in_turns
from ...state.state import State
from ..counts.by_key import scopes_by_key
from ..range.by_key import parted
from ..range.scope import stream_of
from ..range.selecting import select
from ..range.window import EmptyRangeError
from .answer import Answer, answer_of
from .fit import fit_for
from .identity import IdSource
from .question import Question

# More would only wait for their turns, since about half of a small fit is Python.
_MOST_THREADS = 2


def ask_by_key(
    state: State, question: Question, by: Sequence[str], ids: IdSource | None = None
) -> Iterator[tuple[dict[str, Any], Answer | DataError]]:
    """Each key with events in the range, largest first, and its answer or why it has none."""
    stream = stream_of(state)
    if not (scopes := scopes_by_key(state, question.scope, by)):
        select(stream, question.scope.window, question.scope.where)  # Says why.
    groups = [(scope.where and scope.where.numbers) or () for _, scope in scopes]
    tasks = (
        partial(fit_for, stream, question._replace(scope=scope), own)
        for (_, scope), own in zip(scopes, parted(stream.coded, groups), strict=True)
    )
    fits = in_turns(tasks, min(stream.settings.threads, _MOST_THREADS))
    for (key, scope), fit in zip(one_by_one(scopes), fits, strict=True):
        try:
            yield key, answer_of(state, scope, fit.result(), ids, advice=False)
        except EmptyRangeError:
            continue
        except DataError as error:
            yield key, error
