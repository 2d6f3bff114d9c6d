"""Finding connectors by their entry points."""

import re
from collections.abc import Sequence
from functools import cache
from importlib.metadata import entry_points
from typing import Any

from ..errors import UsageError
from ..installed import plugin_names
from ..spelling import option
from .contracts import Decoder, ExtentsReader, ReadOptions, Sink, Source


def open_sources(locations: Sequence[str], options: ReadOptions) -> list[Source]:
    by_scheme: dict[str, list[str]] = {}
    for location in locations:
        by_scheme.setdefault(scheme_of(location), []).append(location)
    return [
        source
        for scheme, group in by_scheme.items()
        for source in _load("sources", scheme, "kind of source")(group, options)
    ]


def open_sink(location: str, options: ReadOptions) -> Sink:
    sink: Sink = _load("sinks", scheme_of(location), "kind of output")(location, options)
    return sink


def open_decoder(name: str, options: ReadOptions) -> Decoder:
    decoder: Decoder = _load("decoders", name, "format for messages")(options)
    return decoder


@cache
def extents_reader(kind: str) -> ExtentsReader | None:
    found = entry_points(group="streamcore.extents")
    reader: ExtentsReader | None = found[kind].load() if kind in found.names else None
    return reader


def require_owners(options: Sequence[str]) -> None:
    """Refuse an option that no installed plug-in would look at. Our own connectors take none."""
    plugins = plugin_names()
    for given in options:
        if not (parts := re.match(r"([^.=]+)\.[^=]+=", given)) or parts[1] not in plugins:
            raise UsageError(
                f"{option('option')} {given.partition('=')[0]} must be PLUGIN.NAME=VALUE, for a plug-in that "
                f"is installed: {', '.join(sorted(plugins)) or 'there are none'}"
            )


def scheme_of(location: str) -> str:
    match = re.match(r"([a-z][a-z0-9+]*)://", location)
    return match[1] if match else "file"


def _load(group: str, name: str, what: str) -> Any:
    found = entry_points(group=f"streamcore.{group}")
    if name not in found.names:
        raise UsageError(
            f"{name!r} is no {what} that is installed: there are {', '.join(sorted(found.names))}"
        )
    return found[name].load()
