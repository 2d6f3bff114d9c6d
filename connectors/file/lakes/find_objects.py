"""Which objects an s3:// location stands for: one, a folder's, or a glob's."""

import fnmatch
import re
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from streamcore import SourceError
from streamcore.toolkit import UnavailableError, list_folder, open_bucket, reaching, unless_denied

from ..following.bookkeeping import is_bookkeeping, refuse_tables
from ..following.names import before_wildcards, natural
from ..following.spark_log import LOG_FOLDER, SparkLogs


class FoundObject(NamedTuple):
    url: str
    size: int
    #: In seconds, since a listing and a look at one object round differently.
    modified: int
    is_named: bool

    @property
    def can_be_opened(self) -> bool:
        """Arrow lists a key with `//` in it, but will not ask for it."""
        return "//" not in self.url.removeprefix("s3://")


def objects_at(location: str, outputs: Sequence[str], spark_logs: SparkLogs) -> list[FoundObject]:
    """In natural order. `outputs` are what this run writes."""
    store, path = open_bucket(location)
    location = f"s3://{path}"
    outputs = [re.sub("(?<!:)//+", "/", output) for output in outputs]
    with reaching(location):
        with unless_denied():
            if "/" in path and (own := store.get_file_info(path)).is_file:
                return [FoundObject(location, own.size, own.mtime_ns // 10**9, True)]
        folder = before_wildcards(path)
        # Until a Spark job's first commit, its log is an empty folder.
        entries = {
            f"s3://{each.path}": each for each in list_folder(store, folder, with_folders=True)
        }
    found = {url: each for url, each in entries.items() if each.is_file}
    if folder == path:
        refuse_tables(list(found), f"s3://{folder}")
    pattern = f"s3://{path}".split("/")
    urls = [
        url
        for url in sorted(found, key=natural)
        if folder == path or _matches(url.split("/"), pattern)
        if not is_bookkeeping(url, location)
        if not any(f"{url}/".startswith(f"{output.rstrip('/')}/") for output in outputs)
    ]

    @cache
    def has_log(root: str) -> bool:
        is_above = len(root) < len(f"s3://{folder}")
        return _is_seen(f"{root}/{LOG_FOLDER}") if is_above else f"{root}/{LOG_FOLDER}" in entries

    left_out = spark_logs.uncommitted(location, urls, has_log)
    return [
        FoundObject(url, found[url].size, found[url].mtime_ns // 10**9, False)
        for url in urls
        if url not in left_out
    ]


def _is_seen(folder: str) -> bool:
    """A policy may open one partition and nothing above it."""
    store, path = open_bucket(folder)
    try:
        with reaching(folder):
            return bool(store.get_file_info(path).type.name == "Directory")
    except UnavailableError:
        raise
    except SourceError:
        return False


def _matches(parts: list[str], pattern: list[str]) -> bool:
    if not (parts and pattern):
        return not (parts or pattern)
    if pattern[0] == "**":
        return len(pattern) == 1 or any(_matches(parts[n:], pattern[1:]) for n in range(len(parts)))
    return fnmatch.fnmatchcase(parts[0], pattern[0]) and _matches(parts[1:], pattern[1:])
