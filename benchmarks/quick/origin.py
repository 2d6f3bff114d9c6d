"""Proof that a process runs the streamcore of one checkout, and of no other."""

import importlib
import sys
import tomllib
from importlib.metadata import entry_points
from pathlib import Path


def require_code_from(root):
    """Raise unless the modules loaded so far, the connectors and the entry points are `root`'s."""
    importlib.import_module("streamcore.connectors")
    folders = [(root / name).resolve() for name in ("streamcore", "connectors")]
    for name, module in list(sys.modules.items()):
        # The stand-ins for the module names in old pickles have no file.
        if name.partition(".")[0] == "streamcore" and hasattr(module, "__file__"):
            path = Path(module.__file__).resolve()
            if not any(path.is_relative_to(folder) for folder in folders):
                raise RuntimeError(f"{name} comes from {path}, and not from {root}")
    declared = tomllib.loads((root / "pyproject.toml").read_text())["project"]["entry-points"]
    installed = {}
    for group in entry_points().groups:
        for entry in entry_points(group=group) if group.startswith("streamcore.") else ():
            if entry.dist.name == "streamcore":
                installed.setdefault(group, {})[entry.name] = entry.value
    if installed != declared:
        raise RuntimeError(f"the installed entry points are not those of {root}/pyproject.toml")
