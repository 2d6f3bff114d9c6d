"""Warnings of what rotation may have taken away unread."""

import os
from collections.abc import Sequence

from streamcore import DataError

from .find_files import FoundFile
from .likeness import Fingerprint
from .marks import HASHED_BYTES, Book, Mark
from .names import rotations


def has_no_heir(mark: Mark, book: Book) -> bool:
    return bool(mark.span) and not any(other.path for other in book.marks("family", mark.family))


def replacement(found: FoundFile, fingerprint: Fingerprint, book: Book) -> list[str]:
    """For a new stream: whether it has the name of one that is nowhere to be found."""
    for gone in book.marks("left", found.path):
        if not has_no_heir(gone, book):
            continue
        compared = min(gone.span, len(fingerprint.text.head))
        if compared >= HASHED_BYTES and fingerprint.begins_as(gone):
            raise DataError(
                f"{found.path} was rewritten: it begins as the file that was read, but differs "
                "before the saved position. Ingest it into a new state file, or put the old one back"
            )
        return [
            f"{found.path} was replaced or truncated: reading it from its start, as new events. "
            "Whatever the old file gained after it was last read is lost"
        ]
    return []


def disappearance(gone: Mark, book: Book) -> list[str]:
    """A file that was read to its end may be deleted, but one that was rotated may have grown."""
    if gone.stamp is None:
        return [f"{gone.left} is gone, and may not have been read to its end"]
    if gone.left == gone.origin and any(mark.path for mark in book.marks("origin", gone.origin)):
        return [f"{gone.left} is gone: whatever it gained after it was last read is lost"]
    return []


def gaps_after(found: FoundFile, files: Sequence[FoundFile]) -> list[str]:
    """For a rotated file with something unread: whether the next one is there."""
    if found.base is not None and (age := rotations(found.path, found.base) or 0) > 1:
        ages = {rotations(other.path, found.base) for other in files if other.base == found.base}
        if age - 1 not in ages:
            return [f"{found.base}.{age - 1} is missing: if rotation made it, its events are lost"]
    return []


def gaps_before(found: FoundFile, book: Book) -> list[str]:
    """For a file written and rotated between two runs: whether it is known to be the first such."""
    inode = found.stamp and found.stamp[0]
    for mark in book.marks("origin", found.origin):
        if mark.path or (mark.left and (mark.span or mark.inode == inode)):
            return []
    return [
        f"{os.path.basename(found.origin)} was rotated since the last run: if a file older than "
        f"{found.name} was deleted meanwhile, its events are lost"
    ]
