"""Pickles name only public classes, and load with nothing else imported."""

import io
import pickle
import subprocess
import sys

import pytest

from streamcore import StateError, Summary
from tests.releases import RELEASES, pickles
from tests.support import ROOT


@pytest.mark.slow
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


@pytest.mark.parametrize("name", ["result", "coreset", "patterns"])
def test_a_pickle_finds_a_class_that_has_moved(name):
    program = "import pickle, sys; print(type(pickle.load(sys.stdin.buffer)).__module__)"
    data = (ROOT / "tests/releases/4205291" / f"{name}.pickle").read_bytes()
    found = subprocess.check_output([sys.executable, "-c", program], input=data)
    assert (b"streamcore.results." in data, b"results" in found) == (True, False)
