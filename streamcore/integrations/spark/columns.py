"""Which columns of a DataFrame to read. This runs on the driver, and starts no job."""

from collections.abc import Iterator, Sequence
from typing import Any

from msgspec.structs import replace
from pyspark.sql import functions, types

from ...errors import UsageError
from ...intake.binding import with_formulas
from ...records.names import require_field
from ...records.schema import Schema

PLACE = "the DataFrame"
_QUANTITIES = (
    types.NumericType,
    types.BooleanType,
    types.StringType,
    types.ArrayType,
    types.UserDefinedType,
)


def columns_for(df: Any, names: Sequence[str]) -> list[Any]:
    """A Spark column for each field, with ML vectors as plain structs."""
    leaves = dict(_leaves(df.schema))
    columns = []
    for name in names:
        path, kind = leaves[require_field(name, list(leaves), PLACE)]
        column = functions.col(".".join("`" + part.replace("`", "``") + "`" for part in path))
        columns.append(functions.unwrap_udt(column) if _is_vector(kind) else column)
    return columns


def selected(df: Any, names: Sequence[str]) -> Any:
    return df.select(
        [column.alias(name) for column, name in zip(columns_for(df, names), names, strict=True)]
    )


def numbered(df: Any) -> Any:
    """`mapInArrow` cannot take a column with a dot in its name."""
    return df.toDF(*(f"c{index}" for index in range(len(df.columns))))


def sample_fields(df: Any, schema: Schema) -> list[str]:
    """The fields that the schema names, and if it names no features, those that could be."""
    leaves = dict(_leaves(df.schema))
    patterns = [f for f in schema.features if f.prefix is not None and f.field not in leaves]
    named = tuple(feature for feature in schema.features if feature not in patterns)
    schema = with_formulas(replace(schema, features=named), list(leaves))
    names = list(schema.fields().names)
    columns_for(df, names)
    for feature in (feature for feature in schema.features if not feature.is_formula):
        kind = leaves[require_field(feature.field, list(leaves), PLACE)][1]
        if feature.kind != "onehot" and not isinstance(kind, _QUANTITIES):
            raise UsageError(
                f"the feature {feature.field} has the type {kind.simpleString()}, which is not a number"
            )
    if (schema.features or schema.text) and not patterns:
        return names
    possible = (name for name, (_, kind) in leaves.items() if isinstance(kind, _QUANTITIES))
    return list(dict.fromkeys([*names, *possible]))


def _is_vector(kind: Any) -> bool:
    return type(kind).__name__ == "VectorUDT"


def _leaves(
    struct: Any, path: tuple[str, ...] = ()
) -> Iterator[tuple[str, tuple[tuple[str, ...], Any]]]:
    for field in struct.fields:
        here = (*path, field.name)
        if isinstance(field.dataType, types.StructType):
            yield from _leaves(field.dataType, here)
        else:
            yield ".".join(here), (here, field.dataType)
