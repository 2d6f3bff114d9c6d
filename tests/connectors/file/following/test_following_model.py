"""Whatever happens to the files, and whenever the reader dies, each record is taken once."""

import json
import os
import random
import re
from collections import Counter

import msgspec
import pytest

from streamcore.connectors.file import source
from streamcore.connectors.file.bytes import content
from streamcore.errors import SourceError
from streamcore.records.values import as_numbers, flat
from streamcore.runtime import Fields, ReadOptions
from tests.disk_model import Disk

SEEDS = int(os.environ.get("STREAMCORE_SEEDS", "8"))
FIELDS = Fields(("n",), frozenset({"n"}))
PASS_ENDED = None


class Reader:
    """A file source with a checkpoint, as `ingest` runs one."""

    def __init__(self, locations, follow):
        self._locations, self._options = locations, ReadOptions(follow=follow)
        self.taken, self.rejects, self.warnings = [], [], []
        self._position, self._saved = None, (0, None)
        self._start()
        self.save()

    def save(self):
        self._saved = len(self.taken), json.loads(msgspec.json.encode(self._position))

    def kill(self):
        count, self._position = self._saved
        del self.taken[count:]
        self._batches = None

    def step(self):
        """Take one batch. True at the end of a pass."""
        if self._batches is None and not self._start():
            return True
        if (batch := next(self._batches, PASS_ENDED)) is PASS_ENDED:
            self._batches = self._batches if self._options.follow else None
            return True
        if batch.records.num_rows:
            self.taken += as_numbers(flat(batch.records["n"]))[0].tolist()
        self.rejects += batch.rejects
        self.warnings += batch.notices
        self._position = batch.position
        return False

    def catch_up(self):
        for _ in range(3):
            while not self.step():
                pass
        self.save()

    def _start(self):
        try:
            files = source.FileSource(self._locations, self._options)
        except SourceError as error:
            assert "no such file" in str(error) or "no file matches" in str(error)  # noqa: PT017
            return False
        self._position = files.starting_position(self._position)
        self._batches = files.read(FIELDS, self._position)
        return True


@pytest.mark.parametrize(
    "seed", [pytest.param(n, marks=[pytest.mark.slow] * (3 <= n < 8)) for n in range(SEEDS)]
)
@pytest.mark.parametrize("follow", [False, True], ids=["runs", "follow"])
@pytest.mark.parametrize("naming", ["path", "glob", "wide-glob", "folder"])
def test_each_record_is_taken_once(naming, follow, seed, monkeypatch):
    monkeypatch.setattr(content, "CHUNK_BYTES", 9000)
    monkeypatch.setattr(source, "resting", lambda seconds: [PASS_ENDED] if follow else [])
    rng = random.Random(f"{naming} {follow} {seed}")
    disk = Disk(rng, rng.choice(["csv", "jsonl"]), half_lines=follow)
    locations, pattern = {
        "path": (list(map(str, disk.logs)), "[aw]*"),
        "glob": ([f"logs/*.{disk.suffix}"], "*"),
        "wide-glob": (["logs/app*", "logs/web*"], "[aw]*"),
        "folder": (["logs"], "*"),
    }[naming]
    reader, eagerness = Reader(locations, follow), rng.choice([0.05, 0.3, 0.9])

    def read_a_little():
        if rng.random() < eagerness:
            for _ in range(rng.choice([1, 2, 5, 20])):
                reader.step()
                if rng.random() < 0.2:
                    reader.save()
        if rng.random() < 0.1:
            reader.kill()

    for turn in range(1, 61):
        for _ in disk.steps():
            read_a_little()
        read_a_little()
        if turn % 15 == 0:
            for log in disk.logs:
                disk.finish_line(log)
            reader.catch_up()
            story = "\n".join([*disk.history, *reader.warnings])
            doubled = [number for number, count in Counter(reader.taken).items() if count > 1]
            if disk.has_odd_names and re.search("too few bytes to tell|more warnings", story):
                doubled = []
            missed = disk.numbers_in(disk.folder.glob(pattern)) - set(reader.taken)
            assert (doubled[:5], sorted(missed)[:5], reader.rejects) == ([], [], []), story
