"""k="auto": many groups, small ones, none at all, and what the answer says of itself."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import scale
from sklearn.utils.estimator_checks import parametrize_with_checks

from streamcore import StreamcoreWarning
from streamcore.integrations.sklearn import CoresetKMeans, CoresetKMedoids
from tests.integrations.test_adapters import EXCUSED
from tests.support import PLACES, START, blobs, ok, summary_of

GRID = np.array(list(np.ndindex(6, 6)), float)


def written(points):
    pd.DataFrame(points).add_prefix("x").to_csv("points.csv", index=False)
    return "points.csv"


def test_the_command_searches_past_32_unless_it_is_capped():
    path = written(blobs(700, places=16 * GRID))
    answer = ok("cluster", path, "--json").json
    assert (answer["k"], answer["structure"], answer["warnings"]) == (36, "clear", [])
    capped = ok("cluster", path, "--max-k", 32)
    assert "k = 32" in capped.out
    assert "There are more groups than this" in capped.out
    assert "raise --max-k" in capped.err


@pytest.mark.slow
def test_a_close_grid_is_not_taken_for_an_even_cloud():
    points = blobs(30_000, places=5.0 * np.array(list(np.ndindex(10, 10))))
    assert ok("cluster", written(points), "--json").json["k"] == 100
    with pytest.warns(StreamcoreWarning, match="raise max_k"):
        assert summary_of(points).kmeans().structure == "capped"


@pytest.mark.parametrize("width", [2, 20])
def test_a_small_group_beside_large_ones_gets_its_own_cluster(width, rng):
    truth = np.repeat([0, 1, 2], [3000, 1000, 30])
    points = 9 * np.eye(3, width)[truth] + rng.normal(size=(len(truth), width))
    result = summary_of(points).kmeans()
    assert (result.k, result.structure) == (3, "clear")
    assert adjusted_rand_score(truth, result.predict(points)) > 0.99


@pytest.mark.parametrize("shape", [(52, 3), (400, 1), (1500, 2), (400, 50)])
@pytest.mark.parametrize("kind", ["uniform", "normal", "lognormal"])
def test_noise_has_no_structure(kind, shape, rng):
    with pytest.warns(StreamcoreWarning, match="no structure"):
        result = summary_of(getattr(rng, kind)(size=shape)).kmeans()
    assert (result.k, result.structure, len(result.runners_up)) == (1, "none", 3)


def test_a_change_within_one_cloud_still_shows(rng):
    points = rng.normal(size=(3000, 4))
    later = points[1000:][rng.random(2000) < np.where(points[1000:, 0] > 0, 0.85, 0.15)]
    times = np.append(np.linspace(0, 3599, 1000), np.linspace(3600, 7199, len(later)))
    summary = summary_of(np.vstack([points[:1000], later]), times=START + times)
    before, after = summary.kmeans(until=START + 3600), summary.kmeans(since=START + 3600)
    assert (before.structure, "only slices" in str(before)) == ("none", True)
    assert after.changes(before)


def test_the_command_says_so(rng):
    out = ok("cluster", written(rng.random((500, 2)))).out
    assert "There is no structure" in out
    assert "To cut it up anyway, try k = " in out


@pytest.mark.filterwarnings("ignore:.*no structure")
def test_small_and_discrete_tables(rng):
    def k_of(points):
        return summary_of(np.array(points, float)).kmeans().k

    assert k_of(rng.normal(size=(27, 3))[np.arange(52) % 27]) <= 5
    assert k_of(blobs(52)) == 4
    assert k_of(np.tile(blobs(100), (6, 1))) == 4
    assert k_of(PLACES[np.arange(100) % 4]) == 4
    assert k_of(rng.integers(0, 2, (300, 1))) == 2
    assert k_of(rng.integers(0, 2, (600, 5))) == 1
    assert k_of(rng.integers(1, 6, (600, 2))) == 1
    assert k_of(list(np.ndindex(20, 20))) == 1
    assert k_of(blobs(600).round()) == 4
    assert [k_of(np.ones((count, 2))) for count in (1, 2, 50)] == [1, 1, 1]
    assert all(k_of(rng.random((count, 2))) <= 2 for count in range(2, 9))


@pytest.mark.parametrize(("name", "k"), [("wine", 3), ("breast_cancer", 2)])
def test_groups_that_run_into_each_other_are_weak_but_shown(name, k):
    result = summary_of(scale(getattr(datasets, f"load_{name}")().data)).kmeans()
    assert (result.k, result.structure) == (k, "weak")
    assert f"Runners-up: k = {result.runners_up[0]}, " in str(result)
    loaded = pickle.loads(pickle.dumps(result))
    assert (loaded.structure, loaded.runners_up) == ("weak", result.runners_up)


@pytest.mark.parametrize("metric", ["manhattan", "haversine", lambda a, b: abs(a - b).max()])
def test_other_metrics(metric, rng):
    result = summary_of(blobs(100), metric=metric).kmedoids()
    assert (result.k, result.structure) == (4, "clear")
    assert result.scores[3]["cost"] == pytest.approx(result.cost, rel=0.1)
    with pytest.warns(StreamcoreWarning, match="no structure"):
        assert summary_of(rng.random((100, 2)), metric=metric).kmedoids().k == 1


def test_misspelt_words(rng):
    words = ["refrigerator", "xylophonists", "bumblebee hive"] * 60
    places = rng.integers(12, size=len(words))
    typed = [word[:at] + "?" + word[at + 1 :] for word, at in zip(words, places, strict=True)]
    assert summary_of(typed, metric="levenshtein").kmedoids().k == 3


def test_a_given_k_has_no_verdict():
    result = summary_of(blobs(100)).kmeans(3)
    assert (result.structure, result.runners_up) == (None, [])
    assert "structure" not in result.to_dict()


@pytest.mark.parametrize("estimator", [CoresetKMeans, CoresetKMedoids])
def test_the_estimators_choose(estimator):
    model = estimator("auto").fit(points := blobs(200))
    assert (model.n_clusters, model.n_clusters_, model.transform(points).shape[1]) == ("auto", 4, 4)
    model.partial_fit(blobs(50, places=np.array([[60.0, 60]])))
    assert pickle.loads(pickle.dumps(model)).predict([[60, 60]]).tolist() == [4]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*no structure")
@parametrize_with_checks(
    [CoresetKMeans("auto"), CoresetKMedoids("auto")], expected_failed_checks=lambda _: EXCUSED
)
def test_sklearn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("telling", [1, 2])
def test_groups_beside_a_column_of_noise_are_not_one_cloud(rng, telling):
    groups = rng.integers(3, size=20_000)
    places = 10 * groups[:, None] + rng.normal(size=(20_000, telling))
    points = np.column_stack([places, rng.normal(0, 10, 20_000)])
    result = summary_of(points).kmeans("auto")
    assert (result.k, result.structure) == (3, "clear")
    assert len(set(zip(groups, result.predict(points), strict=True))) == 3


@pytest.mark.parametrize("method", ["kmeans", "kmedoids"])
@pytest.mark.parametrize("groups", [2, 7, 23])
def test_auto_finds_the_groups(method, groups):
    places = np.random.default_rng(groups).uniform(0, 100, (groups, 5))
    result = getattr(summary_of(blobs(900, places=places)), method)("auto")
    assert result.k == groups == max(result.scores, key=lambda score: score["score"])["k"]
