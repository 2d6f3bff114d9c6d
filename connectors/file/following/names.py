"""The names that rotation gives: `app.log.1`, `app.log-20240301.gz`, `app-2024-03-01.log`."""

import os
import re
from functools import lru_cache

_PACKING = re.compile(r"\.(?:gz|bz2|xz|zst|zstd|lz4|zip)$")
_BEFORE_COUNT = re.compile(r"(?<=.)[-.](?=[0-9]+(?:[-_.T][0-9]+)*$)")
# Higher numbers are dates or serial numbers, which rise with time where these rise with age.
_NUMBERED = re.compile(r"\.([0-9]{1,3})")


def before_wildcards(location: str) -> str:
    """The folder that a glob begins in, or else the location itself."""
    return re.sub(r"/[^/]*[*?\[].*", "", location)


def without_packing(path: str) -> str:
    return _PACKING.sub("", path)


@lru_cache(1 << 16)
def rotated_from(path: str) -> tuple[str, ...]:
    """The paths that rotation could have turned into this one, the longest first."""
    folder, name = os.path.split(without_packing(path))
    bases = {
        text[: joint.start()] + ending
        for text, ending in ((name, ""), os.path.splitext(name))
        for joint in _BEFORE_COUNT.finditer(text)
    }
    return tuple(os.path.join(folder, base) for base in sorted(bases, key=lambda b: (-len(b), b)))


def rotations(path: str, base: str) -> int | None:
    """3 for `app.log.3.gz` and for `app.3.log`."""
    for start, end in ((base, ""), os.path.splitext(base)):
        count = without_packing(path).removeprefix(start).removesuffix(end)
        if numbered := _NUMBERED.fullmatch(count):
            return int(numbered[1])
    return None


def is_named_after(path: str, other: str) -> bool:
    """More loosely than rotation does it: `a.csv.old` and `a-old.csv` are, after `a.csv`."""
    name, other = os.path.basename(path), os.path.basename(other)
    stem = os.path.splitext(other)[0]
    return name == other or name.startswith((f"{other}_", f"{other}~", f"{stem}-", f"{stem}."))


def natural(path: str) -> list[str]:
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", path)]
