"""What the writers of a lake keep beside the data."""

import re
from collections.abc import Callable

from streamcore import UsageError

_MARKER = re.compile(r"_(SUCCESS|metadata|common_metadata|(started|committed)_.*)|.*_\$folder\$")
_TABLES = {
    r"/_delta_log/": "a Delta table: name that table itself, so that only its live rows are read",
    r"/\.hoodie/": "a Hudi table, whose live rows streamcore cannot tell: export it as Parquet",
    r"/metadata/[^/]*\.metadata\.json$": "an Iceberg table, whose live rows streamcore cannot tell: export it as Parquet",
}


def is_bookkeeping(path: str, location: str) -> bool:
    """For a path that a folder or a glob holds. What the user spelt out is never that."""
    *folders, name = path.split("/")
    spelt, is_glob = location.split("/"), re.search(r"[*?\[]", location)
    if name.startswith(".") and not spelt[-1].startswith("."):
        return True
    if _MARKER.fullmatch(name) or (name.startswith("_") and not is_glob):
        return True
    return any(f.startswith(("_", ".")) and "=" not in f and f not in spelt for f in folders)


def refuse_tables(paths: list[str], folder: str) -> None:
    """Their folders also hold the rows that were deleted or rewritten."""
    inner = "\n".join("/" + path.removeprefix(folder).lstrip("/") for path in paths)
    for mark, what in _TABLES.items():
        if found := re.search(f"^(.*?){mark}", inner, re.MULTILINE):
            raise UsageError(f"{folder.rstrip('/')}{found[1]} is {what}")


def refuse_part_of_table(location: str, is_table: Callable[[str], bool]) -> None:
    if (part := re.match(r"([^*?\[]+?)/[^/]+=", location)) and is_table(part[1]):
        raise UsageError(
            f"{location} is in the Delta table {part[1]}: name that table, so that only its live "
            "rows are read, and choose the partition with --where"
        )
