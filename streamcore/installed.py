"""Which connectors other packages have installed. Finding out imports none of them, nor pyarrow."""

from importlib.metadata import entry_points

_GROUPS = "streamcore.sources", "streamcore.sinks", "streamcore.decoders"


def plugin_names() -> set[str]:
    every = entry_points()
    connectors = (each for group in _GROUPS for each in every.select(group=group))
    return {each.name for each in connectors if not each.module.startswith("streamcore.")}
