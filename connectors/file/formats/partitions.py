"""Hive's folders, such as `day=2024-03-12`: they give fields, and can rule their files out."""

import dataclasses
from collections.abc import Callable, Iterable, Mapping
from typing import TypeAlias
from urllib.parse import unquote

import pyarrow as pa

from streamcore.runtime import Batch
from streamcore.toolkit import fold

Values: TypeAlias = Mapping[str, str | None]

_NULL = "__HIVE_DEFAULT_PARTITION__"


def partitions_of(path: str, columns: Iterable[str] = ()) -> Values:
    """A column of the file itself wins over a folder."""
    pairs = (_pair(folder) for folder in path.split("/")[:-1] if folder.find("=") > 0)
    own = set(map(fold, columns))
    return {
        name: None if value == _NULL else value for name, value in pairs if fold(name) not in own
    }


def _pair(folder: str) -> tuple[str, str]:
    name, _, value = folder.encode(errors="replace").decode().partition("=")
    return unquote(name), unquote(value)


def with_partitions(batch: Batch, values: Values) -> Batch:
    table = batch.records
    for name, value in values.items():
        table = table.append_column(name, pa.repeat(pa.scalar(value, pa.string()), len(table)))
    return dataclasses.replace(batch, records=table)


class Pruning:
    def __init__(self) -> None:
        self.may_match: Callable[[Values], bool] | None = None
        self._shadowed: set[str] = set()
        self._verdicts: dict[str, bool] = {}

    def skips(self, path: str) -> bool:
        folder = path.rpartition("/")[0]
        if self.may_match is None or "=" not in folder:
            return False
        if folder not in self._verdicts:
            values = partitions_of(path, self._shadowed)
            self._verdicts[folder] = bool(values) and not self.may_match(values)
        return self._verdicts[folder]

    def confirm(self, paths: list[str], sample: Callable[[], Batch | None]) -> list[str]:
        """A folder says nothing of a column that the files have themselves. Returns the remarks."""
        if any(map(self.skips, paths)) and (first := sample()) is not None and first.hints:
            self._shadowed = set(first.records.column_names) - set(first.hints.partitions)
            self._verdicts.clear()
        return pruning_remarks(sum(map(self.skips, paths)), len(paths))


def pruning_remarks(skipped: int, total: int) -> list[str]:
    remark = f"--where rules out {skipped:,} of {total:,} files, whose rows are not read or counted"
    return [remark] if skipped else []
