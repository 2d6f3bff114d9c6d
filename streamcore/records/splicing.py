"""Adding fields to JSON objects in their own bytes, a column at a time."""

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from .objects import python_values
from .values import flat

_BYTES = pa.large_binary()


def spliced(objects: pa.Array, added: pa.Table) -> pa.Array:
    """Each object must have some field, and none of the `added`.

    The added columns are of numbers or strings.
    """
    trimmed = pc.ascii_rtrim(objects.view(pa.large_string()), " \t\r\n").view(_BYTES)
    parts: list[pa.Array | bytes] = [pc.binary_slice(trimmed, 0, -1)]
    for name, column in zip(added.column_names, added.columns, strict=True):
        parts += [b",%b:" % msgspec.json.encode(name), _as_json(flat(column))]
    pieces = (pa.scalar(p, _BYTES) if isinstance(p, bytes) else p for p in (*parts, b"}", b""))
    return pc.binary_join_element_wise(*pieces)


def _as_json(column: pa.Array) -> pa.Array:
    if pa.types.is_floating(column.type) and len(column):
        # Arrow would write 1.0 as 1, which a reader may take for an integer field.
        listed = msgspec.json.encode(python_values(column))[1:-1]
        return pc.split_pattern(pa.array([listed], _BYTES), b",").flatten()
    coded = column.dictionary_encode("encode")
    texts = pa.array(map(msgspec.json.encode, coded.dictionary.to_pylist()), _BYTES)
    return texts.take(coded.indices)
