"""Values that are all flat JSON objects of the same fields, which Arrow reads without Python."""

from collections.abc import Sequence

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from streamcore.toolkit import table_of

from .json import JOURNAL_MESSAGE

_PLAIN = pa.int64(), pa.float64(), pa.string(), pa.bool_(), pa.null()
_FLAT = msgspec.json.Decoder(dict[str, int | float | str | bool | None])
_SAMPLED = 32


def flat_table(values: Sequence[bytes | None], names: Sequence[str]) -> pa.Table | None:
    """None unless every value has just these fields, and `JsonDecoder` would give them as they are."""
    if JOURNAL_MESSAGE in names or any('"' in name for name in names):
        return None
    try:
        sample = [_FLAT.decode(value or b"") for value in values[:: len(values) // _SAMPLED + 1]]
        if not names or any(record.keys() != set(names) for record in sample):
            return None
        texts = pc.ascii_trim(pa.array(values, pa.large_string()), " \t\r\n")
        table = _parsed(texts, table_of(sample, names).schema)
    except (msgspec.DecodeError, UnicodeError, pa.ArrowException):
        return None
    if table is None or not all(_is_as_written(table[name], name, texts) for name in names):
        return None
    return table


def _parsed(texts: pa.Array, schema: pa.Schema) -> pa.Table | None:
    """Each text that ends with a brace ends a flat object. So with a row for each, each is one."""
    import pyarrow.json

    are_braced = pc.and_(pc.starts_with(texts, "{"), pc.ends_with(texts, "}"))
    if not pc.all(are_braced, skip_nulls=False).as_py() or not set(schema.types) <= set(_PLAIN):
        return None
    nothing, newline = (pa.scalar(text, texts.type) for text in ("", "\n"))
    lines = pc.binary_join_element_wise(texts, nothing, newline).buffers()[2].to_pybytes()
    if b"\0" in lines:  # Arrow would stop there.
        return None
    reading = pyarrow.json.ReadOptions(use_threads=False, block_size=len(lines) + 1)
    parsing = pyarrow.json.ParseOptions(schema, unexpected_field_behavior="error")
    table = pyarrow.json.read_json(pa.BufferReader(lines), reading, parsing)
    return table if table.num_rows == len(texts) else None


def _is_as_written(column: pa.ChunkedArray, name: str, texts: pa.Array) -> bool:
    """Arrow also takes NaN, which is no JSON, and gives a null for a field that is not there."""
    if column.type == pa.float64() and not pc.all(pc.is_finite(column)).as_py():
        return False
    if not column.null_count:
        return True
    return bool(pc.all(pc.match_substring(texts.filter(column.is_null()), f'"{name}":')).as_py())
