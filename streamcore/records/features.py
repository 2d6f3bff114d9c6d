"""Features: how fields become coordinates, and how a centre is shown again."""

import re
from collections.abc import Sequence
from typing import Literal

import msgspec
import numpy as np

from .._types import Array, Floats, Mask
from ..errors import UsageError
from ..spelling import option
from .formulas import Circle, formula, is_formula

#: The coordinates of a category whose values are not listed.
HASHED_WIDTH = 32
MOST_COORDINATES = 100_000

_QUOTED = r"\"[^\"]*\"|'[^']*'|`[^`]*`"


class Feature(msgspec.Struct, frozen=True, omit_defaults=True):
    field: str
    kind: Literal["number", "log", "onehot", "circle"] = "number"
    #: A category's listed values.
    values: tuple[str, ...] = ()
    #: The length of a list-valued field, learned from the first records.
    length: int | None = None
    #: Whether `field` is an expression, as it is taken to be if the first records lack it.
    is_formula: bool = False

    @property
    def inputs(self) -> dict[str, bool]:
        """The fields that it reads, and whether each only as a number."""
        if self.is_formula:
            return formula(self.field).fields
        return {self.field: self.kind != "onehot" and self.length is None}

    @property
    def prefix(self) -> str | None:
        """ "pixel" for `pixel*`, which stands for all the numeric fields that begin that way."""
        return self.field[:-1] if self.field.endswith("*") and self.kind != "onehot" else None

    @property
    def circle(self) -> Circle | None:
        return formula(self.field).circle if self.kind == "circle" else None

    @property
    def width(self) -> int:
        if self.kind == "onehot":
            return len(self.values) + 1 if self.values else HASHED_WIDTH
        return 2 if self.kind == "circle" else self.length or 1

    @property
    def names(self) -> list[str]:
        """One for each coordinate."""
        if self.values:
            return [f"{self.field}={value}" for value in (*self.values, "other")]
        if self.kind == "onehot":
            return [f"{self.field}#{index}" for index in range(self.width)]
        if self.kind == "circle":
            return [f"{self.field}.cos", f"{self.field}.sin"]
        if self.length is None:
            return [self.field]
        return [f"{self.field}[{index}]" for index in range(self.length)]

    def __str__(self) -> str:
        arguments = ",".join([self.field, *(f'"{value}"' for value in self.values)])
        return self.field if self.kind in ("number", "circle") else f"{self.kind}({arguments})"


def parse_features(spec: str | Sequence[str]) -> tuple[Feature, ...]:
    """Read `a,log(b),onehot(c,"x","y")`, or a list of such items.

    >>> [feature.names for feature in parse_features('log(bytes), onehot(tier, "free", "pro")')]
    [['bytes'], ['tier=free', 'tier=pro', 'tier=other']]
    """
    items = split_list(spec) if isinstance(spec, str) else [str(item) for item in spec]
    features = tuple(_parse_feature(item) for item in items)
    if not features:
        raise UsageError(f"{option('features')} is empty: name at least one field")
    if len(set(features)) < len(features):
        repeated = next(feature for feature in features if features.count(feature) > 1)
        raise UsageError(f"the feature {repeated} is listed twice")
    return features


def split_list(text: str) -> list[str]:
    """Split at the commas that are outside quotes and brackets."""
    items, depth = [""], 0
    for token in re.findall(rf"(?<!\w)(?:{_QUOTED})|.", text, re.DOTALL):
        depth += (token == "(") - (token == ")")
        if token == "," and depth == 0:
            items.append("")
        else:
            items[-1] += token
    if depth:
        raise UsageError(f"the brackets in {text!r} do not match")
    return [item.strip() for item in items if item.strip()]


def unquote(text: str) -> str:
    return text[1:-1] if re.fullmatch(_QUOTED, text) else text


def quoted(name: str) -> str:
    """A field's name, as it must be written in a list."""
    is_plain = (
        not re.search(r"""[,"'`=]|^\s|\s$|^(log|onehot)\s*\(""", name)
        and _is_one_call(name)
        and name.count("(") == name.count(")")
    )
    return (
        name
        if is_plain
        else next((f"{mark}{name}{mark}" for mark in "`\"'" if mark not in name), name)
    )


def spelt_feature(feature: Feature) -> str:
    return str(msgspec.structs.replace(feature, field=quoted(feature.field)))


def _parse_feature(item: str) -> Feature:
    call = re.fullmatch(r"(log|onehot)\s*\((.*)\)", item.strip(), re.DOTALL)
    if call is None or not _is_one_call(call[2]):
        return Feature(unquote(item))
    arguments = [unquote(argument) for argument in split_list(call[2])]
    if call[1] == "log" and len(arguments) == 1:
        return Feature(arguments[0], "log")
    if call[1] == "onehot" and arguments and len(set(arguments[1:])) == len(arguments) - 1:
        return Feature(arguments[0], "onehot", tuple(arguments[1:]))
    raise UsageError(
        f'cannot read {item!r}: write log(field), onehot(field) or onehot(field,"a","b")'
    )


def _is_one_call(inside: str) -> bool:
    """Whether no bracket closes before it opens, as one does in the `a)/log(b` of `log(a)/log(b)`."""
    steps = [(mark == "(") - (mark == ")") for mark in re.sub(_QUOTED, "", inside)]
    return bool(np.cumsum([0, *steps]).min() >= 0)


def resolved(feature: Feature, available: Sequence[str]) -> Feature:
    """The feature as a formula, if it is no `available` field but can be computed from them."""
    if feature.kind == "onehot" or feature.is_formula or not is_formula(feature.field, available):
        return feature
    is_circle = feature.kind == "number" and formula(feature.field).circle is not None
    return Feature(feature.field, "circle" if is_circle else feature.kind, is_formula=True)


def unscaled_coordinates(features: Sequence[Feature]) -> Mask | None:
    """Standardising would make a rare category outweigh everything else, and squash a circle."""
    return _coordinates_of(features, "onehot", "circle") if features else None


def _coordinates_of(features: Sequence[Feature], *kinds: str) -> Mask:
    return np.repeat([f.kind in kinds for f in features], [f.width for f in features])


def signed_log(values: Array) -> Array:
    logs: Array = np.copysign(np.log1p(np.abs(values)), values)
    return logs


def in_user_units(points: Array, features: Sequence[Feature]) -> Floats:
    """A copy of the points with each log undone."""
    shown = np.array(points, np.float64)
    if len(features) and (logs := _coordinates_of(features, "log")).any():
        shown[:, logs] = np.copysign(np.expm1(np.abs(shown[:, logs])), shown[:, logs])
    return shown
