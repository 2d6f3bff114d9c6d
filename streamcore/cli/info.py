"""`streamcore info`. For a file it decodes only the header, and loads none of the numerical libraries."""

import json
import os
from typing import Any

from ..errors import StateError
from ..store.container import read_contents
from .terminal import print_facts, print_json


def info(path: str, as_json: bool) -> None:
    facts, positions = _of_folder(path) if "://" in path or os.path.isdir(path) else _of_file(path)
    if as_json:
        print_json(facts | {"positions": positions})
    else:
        shown = {name: value for name, value in facts.items() if value or name == "events"}
        print_facts({name.replace("_", " "): _spelt(value) for name, value in shown.items()})


def _of_folder(path: str) -> tuple[dict[str, Any], Any]:
    from ..runtime.saved import Saved
    from ..state.info import state_info

    facts = state_info((saved := Saved(path)).load())
    versions = saved.version() or {}
    size = sum(version.size for version in versions.values())
    return facts | {"states": list(versions), "file_bytes": size}, {}


def _of_file(path: str) -> tuple[dict[str, Any], Any]:
    version, header_bytes, _ = read_contents(path)
    try:
        header = json.loads(bytes(header_bytes))
        facts = {**header["info"], "file_bytes": os.path.getsize(path), "format_version": version}
        positions = header["positions"]
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise StateError(f"{path} is corrupt: its header cannot be read") from error
    return facts, positions


def _spelt(value: Any) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{cause} ({_spelt(count)})" for cause, count in value.items())
    if isinstance(value, list):
        return ", ".join(map(str, value[:30])) + (
            f" and {len(value) - 30:,} more" if len(value) > 30 else ""
        )
    if isinstance(value, bool):
        return "yes"
    return f"{value:,.15g}" if isinstance(value, int | float) else str(value)
