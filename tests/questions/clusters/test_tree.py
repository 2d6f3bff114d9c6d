"""The clusters as a hierarchy."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.cluster import hierarchy
from sklearn.metrics import adjusted_rand_score

from streamcore import Summary, UsageError, plot
from tests.support import blobs, ok, summary_of

AREAS = {"pets": ["cats", "dogs"], "fruit": ["plums", "pears"]}


@pytest.fixture
def titled(rng):
    places = {"cats": (0, 0), "dogs": (0, 12), "plums": (60, 0), "pears": (60, 15)}
    kinds = rng.choice(list(places), 4000, p=[0.4, 0.3, 0.2, 0.1])
    x, y = (np.array([places[kind] for kind in kinds]) + rng.normal(size=(4000, 2))).T
    areas = {kind: area for area, own in AREAS.items() for kind in own}
    return pd.DataFrame({"x": x, "y": y, "title": [f"{areas[kind]} and {kind}" for kind in kinds]})


def test_it_is_wards_hierarchy_of_the_weighted_centres(rng):
    places, copies = rng.normal(size=(150, 7)), rng.integers(1, 5, 150)
    result = summary_of(places, copies.astype(float), max_k=150).kmeans(150)
    tree, reference = result.tree(), hierarchy.linkage(places.repeat(copies, axis=0), "ward")
    assert hierarchy.is_valid_linkage(tree.linkage)
    np.testing.assert_allclose(tree.linkage[:, 2] * copies.mean() ** 0.5, reference[-149:, 2])
    for n in (1, 2, 9, 60, 150):
        expected = hierarchy.fcluster(reference, n, "maxclust")
        assert adjusted_rand_score(tree.predict(places.repeat(copies, axis=0), n), expected) == 1


def test_a_large_one_is_near_wards(rng):
    places = (
        rng.normal(size=(2500, 12)) + 3 * rng.normal(size=(30, 12))[rng.integers(30, size=2500)]
    )
    linkage = summary_of(places, max_k=2500).kmeans(2500).tree().linkage
    assert hierarchy.is_valid_linkage(linkage)
    # The joins below a cut add up to its cost.
    costs, best = (
        np.cumsum(each[:, 2] ** 2) for each in (linkage, hierarchy.linkage(places, "ward"))
    )
    np.testing.assert_allclose(costs, best, rtol=0.02)


def test_every_cut_parts_the_clusters_and_each_node_has_its_words(titled):
    summary = Summary(features="x,y", label="title")
    summary.add(titled)
    result = summary.kmeans(8)
    tree = pickle.loads(pickle.dumps(result.tree()))
    for n in range(1, 9):
        nodes, groups = tree.cut(n), tree.predict(titled, n)
        assert sorted(id_ for node in nodes for id_ in node["cluster_ids"]) == list(range(8))
        assert [node["weight"] for node in nodes] == [
            (groups == node["id"]).sum() for node in nodes
        ]
    assert [node["label"].split(", ")[0] for node in tree.cut(2)] == ["pets", "fruit"]
    assert [node["label"].split(", ")[0] for node in tree.cut(4)] == [
        "cats",
        "dogs",
        "plums",
        "pears",
    ]
    nodes = {node["id"]: node for node in tree.nodes(4)}
    assert len(nodes) == 7
    for node in filter(lambda node: node["children"], nodes.values()):
        assert node["weight"] == sum(nodes[child]["weight"] for child in node["children"])
        assert {nodes[child]["parent"] for child in node["children"]} == {node["id"]}
    with pytest.raises(UsageError, match="n must be"):
        tree.cut(9)


def test_the_intervals_of_a_sampled_stream_hold_the_true_weights():
    held = []
    for seed in range(6):
        points = blobs(60_000, seed) * 0.1 + np.random.default_rng(seed).normal(size=(60_000, 2))
        tree = summary_of(points, size=600, max_k=16, seed=seed).kmeans(16).tree()
        groups = tree.predict(points, 6)
        for node in tree.cut(6):
            low, high = node["weight_interval"]
            assert 0 < high - low < 0.3 * node["weight"]
            held.append(low <= (groups == node["id"]).sum() <= high)
    assert np.mean(held) > 0.75


def test_ids_that_were_carried_over_text_and_one_cluster():
    earlier = summary_of([[0], [50], [50], [90], [90], [90]]).kmeans(3)
    result = summary_of([[0], [0], [0], [-9], [-9], [90]]).kmeans(3, previous=earlier)
    assert [(node["id"], node["cluster_ids"]) for node in result.tree().cut(2)] == [
        (4, [2, 3]),
        (0, [0]),
    ]
    assert result.tree().predict([[91], [-8]], 2).tolist() == [0, 4]
    words = summary_of(
        ["cat", "cart", "hippopotamus", "hippopotami"], metric="levenshtein"
    ).kmedoids(4)
    assert [node["weight"] for node in words.tree().cut(2)] == [2, 2]
    assert len(set(words.tree().predict(["cat", "cart"], 2))) == 1
    assert [node["weight"] for node in summary_of([1, 2]).kmeans(1).tree().nodes()] == [2]


def test_the_command_and_the_plot(titled):
    titled.to_csv("t.csv", index=False)
    flags = "cluster", "t.csv", "--features", "x,y", "--label", "title", "-k", 8, "--tree", 4
    nodes, lines = ok(*flags, "--json").json["tree"], ok(*flags, "--plot", "t.png").out.splitlines()
    assert [node["depth"] for node in nodes] == [0, 1, 2, 2, 1, 2, 2]
    assert [line[:6].strip("0123456789 ") for line in lines[-7:]] == [
        "",
        "|-",
        "|  |-",
        "|  `-",
        "`-",
        "|-",
        "`-",
    ]
    assert "pears" in lines[-1]
    assert Path("t.png").stat().st_size
    (summary := Summary(features="x,y", label="title")).add(titled)
    ax = plot.tree(summary.kmeans(8), 4, ax=Figure().subplots())
    assert [text.get_text().split()[1].strip(",") for text in ax.get_yticklabels()] == [
        "cats",
        "dogs",
        "plums",
        "pears",
    ]
    assert len(ax.lines) == 3
