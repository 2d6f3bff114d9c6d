"""The patterns of a log, as users hold them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from ..._types import Array
from ...intake.points import read_points
from ...logs.catalogue import OTHER_ID
from ...logs.entries import OTHER
from ...logs.forms import Form
from ...logs.miner import Miner
from ...records.encode import kept_table
from ...records.frames import as_table, has_fields
from ...records.names import match_field
from ...records.schema import Schema
from ...records.values import column_of
from ...sketch.grid import numbered
from ...sketch.keys import Keys, spelt, values_in
from ...sketch.new_events import NewEvents
from ...spaces.metrics import space_for
from ..range.events import as_frame, with_columns
from ..range.keys import spelt_key
from .report import PatternQuestion


class Patterns:
    """Each pattern that the range has, as a dict. It does not change when the summary does.

    >>> from streamcore import Summary
    >>> summary = Summary(metric="tokens")
    >>> summary.add([f"user {name} logged in" for name in ("ann", "bob", "cy")] + ["disk 3 is full"])
    >>> [(each["template"], each["count"]) for each in summary.patterns()]
    [('user <*> logged in', 3), ('disk <*> is full', 1)]
    """

    def __init__(self, question: PatternQuestion) -> None:
        self._answer, catalogue = question.report(), question.found.catalogue
        self._miner, self._text = catalogue.miner, question.found.state.schema.text
        self._fields = list(catalogue.keys[0])
        #: For each pattern by its first form, its id under each key, the commonest first.
        self._ids: dict[int, dict[tuple[Any, ...], str]] = {}
        for row in np.argsort(-catalogue.counts()[:-1], kind="stable").tolist():
            key = spelt_key(catalogue.key(row))
            self._ids.setdefault(catalogue.root(row), {})[key] = catalogue.ids(row)[0]
        self.warnings: list[str] = list(self._answer["warnings"])

    def __len__(self) -> int:
        return len(self._answer["patterns"])

    def __iter__(self) -> Iterator[dict[str, Any]]:
        yield from self.to_dict()["patterns"]

    def predict(self, lines: Any) -> Array:
        """Each message's pattern id, or "other" if it fits none.

        Where keys split a pattern, give a frame or dicts with those fields too. Without them a line
        gets the id of the commonest.
        """
        names = as_table(lines).column_names if has_fields(lines) else []
        fields = [field for field in self._fields if match_field(field, names)]
        schema = Schema(text=self._text)
        texts, kept, faults = read_points(lines, schema, space_for("tokens"), None, fields)
        faults.refuse()
        roots = np.append(self._miner.roots(), OTHER)[self._miner.find(texts)]
        events = NewEvents(texts, kept=kept_table(kept)).stored(0)
        keys, numbers = Keys().of(values_in(events, tuple(self._fields) if fields else ()))
        values = [None, *map(spelt, keys.values)]
        pairs, places = numbered((roots + 1) * len(values) + numbers)
        ids = []
        for root, number in (divmod(pair, len(values)) for pair in pairs.tolist()):
            own = self._ids.get(root - 1, {})
            ids.append(own.get(values[number] or next(iter(own), ()), OTHER_ID))
        return np.array(ids, object)[places]

    def to_dict(self) -> dict[str, Any]:
        """What `streamcore patterns --json` prints."""
        return self._answer | {"patterns": [dict(each) for each in self._answer["patterns"]]}

    def to_frame(self, library: str = "pandas") -> Any:
        """A row for each pattern, with a column for each key. `library` may be polars or arrow."""
        rows = self._answer["patterns"]
        names = ["id", "template", "count", "exact", "interval", "first_seen", "last_seen"]
        names += ["example", *(["periods"] if rows and "periods" in rows[0] else [])]
        columns = {name: pa.array([row[name] for row in rows]) for name in names}
        for name in ("first_seen", "last_seen") if self._answer["now"] else ():
            columns[name] = columns[name].cast(pa.timestamp("us", "UTC"))
        keys = {field: column_of([row["key"].get(field) for row in rows]) for field in self._fields}
        return as_frame(with_columns(keys, columns), library)

    def __getstate__(self) -> dict[str, Any]:
        forms = [tuple(form) for form in self._miner.forms]
        return vars(self) | {"_miner": (forms, self._miner.roots().tolist())}

    def __setstate__(self, state: dict[str, Any]) -> None:
        forms, roots = state["_miner"]
        vars(self).update(state, _miner=Miner([Form(*form) for form in forms], roots))

    def __repr__(self) -> str:
        return f"<Patterns: {len(self):,} in {self._answer['count']:,} events>"
