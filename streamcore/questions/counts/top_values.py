"""The commonest values of the kept fields in each cluster or pattern, and how far their shares may err."""

from typing import Any

import numpy as np
import pyarrow as pa

from ..._types import Floats, Integers
from ...records.schema import Schema
from ...records.values import as_trimmed, flat
from ...sketch.filled import users_fields
from ...sketch.grid import numbered, sums
from ...sketch.keys import OTHERS
from ...sketch.stored import StoredEvents
from ..range.coverage import Coverage
from ..range.noise import around, margins
from ..range.window import Selection

_TOP = 3
# Among fewer stored events, one heavy sample is enough to put a value first.
_FEWEST_ROWS = 5
_TELLING_SHARE, _LEAST_LEAD, _MOST_TOLD = 0.2, 0.1, 3


def top_values(
    selection: Selection, labels: Integers, schema: Schema
) -> dict[str, list[list[dict[str, Any]]]]:
    """By field, and then by group. No group is empty."""
    coverage, categories = selection.coverage, _categories(selection.events, schema)
    fixed = schema.by if schema.by and _is_of_one_key(coverage) else ()
    tops = {
        name: _by_cluster(selection, labels, *coded, name in fixed)
        for name, coded in categories.items()
    }
    unasked = schema.keep if "keep" in schema.chosen else ()
    for cluster in range(int(labels.max()) + 1):
        _mark_telling({name: each[cluster] for name, each in tops.items()}, unasked)
    return tops


def _mark_telling(tops: dict[str, list[dict[str, Any]]], unasked: tuple[str, ...]) -> None:
    """The user's own fields always tell their commonest value. The others must set the cluster apart."""
    leads = {name: [value.pop("lead") for value in values] for name, values in tops.items()}
    ranked = sorted((n for n in tops if n in unasked), key=lambda name: -max(leads[name]))
    for name, values in tops.items():
        best = int(np.argmax(leads[name])) if name in unasked else 0
        stands_out = name not in unasked or (
            name in ranked[:_MOST_TOLD] and leads[name][best] >= _LEAST_LEAD
        )
        for rank, value in enumerate(values):
            is_common = value["reliable"] and value["share"] >= _TELLING_SHARE
            value["telling"] = rank == best and stands_out and is_common


def _is_of_one_key(coverage: Coverage) -> bool:
    """The totals of a single key say that no event had another value."""
    keys = np.concatenate([coverage.counted.keys, coverage.keys])
    is_one = len(keys) > 0 and keys.min() == keys.max() != OTHERS
    return coverage.uncounted is None and bool(is_one)


def _by_cluster(
    selection: Selection, labels: Integers, values: pa.Array, codes: Integers, is_fixed: bool
) -> list[list[dict[str, Any]]]:
    events, k = selection.events, int(labels.max()) + 1
    (ranks, tops), shape = _ranked(labels, codes, events.weights), (k, _TOP + 1)
    cells = labels.astype(np.int64) * shape[1] + ranks
    weights, rows = (
        sums(cells, each, k * shape[1]).reshape(shape) for each in (events.weights, None)
    )
    noise = None if is_fixed else selection.noise
    margin = margins(noise, events, False, labels, ranks, shape, True)
    totals = weights.sum(axis=1, keepdims=True)
    shares, intervals = weights / totals, around(weights / totals, margin / totals, 1.0)
    are_reliable = (selection.exact or is_fixed) | (
        (rows >= _FEWEST_ROWS) & (2 * margin <= weights)
    )
    overall = np.bincount(codes, events.weights) / events.weights.sum()

    def lead(cluster: int, rank: int, usual: float) -> float:
        """Over everyone's share, less what chance would give a cluster of this size."""
        by_chance = 2 * np.sqrt(max(0, usual * (1 - usual)) / rows[cluster].sum())
        return float(shares[cluster, rank] - usual - by_chance)

    return [
        [
            {
                "value": values[code].as_py(),
                "share": float(shares[cluster, rank]),
                "share_interval": intervals[cluster, rank].tolist(),
                "reliable": bool(are_reliable[cluster, rank]),
                "lead": lead(cluster, rank, overall[code]),
            }
            for rank, code in enumerate(top)
        ]
        for cluster, top in enumerate(tops)
    ]


def _ranked(labels: Integers, codes: Integers, weights: Floats) -> tuple[Integers, list[list[int]]]:
    """The rank of each event's value in its cluster, up to `_TOP`, and each cluster's first values."""
    width = int(codes.max()) + 1
    pairs, places = numbered(labels.astype(np.int64) * width + codes)
    clusters, values = np.divmod(pairs, width)
    order, ranks = np.lexsort((values, -sums(places, weights), clusters)), np.empty_like(pairs)
    sizes = np.bincount(clusters)
    starts = sizes.cumsum() - sizes
    ranks[order] = np.arange(len(order)) - starts[clusters[order]]
    spans = zip(starts.tolist(), np.minimum(sizes, _TOP).tolist(), strict=True)
    tops = [values[order[start : start + size]].tolist() for start, size in spans]
    return np.minimum(ranks, _TOP)[places], tops


def _categories(events: StoredEvents, schema: Schema) -> dict[str, tuple[pa.Array, Integers]]:
    """The distinct values of each kept field that is no quantity, and each event's place in them."""
    if (kept := users_fields(events.kept)) is None:
        return {}
    quantities = {name for f in schema.features if f.kind != "onehot" for name in f.inputs}
    return {
        name: _coded(flat(kept[name]))
        for name in kept.column_names
        if name not in (*quantities, schema.label) and kept[name].null_count < len(events)
    }


def _coded(column: pa.Array) -> tuple[pa.Array, Integers]:
    """Text is trimmed as keys are, and like them missing if blank."""
    coded = column.dictionary_encode("encode")
    values, places = coded.dictionary, coded.indices.to_numpy()
    if column.type != pa.string():
        return values, places
    trimmed = as_trimmed(values).dictionary_encode("encode")
    return trimmed.dictionary, trimmed.indices.to_numpy()[places]
