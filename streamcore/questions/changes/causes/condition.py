"""Field values as a condition that `where` reads back."""

import keyword
import math
import re
from typing import Any

from ....records.values import MISSING
from .fields import Field


def equality(field: Field, value: Any) -> str:
    """
    >>> import pyarrow as pa
    >>> print(equality(Field.of("user agent", pa.array(["a"])), 'say "hi"'))
    `user agent` == "say \\"hi\\""
    """
    if value is None:
        # `null` would also take in such words as "none", which are values of their own here.
        has_words = any(str(each).lower() in MISSING for each in field.values.drop_null().tolist())
        return f"{name_in_condition(field.name)} == " + ('""' if has_words else "null")
    return f"{name_in_condition(field.name)} == {literal(value)}"


def name_in_condition(name: str) -> str:
    is_reserved = keyword.iskeyword(name) or name in ("true", "false", "null")
    if re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII) and not is_reserved:
        return name
    # Nothing escapes a backtick, but a name is also found by its compatible forms.
    return "`" + name.replace("`", "\N{FULLWIDTH GRAVE ACCENT}") + "`"


def literal(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float) and math.isfinite(value) and value > -(2**53):
        return repr(value)
    marks = ('\\"' if mark == '"' else repr(mark)[1:-1] for mark in str(value))
    return '"' + "".join(marks) + '"'
