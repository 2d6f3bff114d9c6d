"""A result as a frame, and in print."""

import numpy as np
import pandas as pd
import pytest

from tests.support import blobs, ok, summary_of


@pytest.fixture
def orders(rng):
    x = np.repeat([0.0, 100.0], [300, 100])
    return pd.DataFrame(
        {
            "x": x + rng.normal(size=400),
            "tier": ["free"] * 225 + ["pro"] * 175,
            "shop": [f"s{number % 50}" for number in range(400)],
            "at": pd.Timestamp("2024-01-01") + pd.to_timedelta(np.where(x, 23, 6), "h"),
        }
    )


@pytest.mark.parametrize("method", ["kmeans", "kmedoids"])
@pytest.mark.parametrize("category", ["onehot(tier)", 'onehot(tier,"free","pro")'])
def test_a_category_is_shown_as_shares(orders, category, method):
    frame = getattr(summary_of(orders, features=f"x,{category}"), method)(2).to_frame()
    assert [name for name in frame if "other" not in name] == [
        *("x", "tier=free", "tier=pro", "id", "weight")
    ]
    assert frame[["tier=free", "tier=pro"]].to_numpy().tolist() == [[0.75, 0.25], [0, 1]]


def test_rare_values_share_a_column(orders):
    shares = summary_of(orders, features="x,onehot(shop)").kmeans(2).to_frame().filter(like="shop")
    assert (shares.shape, shares.columns[-1]) == ((2, 21), "shop=other")
    np.testing.assert_allclose(shares.sum(axis=1), 1)


@pytest.mark.parametrize("details", [False, True])
def test_a_circle_is_one_column(orders, details):
    frame = summary_of(orders, features="x,hour(at)").kmeans(2).to_frame(details=details)
    assert [name for name in frame if "hour" in name] == ["hour(at)"]
    np.testing.assert_allclose(frame["hour(at)"], [6, 23], atol=1e-3)


@pytest.mark.parametrize("size", [16, 6400])
def test_print_shows_what_the_command_does(size):
    frame = pd.DataFrame(blobs(1000), columns=["x", "y"]).assign(tag="red\x1b[31m\nnext")
    (summary := summary_of(frame, features="x,y", keep="tag", size=size, max_k=4)).save("s.sc")
    text = str(summary.kmeans(4))
    assert text + "\n" == ok("query", "s.sc", "-k", 4).out
    assert "\x1b" not in text
    assert "red\\x1b[31m\\nnext" in text
