"""What every door shares: snapshots, the question's options, and pickles."""

import inspect
import io
import pickle
import subprocess
import sys
import threading

import numpy as np
import pytest
import typer

from streamcore import StateError, Summary
from streamcore.cli.main import app
from streamcore.intake.arguments import add_arguments
from streamcore.questions.clusters.options import FitOptions
from streamcore.questions.options import declared
from streamcore.questions.range.options import RangeOptions
from streamcore.service.parameters import FitParameters
from streamcore.state.pooling import pooled
from streamcore.summary import state_of, summary_of
from tests import support
from tests.releases import RELEASES, pickles
from tests.support import blobs, content


def added(state, points):
    return add_arguments(state, points, None, None, None)


@pytest.mark.parametrize("before", [1, 500, 512, 640, 3000])
@pytest.mark.parametrize("more", [1, 100, 5000])
def test_adds_to_one_state_leave_it_and_each_other_alone(before, more):
    first, seconds = blobs(before), [blobs(more, seed) for seed in (1, 2, 3)]
    state = state_of(support.summary_of(first, size=32))
    results, start = {}, threading.Barrier(3)

    def add(branch):
        start.wait()
        results[branch] = added(state, seconds[branch])

    threads = [threading.Thread(target=add, args=[branch]) for branch in range(3)]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, threads))
    assert content(summary_of(state)) == content(support.summary_of(first, size=32))
    for branch, second in enumerate(seconds):
        alone = support.summary_of(np.vstack([first, second]), size=32)
        assert content(summary_of(results[branch])) == content(alone)


def test_a_merge_and_an_add_to_one_state():
    state, other = (state_of(support.summary_of([value])) for value in (1.0, 2.0))
    branches = pooled(state, other), added(state, [3.0])
    assert [b.stream.parts[0].points.tolist() for b in branches] == [[[1], [2]], [[1], [3]]]


def test_each_option_of_a_question_is_at_every_door():
    commands, options = typer.main.get_command(app).commands, set(declared(FitOptions))
    for name in ("cluster", "query", "assign", "audit"):
        assert options <= {parameter.name for parameter in commands[name].params}
    assert options == set(FitParameters.model_fields)
    for method in (Summary.kmeans, Summary.kmedoids):
        assert set(declared(RangeOptions)) < set(inspect.signature(method).parameters)
        assert "\n    half_life: " in method.__doc__
    with pytest.raises(TypeError, match="lats"):
        support.summary_of([1.0]).kmeans(1, lats="1h")


def test_new_pickles_name_no_internal_class():
    named = set()

    class Watching(pickle.Unpickler):
        def find_class(self, module, name):
            named.update([name] if module.startswith("streamcore") else [])
            return super().find_class(module, name)

    for name, made in pickles.objects().items():
        loaded = Watching(io.BytesIO(pickle.dumps(made))).load()
        assert str(pickles.facts(name, loaded)) == str(pickles.facts(name, made))
    estimators = {"CoresetKMeans", "CoresetKMedoids", "CoresetClusterer"}
    assert named == {"_restore", "Clustering", "Coreset", "Model", "Patterns", *estimators}


def test_a_pickled_result_keeps_own_objects_and_refuses_a_later_version():
    summary = Summary(metric=_apart)
    summary.add([range(1), range(3), range(9)])
    result = summary.kmedoids(3)
    result.label = "mine"
    loaded = pickle.loads(pickle.dumps(result))
    assert (loaded.label, loaded.predict([range(8)])) == ("mine", result.predict([range(9)]))
    state = result.__getstate__()
    state["_stored"]["version"] += 1
    with pytest.raises(StateError, match="newer streamcore"):
        loaded.__setstate__(state)


def _apart(first, second):
    return abs(len(first) - len(second))


@pytest.mark.parametrize("name", ["result", "coreset", "kmeans", "river"])
def test_a_released_pickle_loads_with_nothing_imported_first(name):
    program = "import pickle, sys; print(pickle.load(sys.stdin.buffer).__module__)"
    data = (RELEASES[0] / f"{name}.pickle").read_bytes()
    assert b"streamcore." in subprocess.check_output([sys.executable, "-c", program], input=data)


def test_a_summary_needs_no_fcntl():
    program = (
        "import pickle, sys; sys.modules['fcntl'] = None; from streamcore import Summary;"
        "s = Summary(); s.add([1, 3]); print(pickle.loads(pickle.dumps(s)).kmeans(1).centers)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[[2.]]\n"
