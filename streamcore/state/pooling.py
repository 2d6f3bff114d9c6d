"""Putting two states' events together, if they mean the same."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from ..errors import DataError
from ..logs.pattern_counts import Limits
from ..records.field_types import FieldType, spelt, typed
from ..records.formulas import formula
from ..records.gaps import LEARNED, category_filler, number_filler
from ..records.schema import Schema
from ..records.values import flat, mask
from ..sketch.snapshot import Snapshot
from ..sketch.writer import Writer
from ..spelling import setting
from .input_rows import InputRows
from .shape import OPEN_METRIC, spelt_resolution
from .state import State


def _resampled(stream: Snapshot, other: Snapshot) -> Snapshot:
    return Writer(stream).merge(other)


def pooled(
    state: State, other: State, join: Callable[[Snapshot, Snapshot], Snapshot] = _resampled
) -> State:
    """Both states' events, under the first one's options and as an addition to its own share.

    The caller knows that no event is in both. `merged` is for states that may have some in common.
    """
    if state.shape.metric == OPEN_METRIC != other.shape.metric:
        state = state.with_metric(other.shape.metric)
    require_mergeable(state, other)
    if _is_scale_open(state) and not _is_scale_open(other):
        state = state.with_scale(other.shape.scale)
    both = replace(_with_tally_of(state, other), access=state.access | other.access)
    both = replace(both, input_rows=_rows_of_both(state, other))
    if other.stream is None:
        return both
    both = both.sized_for(other.stream.like)
    if state.stream is None and (other.schema.features or not state.schema.features):
        both = replace(both, schema=other.schema)
    if state.settings.archive is None and other.settings.archive is not None:
        both = both.with_archive(other.settings.archive.forked())
    stream = both.stream or both.empty_stream(other.stream.like, other.stream.timed)
    if both.has_patterns:
        counted = replace(both, stream=stream).pattern_counts().under(Limits.of(stream))
        offset = 0 if stream.timed else stream.count
        both = replace(both, patterns=counted.plus(other.pattern_counts(), offset))
    return replace(
        both, stream=join(stream, other.stream), lineage=state.lineage.grown(other.count)
    )


def _rows_of_both(state: State, other: State) -> InputRows:
    """Two inputs have no rows in common to count by."""
    inputs = [each.input_rows for each in (state, other) if each.count or each.tally.passed]
    return InputRows(unknown_from=0) if len(inputs) > 1 else inputs[0] if inputs else InputRows()


def _with_tally_of(state: State, other: State) -> State:
    """Rejected records that have had no time to go by take one from the other state."""
    if (before := state.last_record_time) is not None:
        other = other.with_first_time(before)
    elif (after := other.last_record_time) is not None:
        first = other.stream and other.stream.time.first
        state = replace(
            state.with_first_time(first.time if first else after), last_record_time=after
        )
    tally = state.tally.plus(other.tally)
    rejects = state.rejects.plus(other.settled_rejects(), tally.name_of)
    both = replace(state, tally=tally, rejects=rejects)
    return replace(both, rejects=both.settled_rejects())


def require_mergeable(state: State, other: State) -> None:
    state = state.with_metric(other.shape.metric) if other.shape.metric != OPEN_METRIC else state
    other = other.with_metric(state.shape.metric) if state.shape.metric != OPEN_METRIC else other
    pair = state, other
    pairs: list[tuple[object, ...]] = [
        ("metric", state.shape.metric, other.shape.metric),
        ("by", *(",".join(each.schema.by) or None for each in pair)),
        ("resolution", *(spelt_resolution(each.shape) for each in pair)),
    ]
    if not any(map(_is_scale_open, pair)):
        pairs.append(("scale", *("standard" if each.settings.scaled else None for each in pair)))
    if state.schema.features and other.schema.features:
        pairs.append(("features", *(",".join(map(str, each.schema.features)) for each in pair)))
    if state.stream is not None and other.stream is not None:
        streams = state.stream, other.stream
        pairs += [
            ("number of features", *(sum(each.like.shape[1:]) for each in streams)),
            ("layout", *(",".join(each.schema.apart) or None for each in pair)),
            ("columns to project", *(s.schema.is_projected and s.schema.width for s in pair)),
            ("having times", *(each.timed for each in streams)),
        ]
        if any(_depends_on_zone(each.schema) for each in pair):
            pairs.append(("tz", *(each.schema.tz or "UTC" for each in pair)))
    for name, first, second in pairs:
        if first != second:
            is_chosen = any(name in each.schema.chosen for each in pair)
            advice = (
                f". It was chosen from the records: give every shard the same {name}" * is_chosen
            )
            raise DataError(
                f"cannot merge summaries that differ in {name}: {first} and {second}{advice}"
            )
    if state.stream is not None and other.stream is not None:
        _require_same_filling(state.schema, other.schema)
        _require_same_spelling(state, other)
        _require_same_spelling(other, state)


def _depends_on_zone(schema: Schema) -> bool:
    """An event's own time is an instant. A feature's hour is not, nor is a date that is kept as written."""
    formulas = (formula(feature.field) for feature in schema.features if feature.is_formula)
    kept = filter(None, map(schema.field_types.of, schema.kept_fields))
    return any(f.times or f.compared for f in formulas) or any(own.order for own in kept)


def _is_scale_open(state: State) -> bool:
    is_left_to_records = state.shape.scale is None and not state.schema.features
    return (
        state.stream is None
        and not state.schema.bound
        and (state.shape.scale == "auto" or is_left_to_records)
    )


def _require_same_filling(first: Schema, second: Schema) -> None:
    """A summary that fills no gaps agrees with any. So does `nearest`, which leaves no pile of its own."""
    own, theirs = _fillers(first), _fillers(second)
    for field in (field for field in own if own[field] != theirs.get(field, own[field])):
        raise DataError(
            f"cannot merge summaries that fill the gaps in {field} differently: with {own[field]} "
            f"and with {theirs[field]}. Give every shard the same number, as in {setting('fill', f'{field}=0')}"
        )


def _require_same_spelling(state: State, other: State) -> None:
    """A key or a category that one holds as text would part from the other's number or boolean."""
    assert state.stream is not None
    categories = (feature.field for feature in state.schema.features if feature.kind == "onehot")
    for field in (*state.schema.by, *categories):
        own, theirs = (each.schema.field_types.of(field) or FieldType() for each in (state, other))
        if own.kind != "text" or theirs.kind == "text":
            continue
        tables = (part.kept for part in state.stream.parts if part.kept is not None)
        for column in (flat(table[field]) for table in tables if field in table.column_names):
            texts = spelt(pc.unique(column))
            values = spelt(typed(texts, theirs, None, False))
            if (differ := mask(pc.not_equal(texts, values))).any():
                text, value = (each[int(differ.argmax())].as_py() for each in (texts, values))
                raise DataError(
                    f"cannot merge summaries that read {field} differently: one has the text {text!r}, "
                    f"which the other reads as {value}. Ingest one's events into the other instead"
                )


def _fillers(schema: Schema) -> dict[str, str]:
    fillers = {field: filler for field, filler in schema.fill if filler not in (*LEARNED, "none")}
    for place, feature in enumerate(schema.features or [None]):
        field = "*" if feature is None else feature.field
        if feature is not None and feature.kind == "onehot":
            filler = category_filler(schema, field)
        elif (numbers := number_filler(schema, place)) is not None:
            filler = ",".join(map(repr, np.ravel(numbers).tolist()))
        else:
            filler = None
        fillers |= {} if filler is None else {field: filler}
    return {field: f for field, f in fillers.items() if field != "*" or not schema.features}
