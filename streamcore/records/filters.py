"""`--where`: a Python-like expression, parsed with `ast` into Arrow compute calls and never run."""

import ast
import functools
import re
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from .._types import Mask
from ..errors import StreamcoreError, UsageError
from ..spelling import option
from ..zones import is_zone
from .dates import NO_TIME
from .field_types import FieldType, FieldTypes, spelt, typed
from .functions import CYCLES, OF_NUMBERS, part_of_time
from .names import match_field
from .times import as_times, holds_times, moment, settled_style
from .values import as_floats, as_numbers, as_trimmed, as_words, column_of, is_numeric, mask

Columns: TypeAlias = Mapping[str, pa.Array]
Term: TypeAlias = Callable[[Columns], Any]

_LONGEST = 10_000
_CONSTANTS = {"true": True, "false": False, "null": None}
_COMPARISONS = {ast.Eq: "equal", ast.NotEq: "not_equal", ast.Lt: "less", ast.LtE: "less_equal",
                ast.Gt: "greater", ast.GtE: "greater_equal"}  # fmt: skip
_EQUALITIES = "equal", "not_equal"
# A part number, or a date in the field's own order. To be equal, neither needs that order to be known.
_MAY_BE_CODE = r"\d\d?[-./]\d\d?[-./]\d{1,4}"
_ARITHMETIC = {ast.Add: "add", ast.Sub: "subtract", ast.Mult: "multiply", ast.Div: "divide"}
_METHODS = {
    "startswith": "starts_with",
    "endswith": "ends_with",
    "matches": "match_substring_regex",
}


class Filter:
    """A condition on records. A comparison with a missing value does not hold.

    >>> columns = {"status": pa.array(["503", "200", ""]), "region": pa.array(["eu", "eu", "eu"])}
    >>> Filter('status >= 500 and region == "eu"').holds(columns, 3).tolist()
    [True, False, False]
    """

    def __init__(
        self, text: str, time: str | None = None, types: FieldTypes = FieldTypes()
    ) -> None:
        self._text, self._time, self._types = text, time, types
        #: The fields that a function reads as times, that are compared with a date, and that are searched.
        self.times: list[str] = []
        self.compared: list[str] = []
        self.searched: list[str] = []
        #: Each field that is read, and whether only ever as a number.
        self.fields: dict[str, bool] = {}
        self._quoted: dict[str, str] = {}
        if len(text) > _LONGEST:
            raise UsageError(
                f"{self._named(text[:20] + '...')} is longer than {_LONGEST:,} characters"
            )
        plain = re.sub(r"(\"(?:\\.|[^\"\\])*\"|'(?:\\.|[^'\\])*')|`([^`]*)`", self._alias, text)
        try:
            self._root = ast.parse(plain.strip(), mode="eval").body
            self._term = self._compiled(self._root)
        except SyntaxError as error:
            raise self._refusal(
                f"{error.msg}. Compare with ==, and join with and, or, not"
            ) from None
        except (RecursionError, MemoryError):
            raise self._refusal("it is nested too deeply") from None

    def holds(self, columns: Columns, rows: int) -> Mask:
        return mask(self._evaluated(columns, rows))

    def may_hold(self, known: Mapping[str, str | None]) -> bool:
        """False only if it holds for no record that has these values, whatever its other fields.

        >>> Filter("day > 12 and x < 1").may_hold({"day": "12"})
        False
        """
        found = {name: match_field(name, known) for name in self.fields}
        columns = {
            name: typed(
                pa.array([known[f]], pa.string()), self._type_of(name), None, self.fields[name]
            )
            for name, f in found.items()
            if f
        }

        def may(node: ast.expr) -> bool:
            if isinstance(node, ast.BoolOp):
                return (all if isinstance(node.op, ast.And) else any)(map(may, node.values))
            try:
                outcome = self._condition(node)(columns)
            except KeyError:
                return True
            return bool((outcome if isinstance(outcome, pa.Scalar) else outcome[0]).as_py())

        return may(self._root)

    @property
    def constants(self) -> list[str | float]:
        return [v for node in self._terms() if isinstance(v := _literal(node), str | int | float)]

    def _terms(self) -> list[ast.expr]:
        return [node for node in ast.walk(self._root) if isinstance(node, ast.expr)]

    def only_compares(self, field: str) -> bool:
        """Whether the field stands only by itself, and in no sum, function or search for text."""
        nodes = self._terms()
        sides = {
            side
            for node in nodes
            if isinstance(node, ast.Compare)
            for side in (node.left, *node.comparators)
            if side is node.left or not isinstance(node.ops[-1], ast.In | ast.NotIn)
        }
        named = (node for node in nodes if self._path(node) == field)
        return all(node in sides for node in named)

    def _compiled(self, root: ast.expr) -> Term:
        return self._condition(root)

    def _evaluated(self, columns: Columns, rows: int) -> pa.Array:
        outcome = self._term(columns)
        return pa.repeat(outcome, rows) if isinstance(outcome, pa.Scalar) else outcome

    @property
    def named_values(self) -> int | None:
        """How many values it names, if it is `field == value` or `field in (values)`."""
        match self._root:
            case ast.Compare(_, [ast.Eq()], [ast.Constant()]):
                return 1
            case ast.Compare(_, [ast.In()], [ast.Tuple(values) | ast.List(values)]):
                return len(values) if all(isinstance(v, ast.Constant) for v in values) else None
        return None

    def _alias(self, match: re.Match[str]) -> str:
        if match[1]:
            return match[1]
        alias = f"_quoted_{len(self._quoted)}"
        self._quoted[alias] = match[2]
        return alias

    def _named(self, text: str) -> str:
        return option("where", text)

    def _refusal(self, reason: str) -> UsageError:
        return UsageError(f"cannot read {self._named(self._text[:200])}: {reason}")

    def _condition(self, node: ast.expr) -> Term:
        match node:
            case ast.BoolOp(op, values):
                join = "and_kleene" if isinstance(op, ast.And) else "or_kleene"
                return _fold(join, [self._condition(value) for value in values])
            case ast.UnaryOp(ast.Not(), operand):
                return _call("invert", self._condition(operand))
            case ast.Compare(left, ops, rights):
                pairs = zip([left, *rights], ops, rights, strict=False)
                return _fold("and_kleene", [self._comparison(*pair) for pair in pairs])
            case ast.Call(ast.Attribute(owner, name), [ast.Constant(str()) as quoted], []) if (
                name in _METHODS
            ):
                text, part = self._searched(owner), _literal(quoted)
                try:
                    getattr(pc, _METHODS[name])(pa.array([""]), part)
                except pa.ArrowInvalid as error:
                    raise self._refusal(str(error)) from None
                return lambda columns: getattr(pc, _METHODS[name])(text(columns), part)
        return _call("not_equal", self._number(node), _constant(0.0))

    def _comparison(self, left: ast.expr, op: ast.cmpop, right: ast.expr) -> Term:
        if isinstance(op, ast.NotIn):
            return _call("invert", self._comparison(left, ast.In(), right))
        if isinstance(op, ast.In):
            return self._membership(left, right)
        values = [_literal(side) for side in (left, right)]
        if None in values and isinstance(op, ast.Is | ast.IsNot | ast.Eq | ast.NotEq):
            field = self._field(right if values[0] is None else left, False)
            test = "is_null" if isinstance(op, ast.Is | ast.Eq) else "is_valid"
            return _call(test, lambda columns: as_words(columns[field]))
        name = _COMPARISONS.get(type(op)) or ("equal" if isinstance(op, ast.Is) else "not_equal")
        if self._time is not None and self._time in (self._path(left), self._path(right)):
            return _call(name, self._moment(left, right), self._moment(right, left))
        if any(isinstance(value, str) for value in values):
            return self._with_text(name, left, right)
        numeric = _compared(name, self._exact(left, right), self._exact(right, left))
        if any(type(value) is int and 2**53 <= value < 10**38 for value in values):
            return _call("coalesce", _call(name, self._whole(left), self._whole(right)), numeric)
        if self._path(left) and self._path(right):
            as_times = _call(name, self._date(left), self._date(right))
            as_text = _call(name, self._string(left), self._string(right))
            return _call("coalesce", numeric, as_times, as_text)
        return numeric

    def _with_text(self, name: str, left: ast.expr, right: ast.expr) -> Term:
        """What is in quotes is read as the field's own values are: as a date, or as a number."""
        # A blank is a gap, unless it is what is asked for.
        gap = "" if "" in (_literal(left), _literal(right)) else None
        as_text = _call(name, self._string(left, gap), self._string(right, gap))
        named, quoted = (left, right) if self._path(left) else (right, left)
        if (field := self._path(named)) is None:
            return as_text
        text = _literal(quoted)
        if holds_times(pa.array([text])):
            as_time = _call(name, self._moment(left, right), self._moment(right, left))
            term = _call("coalesce", as_time, as_text) if name in _EQUALITIES else as_time
            if name in _EQUALITIES and re.fullmatch(_MAY_BE_CODE, text):
                return _or_else(term, as_text)
            self.compared.append(field)
            return term

        def compare(columns: Columns) -> Any:
            column, own = columns[field], self._type_of(field)
            if is_numeric(column.type) or pa.types.is_boolean(column.type):
                own = FieldType("number" if is_numeric(column.type) else "boolean", own.decimal)
            value = typed(pa.array([text]), own, None, False)
            if own.kind == "text" or value.null_count:
                return as_text(columns)
            if is_numeric(value.type) and name not in _EQUALITIES:
                sides = [as_floats(column), value[0]]
            else:
                sides = [spelt(column), spelt(value)[0]]
            return pc.call_function(name, sides if named is left else sides[::-1])

        return compare

    def _exact(self, node: ast.expr, other: ast.expr) -> Term:
        """Beside a constant, a field of float32 stays so, since its 0.35 is not float64's."""
        number, field = self._number(node), self._path(node)
        if field is None or any(
            isinstance(each, ast.Name | ast.Attribute) for each in ast.walk(other)
        ):
            return number
        return lambda c: (
            number(c).cast(pa.float32()) if c[field].type == pa.float32() else number(c)
        )

    def _type_of(self, field: str) -> FieldType:
        return self._types.of(field) or FieldType()

    def _whole(self, node: ast.expr) -> Term:
        """As exact integers, for ids that floats cannot tell apart. Other values are null."""
        kind = pa.decimal128(38)
        if type(value := _literal(node)) is int and value < 10**38:
            return lambda _: pa.scalar(Decimal(value), kind)
        if self._path(node) is None:
            return lambda _: pa.scalar(None, kind)
        text = self._string(node)

        def read(columns: Columns) -> pa.Array:
            words = text(columns)
            return pc.if_else(pc.match_substring_regex(words, r"^-?\d{1,38}$"), words, None).cast(
                kind
            )

        return read

    def _membership(self, left: ast.expr, right: ast.expr) -> Term:
        if isinstance(right, ast.List | ast.Tuple | ast.Set) and right.elts:
            return _fold("or_kleene", [self._comparison(left, ast.Eq(), e) for e in right.elts])
        if isinstance(part := _literal(left), str):
            text = self._searched(right)
            return lambda columns: pc.match_substring(text(columns), part)
        raise self._refusal('write field in ("a", "b") or "text" in field')

    def _number(self, node: ast.expr) -> Term:
        match node:
            case ast.BinOp(left, op, right) if type(op) in _ARITHMETIC:
                first, second = self._number(left), self._number(right)
                second = _without_zeros(second) if isinstance(op, ast.Div) else second
                return _call(_ARITHMETIC[type(op)], first, second)
            case ast.UnaryOp(ast.USub(), operand):
                return _call("negate", self._number(operand))
            case ast.Call(ast.Name(name), [argument], []) if name in OF_NUMBERS:
                inner = self._number(argument)
                return lambda columns: OF_NUMBERS[name](inner(columns))
            case ast.Call(ast.Name(name)) if name in CYCLES:
                return self._part_of_time(node, is_whole=True)
            case ast.Compare() | ast.BoolOp() | ast.UnaryOp(ast.Not()):
                return self._zero_or_one(node)
            case ast.Call(ast.Attribute(_, name), [ast.Constant(str())], []) if name in _METHODS:
                return self._zero_or_one(node)
        if isinstance(value := _literal(node), int | float):
            return _constant(float(min(value, 1e308)))
        field = self._field(node, True)
        return lambda columns: pa.array(
            as_numbers(columns[field])[0], pa.float64(), from_pandas=True
        )

    def _zero_or_one(self, node: ast.expr) -> Term:
        condition = self._condition(node)
        return lambda columns: condition(columns).cast(pa.float64())

    def _part_of_time(self, call: ast.expr, is_whole: bool) -> Term:
        match call:
            case ast.Call(ast.Name(name), [field, *rest], []) if len(rest) < 2:
                zone = _literal(rest[0]) if rest else self._types.given.zone or "UTC"
                if isinstance(zone, str) and zone and is_zone(zone):
                    self.times.append(self._field(field, False))
                    times = self._moment(field)
                    return lambda columns: part_of_time(name, times(columns), zone, is_whole)
        raise self._refusal('write hour(field), or with a known zone hour(field, "Europe/Paris")')

    def _string(self, node: ast.expr, gap: str | None = None) -> Term:
        if isinstance(value := _literal(node), str):
            return _constant(value)
        field = self._field(node, False)

        def read(columns: Columns) -> pa.Array:
            texts = as_trimmed(columns[field])
            return texts if gap is None else texts.fill_null(gap)

        return read

    def _searched(self, node: ast.expr) -> Term:
        self.searched += filter(None, [self._path(node)])
        return self._string(node)

    def _moment(self, node: ast.expr, other: ast.expr | None = None) -> Term:
        """A date such as 03/04/2024 is in the order of the `other` side's."""
        if isinstance(value := _literal(node), str | int | float):
            field = (other and self._path(other)) or ""
            return self._constant_time(value, field)
        field = self._field(node, False)

        def read(columns: Columns) -> pa.Array:
            column, style = columns[field], self._types.style(field)
            times = as_times(column, style)
            if column.type == pa.string() and 2 * (times == NO_TIME).sum() > len(times):
                # Nobody may have needed this field's order when the first records were read.
                times = as_times(column, settled_style(column, field, style))
            return pa.array(times, mask=times == NO_TIME)

        return read

    def _constant_time(self, value: str | float, field: str) -> Term:
        style, what = self._types.style(field), f"what {option('where')} compares {field} with"
        read = functools.cache(lambda: pa.scalar(moment(value, what, style.zone, style)))
        if not (isinstance(value, str) and holds_times(column_of([value]))):
            read()  # So that a slip shows at once. A date's order may be yet to be settled.
        return lambda _: read()

    def _date(self, node: ast.expr) -> Term:
        """Null throughout, for a field of other text."""
        field, times = self._field(node, False), self._moment(node)

        def read(columns: Columns) -> pa.Array:
            column = columns[field]
            is_dated = pa.types.is_temporal(column.type) or (
                column.type == pa.string() and holds_times(column[:100])
            )
            return times(columns) if is_dated else pa.nulls(len(column), pa.int64())

        return read

    def _path(self, node: ast.expr) -> str | None:
        if isinstance(node, ast.Name) and node.id not in _CONSTANTS:
            return self._quoted.get(node.id, node.id)
        if isinstance(node, ast.Attribute) and (owner := self._path(node.value)):
            return f"{owner}.{self._quoted.get(node.attr, node.attr)}"
        return None

    def _field(self, node: ast.expr, as_number: bool) -> str:
        if (field := self._path(node)) is None:
            raise self._refusal(
                f"{ast.unparse(node)[:80]} is not allowed there. Use fields, numbers, quoted text, "
                f"+ - * /, comparisons, in, and, or, not, {', '.join([*OF_NUMBERS, *CYCLES])}"
            )
        self.fields[field] = as_number and self.fields.get(field, True)
        return field


def _literal(node: ast.expr) -> Any:
    """The value of a constant, or Ellipsis."""
    if isinstance(node, ast.Name):
        return _CONSTANTS.get(node.id, ...)
    value = node.value if isinstance(node, ast.Constant) else ...
    return value.encode(errors="replace").decode() if isinstance(value, str) else value


def _constant(value: object) -> Term:
    return lambda _: pa.scalar(value)


def _call(function: str, *terms: Term) -> Term:
    return lambda columns: pc.call_function(function, [term(columns) for term in terms])


def _or_else(term: Term, other: Term) -> Term:
    def evaluate(columns: Columns) -> Any:
        try:
            return term(columns)
        except StreamcoreError:
            return other(columns)

    return evaluate


def _compared(function: str, *terms: Term) -> Term:
    def compare(columns: Columns) -> Any:
        sides = [term(columns) for term in terms]
        if any(side.type == pa.float32() for side in sides):
            sides = [side.cast(pa.float32(), safe=False) for side in sides]
        return pc.call_function(function, sides)

    return compare


def _fold(function: str, terms: list[Term]) -> Term:
    join = getattr(pc, function)
    return lambda columns: functools.reduce(join, (term(columns) for term in terms))


def _without_zeros(term: Term) -> Term:
    return lambda columns: pc.if_else(pc.equal(value := term(columns), 0.0), None, value)
