import numpy as np
import pyarrow as pa
import pytest

from streamcore import Summary
from streamcore.sketch.outcomes import outcomes_in

START, HOUR, HOURLY, HOURS = 1_700_006_400, 3600, 40_000, 10


def requests(name):
    rng, count = np.random.default_rng(0), HOURLY * HOURS
    status = np.where(rng.random(count) < 0.005, 500, 200)
    times = START + HOUR * np.arange(count) / HOURLY
    return pa.table({"t": times, "x": rng.normal(size=count), name: status})


def summary_of(table, batch, **options):
    summary = Summary(features="x", keep=table.column_names[-1], **options)
    for first in range(0, len(table), batch):
        summary.add(table[first : first + batch], times="t")
    return summary


def old_errors(summary, name):
    """The rows of the first four hours."""
    return summary.coreset(until=START + 4 * HOUR, where=f"{name} == 500", all=True)


def test_errors_are_favoured_and_keep_their_weight():
    favoured, plain = (old_errors(summary_of(requests(n), 50_000), n) for n in ("status", "other"))
    truth = (requests("status")["status"].to_numpy()[: 4 * HOURLY] == 500).sum()
    assert len(favoured.weights) > 4 * len(plain.weights)
    assert favoured.weights.sum() == pytest.approx(truth, rel=0.15)


def test_batches_and_threads_change_nothing():
    table = requests("status")
    first, second = (
        old_errors(summary_of(table, batch, threads=threads), "status")
        for batch, threads in ((400_000, 1), (7001, 2))
    )
    assert np.array_equal(first.points, second.points)
    assert np.array_equal(first.weights, second.weights)


@pytest.mark.parametrize(
    "values",
    [[200, 500, None, -1, 10**12 + 7], [200.0, None, 500.0], [200.0, 0.5], [True, None, False]],
)
def test_an_outcome_is_the_same_whether_or_not_its_batch_has_it_as_text(values):
    column = pa.array(values)
    typed, text = (
        outcomes_in([None, pa.table({"status": each})], [2, len(values)]).tolist()
        for each in (column, column.cast(pa.string()))
    )
    assert typed == text
    assert len(set(typed[2:])) == len(values)


@pytest.mark.parametrize(
    "words",
    [
        "INFO DEBUG WARN ERROR FATAL",
        "info debug warning error",
        "ok error timeout",
        "success failure",
    ],
)
def test_the_usual_words_are_told_apart(words):
    table = pa.table({"level": words.split()})
    assert len(set(outcomes_in([table], [len(table)]).tolist())) == len(table)
