"""Writing to S3 while the store fails each request in turn, and while another run writes too."""

import itertools
import json
import os
import warnings
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pytest

from streamcore import SourceError, StreamcoreWarning, Summary
from streamcore.connectors.file.lakes import sink
from streamcore.runtime import ReadOptions
from streamcore.runtime.plugins import open_sink
from streamcore.store import s3 as store
from streamcore.store.folders import folder_at
from tests.s3_support import BUSY, DENIED, DROPPED, LATE_ERROR, objects
from tests.sink_support import go_on, table
from tests.support import HOUR, START, blobs, ok, refused, run, summary_of


class FailingFrom:
    """Lets `count` requests by. It then fails the next, or under `lasting` all the rest."""

    def __init__(self, count, fault, lasting=False):
        self._numbers, self._count, self._fault = itertools.count(), count, fault
        self._lasting, self.has_failed = lasting, False

    def __call__(self, request):
        if self._fault == LATE_ERROR and not request.may_fail_late:
            return None
        number = next(self._numbers)
        if number == self._count or (self._lasting and number > self._count):
            self.has_failed = True
            return self._fault
        return None


def each_failure(proxy, fault, lasting):
    """The proxy fails a later request on each turn, until a turn has no such request."""
    for count in itertools.count():
        proxy.judge = judge = FailingFrom(count, fault, lasting)
        yield count
        if not judge.has_failed:
            assert count > 0
            return


def mend(proxy):
    proxy.judge = lambda request: None


FAULTS = pytest.mark.parametrize(
    ("fault", "lasting"),
    [(DENIED, False), (BUSY, True), (DROPPED, True)],
    ids=["denied", "busy", "unanswered"],
)


@pytest.fixture(autouse=True)
def _no_waiting_between_tries(monkeypatch):
    import pyarrow.fs

    once = pyarrow.fs.AwsStandardS3RetryStrategy(max_attempts=1)
    monkeypatch.setattr(store, "_CLIENT", store._CLIENT | {"retry_strategy": once})


@pytest.fixture
def model():
    summary_of([{"x": x} for x, _ in blobs(100)]).kmeans(2).model().save("m.json")


def rows(s3, folder):
    parts = (data for name, data in objects(s3, folder).items() if name.startswith("part-"))
    return [json.loads(line)["x"] for data in parts for line in data.splitlines()]


def resumed(folder, **options):
    return open_sink(f"s3://{folder}", ReadOptions(resume="job", **options))


@FAULTS
def test_an_object_is_there_or_the_run_fails(s3, place, proxy, model, fault, lasting):
    Path("e.csv").write_text("x\n1\n2\n")
    for count in each_failure(proxy, fault, lasting):
        url = f"s3://{place}/{count}/out.jsonl"
        outcome = run("assign", "m.json", "e.csv", "-o", url)
        lines = objects(s3, f"{place}/{count}").get("out.jsonl", b"").splitlines()
        if outcome.code:
            assert (outcome.code, url in outcome.err, len(lines) in (0, 2)) == (1, True, True)
        else:
            assert len(lines) == 2


@pytest.mark.parametrize("fault", [DENIED, BUSY], ids=["denied", "busy"])
def test_rows_whose_upload_failed_are_written_on_the_rerun(s3, place, proxy, model, fault):
    Path("e.csv").write_text("x\n1\n2\n")
    command = "assign", "m.json", "e.csv", "-o", f"s3://{place}/out.jsonl", "--resume", "job"

    def judge(request):
        return fault if "/part-" in request.path and "uploadId" in request.query else None

    proxy.judge = judge
    refused(1, f"s3://{place}/out.jsonl", *command)
    mend(proxy)
    ok(*command)
    assert rows(s3, f"{place}/out.jsonl") == [1, 2]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "lasting"), [(DENIED, False), (DROPPED, True)], ids=["denied", "unanswered"]
)
def test_a_rerun_gives_each_row_once(s3, place, proxy, fault, lasting):
    """Each turn goes on with one folder, in which the last run left a part that does not count."""
    folder = f"{place}/out.jsonl"
    for count in itertools.count():
        mend(proxy)
        with resumed(folder) as output:
            go_on(output, count)
            assert rows(s3, folder) == list(range(1, count + 1))
            output.write(table(99))
        proxy.judge = judge = FailingFrom(count, fault, lasting)
        with suppress(SourceError):
            with resumed(folder) as output:
                go_on(output, count + 1)
            assert rows(s3, folder) == list(range(1, count + 2))
        if not judge.has_failed:
            break
    assert count > 10


@pytest.mark.slow
def test_a_first_run_may_fail_anywhere(s3, place, proxy):
    for count in each_failure(proxy, BUSY, True):
        folder = f"{place}/{count}.jsonl"
        with suppress(SourceError), resumed(folder) as output:
            go_on(output, 1)
        mend(proxy)
        with resumed(folder) as output:
            go_on(output, 2)
        assert rows(s3, folder) == [1, 2], count


@pytest.mark.parametrize("fault", [BUSY, DROPPED], ids=["busy", "unanswered"])
def test_following_outlasts_an_outage(s3, place, proxy, monkeypatch, fault):
    monkeypatch.setattr(sink, "_PART_SECONDS", 0)
    with (
        warnings.catch_warnings(record=True, action="always", category=StreamcoreWarning) as told,
        resumed(f"{place}/out.jsonl", follow=True) as output,
    ):
        for count in each_failure(proxy, fault, True):
            for x in (2 * count, 2 * count + 1):
                output.write(table(x))
                output.commit({"numbers": x})
                mend(proxy)
    with resumed(f"{place}/out.jsonl") as output:
        assert output.resume(["numbers"]) == {"numbers": x}
    assert rows(s3, f"{place}/out.jsonl") == list(range(x + 1))
    assert any("cannot reach S3" in str(each.message) for each in told)


@pytest.mark.parametrize(
    ("fault", "lasting"), [(DENIED, False), (LATE_ERROR, True)], ids=["denied", "late-error"]
)
def test_an_upload_of_several_pieces_is_never_cut_short(
    s3, place, proxy, monkeypatch, fault, lasting
):
    monkeypatch.setattr(store, "_UNSENT_BYTES", 10 * 2**20)
    data = os.urandom(11 * 2**20)
    for count in each_failure(proxy, fault, lasting):
        try:
            folder_at(f"s3://{place}/{count}").write("segment", pa.py_buffer(data))
        except OSError:
            assert objects(s3, f"{place}/{count}") == {}
        else:
            assert objects(s3, f"{place}/{count}") == {"segment": data}


@pytest.mark.parametrize("fault", [DENIED, DROPPED, LATE_ERROR], ids=str)
def test_a_segment_is_written_and_retired_or_there_is_an_error(s3, place, proxy, fault):
    for count in each_failure(proxy, fault, True):
        folder, is_written = folder_at(f"s3://{place}/{count}"), False
        try:
            folder.write("a", pa.py_buffer(b"events"))
            is_written = True
            folder.rename("a", "b")
        except OSError:
            kept = set(objects(s3, f"{place}/{count}").values())
            assert kept == {b"events"} or not (kept or is_written)
        else:
            assert objects(s3, f"{place}/{count}") == {"b": b"events"}


@pytest.mark.slow
def test_a_state_lists_only_segments_that_are_there(s3, place, proxy):
    def add_hours(*hours):
        with open("e.csv", "a") as file:
            file.writelines(f"{n},{START + h * HOUR + n}\n" for h in hours for n in range(200))

    for count in each_failure(proxy, DENIED, False):
        state, folder = f"{count}.sc", f"{place}/{count}"
        flags = "--time", "t", "--size", 16, "--max-k", 2, "--history", f"s3://{folder}"
        Path("e.csv").write_text("x,t\n")
        add_hours(0, 1, 2)
        run("ingest", "e.csv", "--state", state, *flags)
        mend(proxy)
        add_hours(3, 4, 5)
        ok("ingest", "e.csv", "--state", state, *flags)
        summary = Summary.load(state)
        listed = {os.path.basename(each.path) for each in summary._state.stream.timeline.segments}
        assert listed == {name for name in objects(s3, folder) if not name.startswith(".")} != set()
        assert summary.count == 1200
        assert summary.coreset(all=True, until=START + HOUR).weights.sum() == pytest.approx(200)


@pytest.mark.slow
@pytest.mark.parametrize("is_newer_finished", [True, False], ids=["finished", "begun"])
def test_a_second_run_may_start_at_any_moment(s3, place, proxy, monkeypatch, is_newer_finished):
    """It starts while the proxy holds one of the first run's requests."""
    monkeypatch.setattr(sink, "_PART_SECONDS", 0)
    for count in itertools.count():
        folder, numbers, newer, stops = f"{place}/{count}.jsonl", itertools.count(), [], []

        def finish(output, stops=stops):
            try:
                with output:
                    go_on(output, 2)
            except SourceError as error:
                stops.append(str(error))

        def judge(request, count=count, folder=folder, numbers=numbers, newer=newer):
            if next(numbers) == count:
                newer.append(resumed(folder))
                if is_newer_finished:
                    finish(newer[0])

        proxy.judge = judge
        try:
            with resumed(folder) as output:
                go_on(output, 1)
        except SourceError as error:
            stops.append(str(error))
        mend(proxy)
        if not newer:
            break
        if not is_newer_finished:
            finish(newer[0])
        assert ["has taken over" in each for each in stops] in ([], [True])
        assert rows(s3, folder) in ([1], [1, 2]), count
        finish(resumed(folder))
        assert rows(s3, folder) == [1, 2], count
    assert count > 8


def test_a_run_of_another_name_does_not_stop_the_rightful_one(s3, place, model):
    Path("e.csv").write_text("x\n1\n")
    with resumed(f"{place}/out.jsonl") as output:
        command = "assign", "m.json", "e.csv", "-o", f"s3://{place}/out.jsonl", "--resume", "other"
        refused(2, "belongs to --resume job", *command)
        refused(2, "is a folder", *command[:-2])
        go_on(output, 2)
    assert rows(s3, f"{place}/out.jsonl") == [1, 2]


def test_rows_after_the_last_commit_are_shown_and_then_replaced(s3, place):
    folder = f"{place}/out.jsonl"
    with resumed(folder) as output:
        go_on(output, 2)
        output.write(table(30))
    assert rows(s3, folder) == [1, 2, 30]
    with resumed(folder) as output:
        go_on(output, 3)
    assert rows(s3, folder) == [1, 2, 3]


def test_a_released_folder_resumes(s3, place):
    folder = f"{place}/out.jsonl"
    record = {"format": "streamcore-resume", "version": 1, "name": "job", "parts": 1}
    s3.put(f"{folder}/_resume.json", json.dumps(record | {"positions": {"numbers": 1}}))
    s3.put(f"{folder}/part-00000000.jsonl", '{"x": 1}\n')
    s3.put(f"{folder}/part-00000001.jsonl", '{"x": 99}\n')
    for last in (2, 3):
        with resumed(folder) as output:
            go_on(output, last)
    assert rows(s3, folder) == [1, 2, 3]
    assert sum(name.startswith("_resume") for name in objects(s3, folder)) == 1
