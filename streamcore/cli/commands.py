"""Showing typer a command whose parameters are groups of flags, and listing those under headings."""

import copy
import functools
import inspect
import re
from collections.abc import Callable
from dataclasses import Field, fields, is_dataclass
from inspect import Parameter
from typing import Annotated, Any, get_args, get_origin, is_typeddict

from typer import Option, Typer
from typer.core import TyperCommand, TyperGroup

from ..questions.options import declared
from ..questions.range.options import EventOptions
from ..spelling import flag as spelt
from .flags import Choosing, flag

_START, _QUESTION, _RANGE, _OTHERS = "Start with these", "The question", "Which events", "Options"
_FIRSTS = (
    "state",
    "output",
    "k",
    "n",
    "against",
    "features",
    "text",
    "time",
    "by",
    "last",
    "json",
    "plot",
)
#: A command with no more flags than this lists them as they are.
_SCREENFUL = 15
_DIGITS = re.compile("[0-9]{1,18}")


class Group(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _take_plain_values(self, ctx)
        return super().parse_args(ctx, args)


class Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _take_plain_values(self, ctx)
        return super().parse_args(ctx, args)

    def format_options(self, ctx: Any, formatter: Any) -> None:
        parameters = self.get_params(ctx)
        sections: dict[str, list[Any]] = {"Arguments": [], _START: []}
        for parameter in parameters:
            if parameter.param_type_name == "argument":
                heading = "Arguments"
            elif len(parameters) <= _SCREENFUL:
                heading = _OTHERS
            elif parameter.name in _FIRSTS:
                heading = _START
            else:
                heading = getattr(parameter, "rich_help_panel", None) or _OTHERS
            sections.setdefault(heading, []).append(parameter)
        sections[_START].sort(key=lambda parameter: _FIRSTS.index(parameter.name))
        for heading, members in sections.items():
            if records := [record for each in members if (record := each.get_help_record(ctx))]:
                with formatter.section(heading):
                    formatter.write_dl(records)


def narrowed_to(app: Typer, name: str) -> Typer:
    """With only the command of this name, if there is one. Typer builds every one that it has."""
    narrowed, commands = copy.copy(app), app.registered_commands
    named = [each for each in commands if each.callback and each.callback.__name__ == name]
    narrowed.registered_commands = named or commands
    return narrowed


def _take_plain_values(command: Any, context: Any) -> None:
    """Typer imports pydantic to convert any value, which takes a sixth of a short command's time.

    So it is left only those that need judging, and it still words every error.
    """
    kinds = command.callback.__annotations__
    for parameter in command.get_params(context):
        kind = kinds.get(parameter.name)
        kind = get_args(kind)[0] if get_origin(kind) is Annotated else kind
        parameter.process_value = functools.partial(_value_for, parameter, kind)


def _value_for(parameter: Any, kind: Any, context: Any, value: Any) -> Any:
    if value is None and not parameter.required:
        return None
    if parameter.callback is None:
        if type(value) in (str, int, bool) and kind in (type(value), type(value) | None):
            return value
        if kind in (int, int | None) and type(value) is str and _DIGITS.fullmatch(value):
            return int(value)
        if kind in (list[str], list[str] | None) and type(value) in (list, tuple) and value:
            return list(value)
    return type(parameter).process_value(parameter, context, value)


def with_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Each `flag` becomes an option, and so does each member of a group or of a question's options."""
    groups: dict[str, tuple[type, list[str]]] = {}
    shown = []
    parameters = inspect.signature(command).parameters
    # Where a command reads records, a flag such as `--where` is about those, and not its question.
    has_input = any(parameter.annotation is Choosing for parameter in parameters.values())
    taken = {each.name for each in fields(Choosing)} if has_input else set()
    for name, parameter in parameters.items():
        if members := _members(parameter.annotation, taken):
            groups[name] = parameter.annotation, [member.name for member in members]
            shown += members
        elif isinstance(parameter.default, Field):
            shown.append(_option(name, parameter.annotation, parameter.default, _OTHERS))
        else:
            shown.append(parameter.replace(kind=Parameter.KEYWORD_ONLY))

    @functools.wraps(command)
    def run(**values: Any) -> None:
        for name, (group, members) in groups.items():
            values[name] = group(**{member: values.pop(member) for member in members})
        command(**values)

    run.__dict__["__signature__"] = inspect.Signature(shown)
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in shown}
    return run


def _members(group: Any, taken: set[str]) -> list[Parameter]:
    if is_dataclass(group):
        return [_option(f.name, f.type, f, _heading(group, f.name)) for f in fields(group)]
    return [
        _option(
            name,
            {"N": int, "SWITCH": bool}.get(each.form, str),
            flag(None if each.form == "SWITCH" else each.form, each.meaning, default=each.default),
            _RANGE if name in declared(EventOptions) else _QUESTION,
        )
        for name, each in (declared(group) if is_typeddict(group) else {}).items()
        if name not in taken
    ]


def _heading(group: Any, name: str) -> str:
    return str(next(each for each in group.__mro__ if name in each.__annotations__).__doc__)


def _option(name: str, kind: Any, declaration: "Field[Any]", heading: str) -> Parameter:
    about = dict(declaration.metadata)
    names = about.pop("names") or [spelt(name)]
    option = Option(
        declaration.default, *names, **about, show_default=False, rich_help_panel=heading
    )
    return Parameter(name, Parameter.KEYWORD_ONLY, default=option, annotation=kind)
