"""Clusters as columns that a person can read: a category as shares, and a circle as one figure."""

from typing import Any

import numpy as np
import pyarrow as pa

from ..._types import Floats
from ...records.columns import unused_name
from ...records.schema import Schema
from ...records.values import flat
from ...sketch.grid import sums
from ..range.events import with_columns
from ..wording import key_value, record_text
from .answer import Answer
from .describe import describe, on_circles
from .fit import Fit
from .report import answer_report
from .wording import traits

_MOST_VALUES = 20


def cluster_columns(answer: Answer, details: bool) -> pa.Table:
    centres = answer.centres.T if answer.centres.ndim == 2 else [answer.centres.tolist()]
    coordinates = dict(zip(answer.features, map(pa.array, centres), strict=True))
    added: dict[str, Any] = {"id": answer.identity.ids.copy(), "weight": answer.fit.weights}
    if details:
        added |= _details(answer)
    return with_columns(_centre_columns(answer.fit, answer.schema, coordinates), added)


def _details(answer: Answer) -> dict[str, list[Any]]:
    names = "share", "count", "first_seen", "last_seen", "label", "template"
    # The description has times as such, and the report has them as text.
    pairs = zip(describe(answer, 0), answer_report(answer, 0)["clusters"], strict=True)
    rows = [
        dict(zip(("weight_low", "weight_high"), cluster["weight_interval"], strict=True))
        | {name: about[name] for name in names if name in about}
        | dict(zip(("count_low", "count_high"), about["count_interval"], strict=True))
        | {"traits": traits(cluster), "example": record_text(cluster["event"])}
        for about, cluster in pairs
    ]
    return {name: [row[name] for row in rows] for name in rows[0]}


def _centre_columns(fit: Fit, schema: Schema, coordinates: dict[str, Any]) -> dict[str, Any]:
    """`coordinates` has a column for each, in the input's units."""
    if not any(feature.kind in ("onehot", "circle") for feature in schema.axes):
        return coordinates
    events, columns, start = fit.selection.events, dict[str, Any](), 0
    for feature in schema.axes:
        if feature.kind == "circle":
            places = [on_circles(centre, schema)[feature.field] for centre in fit.centres]
            columns[feature.field] = pa.array(places, pa.float64())
        elif feature.kind != "onehot":
            columns |= {name: coordinates[name] for name in feature.names}
        elif feature.values:  # A medoid's own coordinates are only those of one event.
            hot = events.points[:, start : start + feature.width].T
            columns |= {n: _shares(fit, own) for n, own in zip(feature.names, hot, strict=True)}
        else:
            columns |= _commonest(fit, feature.field)
        start += feature.width
    return columns


def _commonest(fit: Fit, field: str) -> dict[str, Floats]:
    """The shares of the values that are largest in some cluster, and of all the others together."""
    events, k = fit.selection.events, len(fit.centres)
    assert events.kept is not None
    coded = flat(events.kept[field]).dictionary_encode(null_encoding="encode")
    spelt = [key_value(value).strip() or key_value(None) for value in coded.dictionary.to_pylist()]
    values, places = np.unique(np.array(spelt, object), return_inverse=True)
    codes = places[coded.indices.to_numpy()]
    cells, rows = np.unique(codes * k + fit.labels, return_inverse=True)
    peaks, totals = np.zeros(len(values)), sums(fit.labels, events.weights, k)
    np.maximum.at(peaks, cells // k, np.bincount(rows, events.weights) / totals[cells % k])
    shown = np.sort(np.argsort(-peaks, kind="stable")[: max(_MOST_VALUES, k)])
    columns = {f"{field}={values[code]}": _shares(fit, codes == code) for code in shown}
    if len(shown) < len(values):
        columns[unused_name(f"{field}=other", columns)] = _shares(fit, ~np.isin(codes, shown))
    return columns


def _shares(fit: Fit, marks: Any) -> Floats:
    weights = fit.selection.events.weights
    return np.bincount(fit.labels, weights * marks) / np.bincount(fit.labels, weights)
