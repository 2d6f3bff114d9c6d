"""The options of picks."""

from typing import Annotated

from ..options import Option
from ..range.options import EventOptions


class PickOptions(EventOptions, total=False):
    n: Annotated[int, Option("N", "How many records to pick.", 100, (1, 100_000))]
