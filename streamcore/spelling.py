"""Messages name flags. Python's callers are told of the arguments that do the same."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from .errors import StreamcoreError

_ARGUMENTS = {"time": "times", "text": "features"}
_NAMES = "time-format|time|text|features|keep|by|fill|scale|metric|date-order|decimal|tz|project|resolution|history|max-k|where"
_FLAG = re.compile(rf"(?<![\w'\"-])--({_NAMES})\b( (?:standard|excel|tokens|dmy)\b| \d+)?")
# What only the command line can do.
_UNOFFERED = re.compile(
    r" \(for a log, --pattern\)|with --pattern, as in .*?, or |, or a text field with --text"
)


def in_python(message: str) -> str:
    """
    >>> in_python("use --scale standard, or leave it out of --features")
    "use scale='standard', or leave it out of features="
    """

    def argument(match: re.Match[str]) -> str:
        name, value = _ARGUMENTS.get(match[1], match[1].replace("-", "_")), (match[2] or "").strip()
        return f"{name}={value!r}" if value.isalpha() else f"{name}={value}"

    message = message.replace("--decimal , or --decimal .", "decimal=',' or decimal='.'")
    message = re.sub(r"(?<=with )--(by|keep) ([^\s,]+)", r"\1='\2'", _UNOFFERED.sub("", message))
    return _FLAG.sub(argument, message)


@contextmanager
def naming_arguments() -> Iterator[None]:
    try:
        yield
    except StreamcoreError as error:
        error.args = (in_python(str(error)),)
        raise
