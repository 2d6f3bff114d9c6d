"""Clusters on the dashboard: their tree, their links, and how they changed."""

import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.service.dashboard.looking import address_of, choose, narrow, numbers, ready, says, view
from tests.serving import served
from tests.support import HOUR, START, blobs, ok


@pytest.mark.slow
def test_many_clusters_are_browsed_as_their_tree(page, tmp_path):
    places = np.array([[1000.0 * (n // 4), 30.0 * (n % 4)] for n in range(32)])
    pd.DataFrame(blobs(6400, places=places), columns=["x", "y"]).to_csv("e.csv", index=False)
    with address_of(tmp_path / "e.csv", "--features x,y --scale none") as address:
        page.goto(f"{address}?k=32")
        groups = ready(page, "#clusters").locator("tr.group")
        expect(groups).to_have_text([re.compile(r"^▸\s4\sclusters")] * 8)
        assert (
            sum(numbers(each)[0] for each in groups.locator("td:last-child").all_inner_texts())
            == 6400
        )
        weight = numbers(groups.first.locator("td").last.inner_text())[0]
        groups.first.click()
        page.reload()
        expect(leaves := page.locator("#clusters tr[data-id]")).to_have_count(4)
        assert (
            sum(numbers(each)[0] for each in leaves.locator("td:last-child").all_inner_texts())
            == weight
        )
        assert (
            len({round(numbers(each)[0], -2) for each in leaves.locator(".note").all_inner_texts()})
            == 1
        )

        (opener := leaves.first.get_by_role("button")).focus()
        page.keyboard.press("Enter")
        expect(page.locator("#drawer")).to_be_focused()
        says(page, "#drawer", f"Cluster {view(page)['cluster']}")
        expect(page.locator("#drawer .event")).to_have_count(6)
        page.keyboard.press("Escape")
        expect(opener).to_be_focused()


@pytest.mark.slow
def test_a_cluster_that_moved_shows_its_feature_before_and_after(page, tmp_path, rng):
    times, is_slow = START + np.arange(4000) * 1.8, np.arange(4000) % 2 == 0
    latency = np.where(is_slow, np.where(times < START + HOUR, 180, 721), 20) + rng.normal(
        0, 5, 4000
    )
    columns = {"t": times, "latency": latency, "size": 50_000 * is_slow + rng.normal(0, 600, 4000)}
    pd.DataFrame(columns).to_csv("e.csv", index=False)
    with address_of(tmp_path / "e.csv", "--time t --features latency,size --scale none") as address:
        page.goto(f"{address}?last=1h&k=2&against=previous")
        says(page, "#why .change", re.compile("moved.*mean latency", re.DOTALL))
        assert numbers(page.inner_text("#why .change .beside")) == pytest.approx([180, 721], abs=2)
    said = ok("changes", "s.sc", "--last", "1h", "--against", "previous", "-k", 2).out
    assert re.search(r"moved \(latency 1(79|80)\S* to 72[01]\S*\)", said)


@pytest.mark.slow
def test_a_link_opens_the_same_cluster_much_later_or_says_that_it_is_gone(page):
    def post(client, points):
        client.post(
            "/v1/events", json=[{"x": x, "y": y} for x, y in points.tolist()]
        ).raise_for_status()

    def is_the_same():
        rows = ready(page, "#drawer").locator("tbody tr td:nth-child(2) > span").all_inner_texts()
        fill = page.get_attribute("#drawer-title rect", "fill")
        return ([round(numbers(each)[0], -1) for each in rows], fill) == ([20, 20], colour)

    with served("--features", "x,y", "--scale", "none") as client:
        post(client, blobs(2000))
        page.goto(str(client.base_url))
        row = page.locator("#clusters tr", has_text=re.compile("(high [xy].*){2}"))
        colour = row.locator("rect").get_attribute("fill")
        row.click()
        link = f"?cluster={view(page)['cluster']}"
        assert is_the_same()
        for k in range(2, 35):
            client.get("/v1/clusters", params={"k": k, "last_events": 50 * k}).raise_for_status()
        post(client, blobs(6000, 1, np.array([[-40.0, 0], [0, -40], [0, 0]])))

    with served() as client:
        page.goto(f"{client.base_url}{link}")
        assert is_the_same()
        choose(page, "#options", k="7")
        assert is_the_same()
        narrow(page, "x > 10")
        choose(page, "#options", k="2")
        assert is_the_same()
        narrow(page, "x < 10")
        says(page, "#drawer", "This cluster is gone from this view")
