"""Writing to a file while the disk fails each step in turn, and while another run writes too."""

import builtins
import errno
import io
import itertools
import os
from contextlib import contextmanager, suppress
from pathlib import Path

import pandas as pd
import pytest

from streamcore import SourceError, StateError, UsageError
from streamcore.runtime import ReadOptions
from streamcore.runtime.plugins import open_sink
from tests.sink_support import go_on, table

WHOLE, FOLLOWED, RESUMED = ReadOptions(), ReadOptions(follow=True), ReadOptions(resume="job")
MODES = {"whole": WHOLE, "followed": FOLLOWED, "resumed": RESUMED}


@contextmanager
def disk_failing(step, lasting):
    """The names of the steps that failed. A write that fails leaves half of its bytes."""
    numbers, failed, real_open = itertools.count(), [], open

    def attempt(name, before_failing=lambda: None):
        if next(numbers) == step or (lasting and failed):
            failed.append(name)
            before_failing()
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    class File(io.FileIO):
        def write(self, data):
            attempt("write", lambda: io.FileIO.write(self, data[: len(data) // 2]))
            return super().write(data)

    def opened(path, mode="r", *rest, **more):
        if mode not in ("wb", "ab", "xb"):
            return real_open(path, mode, *rest, **more)
        attempt("open")
        return io.BufferedWriter(File(path, mode, **more))

    def guarded(call):
        return lambda *arguments: attempt(call.__name__) or call(*arguments)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(builtins, "open", opened)
        for call in (os.fsync, os.replace, os.truncate):
            patch.setattr(os, call.__name__, guarded(call))
        yield failed


def rows(path):
    if path.endswith(".jsonl"):
        return pd.read_json(path, lines=True).x.tolist()
    return (pd.read_csv if path.endswith(".csv") else pd.read_parquet)(path).x.tolist()


def write(path, options, *xs):
    with open_sink(path, options) as output:
        output.write(table(*xs))


@pytest.mark.parametrize("lasting", [False, True], ids=["once", "lasting"])
@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
@pytest.mark.parametrize("is_first_run", [True, False], ids=["first", "later"])
def test_a_rerun_gives_each_row_once(is_first_run, suffix, lasting):
    for step in itertools.count():
        path, is_clean = f"{step}.{suffix}", False
        if not is_first_run:
            with open_sink(path, RESUMED) as output:
                go_on(output, 1)
                output.write(table(99))
        with disk_failing(step, lasting) as failed, suppress(SourceError, StateError):
            with open_sink(path, RESUMED) as output:
                go_on(output, 2)
            is_clean = True
        assert is_clean == (not failed), failed
        with open_sink(path, RESUMED) as output:
            go_on(output, 3)
        assert rows(path) == [1, 2, 3], failed
        if is_clean:
            break
    assert step > 8


@pytest.mark.parametrize("lasting", [False, True], ids=["once", "lasting"])
@pytest.mark.parametrize("path", ["out.csv", "out.parquet"])
def test_a_file_is_replaced_whole_or_there_is_an_error(path, lasting):
    for step in itertools.count():
        write(path, WHOLE, 1)
        with disk_failing(step, lasting) as failed:
            try:
                write(path, WHOLE, 2, 3)
                break
            except (SourceError, StateError) as error:
                told = str(error)
        assert told == f"cannot write {path}: No space left on device"
        assert (rows(path) in ([1], [2, 3]), os.listdir()) == (True, [path])
    assert (failed, rows(path), step > 4) == ([], [2, 3], True)


@pytest.mark.parametrize("mode", MODES)
def test_a_clean_close_waits_for_the_disk(mode):
    output = open_sink("out.csv", MODES[mode])
    output.write(table(1))
    with disk_failing(0, False) as failed, pytest.raises(SourceError, match="cannot write"):
        output.close()
    assert failed == ["fsync"]


@pytest.mark.parametrize("second", MODES)
@pytest.mark.parametrize("first", MODES)
def test_a_second_writer_is_refused(first, second):
    with open_sink("out.csv", MODES[first]) as output:
        output.write(table(1))
        with pytest.raises(StateError, match="another writer"):
            write("out.csv", MODES[second], 7, 8, 9)
        output.write(table(2))
    assert rows("out.csv") == [1, 2]


def test_rows_after_the_last_commit_are_shown_and_then_replaced():
    write("out.csv", RESUMED, 30)
    assert rows("out.csv") == [30]
    with open_sink("out.csv", RESUMED) as output:
        go_on(output, 2)
    assert rows("out.csv") == [1, 2]


@pytest.mark.parametrize("mode", ["whole", "followed"])
def test_a_file_that_was_written_anew_is_not_cut_at_its_old_position(mode):
    with open_sink("out.csv", RESUMED) as output:
        go_on(output, 1)
    write("out.csv", MODES[mode], 70, 80)
    with pytest.raises(UsageError, match="was not written with --resume"):
        open_sink("out.csv", RESUMED)
    assert rows("out.csv") == [70, 80]


def test_a_run_that_fails_leaves_a_resumed_file_to_go_on_with():
    with open_sink("out.csv", RESUMED) as output:
        go_on(output, 1)
    open_sink("out.csv", WHOLE).close(failed=True)
    with open_sink("out.csv", RESUMED) as output:
        assert output.resume(["numbers"]) == {"numbers": 1}


def test_a_pipe_is_written_as_it_is():
    os.mkfifo("out.jsonl")
    with open(os.open("out.jsonl", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write("out.jsonl", FOLLOWED, 1)
        assert (reader.read(), Path("out.jsonl").is_fifo()) == (b'{"x":1}\n', True)
