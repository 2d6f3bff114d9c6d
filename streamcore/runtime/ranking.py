"""The oddest share of any number of rows, in order: a merge sort that keeps its runs on the disk."""

import math
import pickle
import tempfile
from collections.abc import Iterable, Iterator
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa

from ..sketch.kept import stacked

_RUN_BYTES = 32 << 20
#: A run is stored in so many pages. The merge holds about one of each run, and a run's worth more.
_PAGES = 256
#: No field of a user's can have this name.
_PLACE = "\0place"


class _Page(NamedTuple):
    """Pages sort as their first rows do."""

    negated_score: float
    place: int
    offset: int


def oddest_first(
    tables: Iterable[pa.Table], share: float, run_bytes: int = _RUN_BYTES
) -> Iterator[pa.Table]:
    """Exactly that share of the rows, by `anomaly_score`. Equal ones keep their order."""
    with tempfile.TemporaryFile() as spool:
        pages: list[_Page] = []
        count = 0
        for run in _runs(tables, run_bytes):
            places = pa.array(np.arange(count, count := count + run.num_rows))
            pages += _spooled(run.append_column(_PLACE, places), spool)
        wanted = math.ceil(round(share * count, 6))
        for table in _merged(sorted(pages), spool):
            yield table.slice(0, wanted).drop_columns([_PLACE])
            if (wanted := wanted - table.num_rows) <= 0:
                return


def _runs(tables: Iterable[pa.Table], run_bytes: int) -> Iterator[pa.Table]:
    held, size = [], 0
    for table in tables:
        held.append(table)
        if (size := size + table.nbytes) >= run_bytes:
            yield stacked(held)
            held, size = [], 0
    if held:
        yield stacked(held)


def _spooled(run: pa.Table, spool: IO[bytes]) -> Iterator[_Page]:
    run = run.combine_chunks()
    scores, places = run["anomaly_score"].to_numpy(), run[_PLACE].to_numpy()
    for rows in np.array_split(np.argsort(-scores, kind="stable"), min(_PAGES, len(scores))):
        yield _Page(-scores[rows[0]], places[rows[0]], spool.tell())
        pickle.dump(run.take(rows), spool)


def _merged(pages: list[_Page], spool: IO[bytes]) -> Iterator[pa.Table]:
    waiting, step = [], _PAGES // 4
    for start in range(0, len(pages), step):
        for page in pages[start : start + step]:
            spool.seek(page.offset)
            waiting.append(pickle.load(spool))
        table = stacked(waiting)
        negated, places = -table["anomaly_score"].to_numpy(), table[_PLACE].to_numpy()
        order, ready = np.lexsort((places, negated)), len(places)
        # A row is in its place once it comes before every page that is still on the disk.
        if start + step < len(pages):
            score, place, _ = pages[start + step]
            ready = int(((negated < score) | ((negated == score) & (places < place))).sum())
        yield table.take(order[:ready])
        waiting = [table.take(order[ready:])]
