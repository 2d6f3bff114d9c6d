"""Warnings about fields that would decide the answer for the wrong reason."""

import numpy as np
import pandas as pd
import pytest

from streamcore import StreamcoreWarning
from tests.support import blobs, summary_of


@pytest.mark.parametrize(
    ("values", "words"),
    [
        (np.arange(99), "an id.*keep="),
        (1.7e9 + np.arange(99) / 9, "time stamp.*times="),
        (np.cos(np.arange(99)) * 999, "variance.*scale='standard'"),
    ],
)
@pytest.mark.filterwarnings("ignore::streamcore.StreamcoreWarning")
def test_misleading_columns_are_named(values, words):
    frame = pd.DataFrame(blobs(99), columns=["x", "y"])
    assert summary_of(frame).kmeans(2).warnings == []
    with pytest.warns(StreamcoreWarning, match=f"odd .*{words}"):
        summary_of(frame.assign(odd=values), features="*").kmeans(2)
