"""A message names an option in the words of whoever asked."""

import numpy as np

from tests.serving import served

PAGE = {"Streamcore-Dashboard": "1"}


def test_an_answer_that_is_remembered_is_worded_for_each_asker():
    corners = [(x, y) for x in (0, 100, 200) for y in (0, 100, 200)]
    points = np.repeat(corners, 100, axis=0) + np.random.default_rng(0).normal(size=(900, 2))
    with served("--features", "x,y", "--max-k", 4) as client:
        client.post("/v1/events", json=[{"x": x, "y": y} for x, y in points]).raise_for_status()
        for headers, spelt in [({}, "--max-k"), (PAGE, "“max k”"), ({}, "--max-k")]:
            warnings = client.get("/v1/clusters", headers=headers).json()["warnings"]
            assert f"k is at its limit of 4, and there are more groups: raise {spelt}" in warnings
