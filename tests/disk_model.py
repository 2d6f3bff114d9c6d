"""A folder that writers and rotation change at random, one small step at a time."""

import gzip
import itertools
import os
import re
from pathlib import Path


class Disk:
    """Every record has its own number, so the files themselves say what should have been read."""

    def __init__(self, rng, suffix, half_lines):
        self.rng, self.suffix, self.half_lines = rng, suffix, half_lines
        #: Whether files get names that say nothing of where their bytes came from.
        self.has_odd_names = rng.random() < 0.3
        self.header = b"n,note\n" if suffix == "csv" else b""
        self.folder = Path("logs")
        self.folder.mkdir()
        self.logs = [self.folder / f"{name}.{suffix}" for name in ("app", "web")]
        self.history = []
        self._numbers, self._clock = itertools.count(), itertools.count(10**9)
        self._unwritten = dict.fromkeys(self.logs, b"")
        for log in self.logs:
            self._write(log, b"")

    def numbers_in(self, paths):
        """Of the whole lines."""
        found = set()
        for path in paths:
            data = path.read_bytes()
            data = gzip.decompress(data) if path.suffix == ".gz" else data
            found.update(map(int, re.findall(rb'^(?:\{"n":)?(\d+),.*\n', data, re.MULTILINE)))
        return found

    def steps(self):
        """Do one thing. It yields wherever a reader could see it half done."""
        actions = (
            [self.append] * 8 + [self.rename, self.copy_and_truncate] * 2 + [self.compress] * 2
        )
        actions += [self.copy, self.date, self.truncate, self.delete, self.link, self.back_up]
        action, log = self.rng.choice(actions), self.rng.choice(self.logs)
        self.history.append(f"{action.__name__} {log.name}")
        if action != self.append:
            self.finish_line(log)
        yield from action(log) or ()

    def finish_line(self, log):
        self._write(log, self._unwritten[log], "ab")
        self._unwritten[log] = b""

    def append(self, log):
        line = "{},{}\n" if self.header else '{{"n":{},"note":"{}"}}\n'
        count = self.rng.choice([1, 1, 2, 5, 30, 300, 1500])
        rows = "".join(line.format(next(self._numbers), "x" * 9) for _ in range(count)).encode()
        data = self._unwritten[log] + (b"" if log.stat().st_size else self.header) + rows
        cut = len(data) - (self.rng.randrange(12) if self.half_lines else 0)
        self._write(log, data[:cut], "ab")
        self._unwritten[log] = data[cut:]

    def rename(self, log):
        yield from self._shift(log)
        log.rename(f"{log}.1")
        yield
        self._write(log, self.rng.choice([b"", self.header]))

    def date(self, log):
        log.rename(f"{log}-2024{next(self._clock)}")
        yield
        self._write(log, b"")

    def copy(self, log):
        yield from self._shift(log)
        yield from self._write_slowly(Path(f"{log}.1"), log.read_bytes())

    def copy_and_truncate(self, log):
        yield from self.copy(log)
        if self.rng.random() < 0.5:
            self.append(log)
            yield
        self.truncate(log)

    def truncate(self, log):
        self._unwritten[log] = b""
        self._write(log, b"")

    def compress(self, log):
        for path in self._rotated(log):
            packed = Path(f"{path}.gz")
            if path.suffix != ".gz" and self.rng.random() < 0.7:
                packed.unlink(missing_ok=True)
                yield from self._write_slowly(packed, gzip.compress(path.read_bytes(), 1))
                if self.rng.random() < 0.8:
                    path.unlink()

    def delete(self, log):
        self.rng.choice([log, *self._rotated(log)]).unlink()
        yield
        self._write(log, b"", "ab")

    def link(self, log):
        link = self.folder / f"current.{self.suffix}"
        link.unlink(missing_ok=True)
        if self.has_odd_names:
            link.hardlink_to(log)
        else:
            link.symlink_to(log.name)

    def back_up(self, log):
        if self.has_odd_names:
            self._write(self.folder / f"b{next(self._clock)}.{self.suffix}", log.read_bytes())

    def _rotated(self, log):
        return sorted(self.folder.glob(f"{log.name}[.-]*"))

    def _shift(self, log):
        for age in range(4, 0, -1):
            for packing in ("", ".gz"):
                if (path := Path(f"{log}.{age}{packing}")).exists():
                    path.unlink() if age == 4 else path.rename(f"{log}.{age + 1}{packing}")
            yield

    def _write_slowly(self, path, data):
        cut = self.rng.choice([0, self.rng.randint(min(10, len(data)), len(data))])
        self._write(path, data[:cut])
        yield
        self._write(path, data[cut:], "ab")
        yield

    def _write(self, path, data, mode="wb"):
        is_change = data or mode == "wb" or not path.exists()
        with open(path, mode) as file:
            file.write(data)
        if is_change:
            # Long ago, so that the reader does not wait for the file to settle.
            os.utime(path, (moment := next(self._clock), moment))
