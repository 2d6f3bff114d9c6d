"""Ids that carry over from an earlier answer."""

import numpy as np

from tests.support import blobs, summary_of


def test_ids_carry_over():
    summary = summary_of(blobs(1000))
    first = summary.kmeans(4)
    summary.add(blobs(5000, places=np.array([first.centers[-1], [90, 90]])))
    second = summary.kmeans(5, previous=first)
    assert second.predict([*first.centers, [90, 90]]).tolist() == [0, 1, 2, 3, 4]
    assert second.cluster_ids[0] == 3
