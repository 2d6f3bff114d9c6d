"""A Structured Streaming sink that keeps a state file."""

import os
from collections.abc import Sequence
from typing import Any

import msgspec

from ...errors import StateError, UsageError
from ...state.pooling import require_mergeable
from ...state.state import State
from ...store.container import FilePath
from ...store.files import sole_writer
from ...store.history import history_of, with_history
from ...store.saving import save_state
from ...store.statefile import load_state
from ...store.upkeep import trimmed
from .batch import fold_in, new_state

_POSITION = "spark"


class StateSink:
    """Folds each micro-batch into a state file on the driver, once however often it is replayed.

    Use it as `df.writeStream.foreachBatch(StateSink(path, features))`, with a `checkpointLocation`.
    The arguments after `path` are those of `summarize`. `query_id` names the query: it is needed
    only under Spark Connect, or to call this by hand.
    """

    def __init__(
        self,
        path: FilePath,
        features: str | Sequence[str] | None = None,
        *,
        weight: str | None = None,
        time: str | None = None,
        text: str | None = None,
        where: str | None = None,
        query_id: str | None = None,
        **options: Any,
    ) -> None:
        self._path, self._query_id = path, query_id
        roles = {"features": features, "weight": weight, "time": time, "text": text, "where": where}
        self._blank = new_state(roles, options)
        self._load()

    def __call__(self, df: Any, batch_id: int) -> None:
        query = self._query_id or _running_query(df)
        if query is None:
            raise UsageError("under Spark Connect, or outside a query, StateSink needs a query_id")
        with sole_writer(self._path):
            state = self._load()
            batches = state.positions.get(_POSITION, {})
            expected = batches.get(query, -1) + 1
            if batch_id < expected:
                # A stateful query must run each batch.
                df.write.format("noop").mode("append").save()
                return
            if batch_id > expected:
                raise StateError(
                    f"{os.fspath(self._path)} lacks batches {expected} to {batch_id - 1} of this query. Restore "
                    "the file, or start again with a new file and a new checkpointLocation"
                )
            if batches and query not in batches and self._query_id is None:
                raise StateError(
                    f"{os.fspath(self._path)} was built by another query, whose events this one would count "
                    "again. Restore its checkpointLocation, or use a new file. If this query reads "
                    "other events, give it a query_id"
                )
            state = fold_in(state, df).with_position(_POSITION, {**batches, query: batch_id})
            save_state(trimmed(state, self._path), self._path)

    def _load(self) -> State:
        if not os.path.exists(self._path):
            return self._blank
        blank = self._blank
        state = load_state(self._path, blank.space.function)
        require_mergeable(state, blank)
        for role in ("time", "weight", "where"):
            if (saved := getattr(state.schema, role)) != (asked := getattr(blank.schema, role)):
                raise UsageError(
                    f"{os.fspath(self._path)} was built with {role}={saved!r}, not {asked!r}"
                )
        if (history := history_of(blank)) is not None:
            state = with_history(state, history.folder)
        asked = {name: getattr(blank.shape, name) for name in ("retain", "memory")}
        changes = {name: value for name, value in asked.items() if value is not None}
        return state.reshaped(msgspec.structs.replace(state.shape, **changes))


def _running_query(df: Any) -> Any:
    """Spark Connect has no context, and does not tell a batch which query it is of."""
    context = getattr(df.sparkSession, "sparkContext", None)
    return context and context.getLocalProperty("sql.streaming.queryId")
