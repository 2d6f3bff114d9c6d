"""A Delta table's log: which files are live at a version, and which each later commit adds."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple
from urllib.parse import unquote

import msgspec
import numpy as np
import pyarrow as pa

from streamcore import SourceError
from streamcore.toolkit import (
    as_text,
    flat,
    list_folder,
    open_bucket,
    reaching,
    require,
    s3_endpoint,
)

from ...arrays import Mask
from ..formats.partitions import Values


class DataFile(NamedTuple):
    #: From the table's folder.
    path: str
    size: int
    partitions: Values
    #: Which rows are live, where some have been deleted.
    live: Mask | None = None


class Commit(NamedTuple):
    added: list[DataFile]
    #: Those whose rows were deleted or rewritten. Compaction changes no row, and is in neither list.
    removed: list[DataFile]


class DeltaLog:
    def __init__(self, location: str) -> None:
        import pyarrow.fs  # Slow to import.

        self.location = location = location.removeprefix("file://").rstrip("/")
        self._options: dict[str, str] = {}
        if location.startswith("s3://"):
            self._store, self._root = open_bucket(location)
            self._options = {"aws_region": self._store.region}
            if (endpoint := s3_endpoint()) is not None:
                self._options |= {"aws_endpoint_url": endpoint, "aws_allow_http": "true"}
        else:
            self._store, self._root = pyarrow.fs.LocalFileSystem(), os.path.abspath(location)
        with self._asking():
            self._table = require("deltalake").DeltaTable(location, storage_options=self._options)
            about = self._table.metadata()
            schema = msgspec.json.decode(self._table.schema().to_json())
        self.id: str = about.id
        self.version: int = self._table.version()
        self.partition_names: list[str] = about.partition_columns
        #: Each field's name in the files, which differs once columns may be renamed.
        self.stored_names = dict(_leaves(schema, "", ""))

    def open(self, file: DataFile) -> Any:
        try:
            return self._store.open_input_file(f"{self._root}/{file.path}")
        except FileNotFoundError:
            raise SourceError(
                f"{self.location} no longer has {file.path}: it was vacuumed before it was read"
            ) from None

    def files_at(self, version: int) -> list[DataFile]:
        """Oldest first, and always in the same order."""
        with self._asking():
            if version != self._table.version():
                self._table.load_as_version(version)
            adds = pa.table(self._table.get_add_actions(flatten=True))
            live = {
                unquote(row["filepath"][0].as_py()).rpartition("/")[2]: np.asarray(
                    row["selection_vector"][0].values
                )
                for batch in pa.RecordBatchReader.from_stream(self._table.deletion_vectors())
                for row in (batch.slice(at, 1) for at in range(len(batch)))
            }
        if not len(adds):
            return []
        adds = adds.sort_by([("modification_time", "ascending"), ("path", "ascending")])
        values = {
            name: as_text(flat(adds[f"partition.{name}"])).to_pylist()
            for name in self.partition_names
        }
        paths, sizes = map(unquote, adds["path"].to_pylist()), adds["size_bytes"].to_pylist()
        return [
            DataFile(
                path,
                size,
                {n: own[row] for n, own in values.items()},
                live.get(path.rpartition("/")[2]),
            )
            for row, (path, size) in enumerate(zip(paths, sizes, strict=True))
        ]

    def commit(self, version: int) -> Commit | None:
        """None if it has not been made yet, or has been cleaned up."""
        try:
            with (
                reaching(self.location),
                self._store.open_input_file(f"{self._root}/_delta_log/{version:020}.json") as file,
            ):
                actions = msgspec.json.Decoder(dict[str, Any]).decode_lines(file.read())
        except FileNotFoundError:
            return None
        except msgspec.DecodeError as error:
            raise SourceError(f"version {version} of {self.location} is damaged: {error}") from None
        added, removed = (
            [
                self._file(each[kind])
                for each in actions
                if each.get(kind) and each[kind].get("dataChange", True)
            ]
            for kind in ("add", "remove")
        )
        return Commit(added, removed)

    def first_commit_after(self, version: int) -> int | None:
        with reaching(self.location):
            files = list_folder(self._store, f"{self._root}/_delta_log", recursive=False)
        numbers = (
            int(f.base_name[:20]) for f in files if re.fullmatch(r"\d{20}\.json", f.base_name)
        )
        return min((number for number in numbers if number > version), default=None)

    def _file(self, action: dict[str, Any]) -> DataFile:
        given = action.get("partitionValues") or {}
        stored = {name: self.stored_names[name] for name in self.partition_names}
        values = {name: given[key] or None for name, key in stored.items() if key in given}
        return DataFile(unquote(action["path"]), action.get("size") or 0, values)

    @contextmanager
    def _asking(self) -> Iterator[None]:
        library = require("deltalake.exceptions")
        try:
            yield
        except (library.DeltaError, OSError, pa.ArrowException) as error:
            with reaching(self.location):  # This tells an outage or a refusal more clearly.
                list_folder(self._store, f"{self._root}/_delta_log", recursive=False)
            cause = str(error).strip().partition("\n")[0]
            raise SourceError(f"cannot read the Delta table {self.location}: {cause}") from None


def _leaves(struct: dict[str, Any], name: str, stored: str) -> Iterator[tuple[str, str]]:
    for field in struct["fields"]:
        own = stored + field["metadata"].get("delta.columnMapping.physicalName", field["name"])
        if isinstance(kind := field["type"], dict) and kind["type"] == "struct":
            yield from _leaves(kind, f"{name}{field['name']}.", f"{own}.")
        else:
            yield name + field["name"], own
