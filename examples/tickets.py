"""Write a folder of Parquet files: made-up support tickets, each with a title and an embedding.

    python examples/tickets.py FOLDER

There are 120 topics in six areas, and the largest has about 150 times the tickets of the smallest.
"""

import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

AREAS = {
    "billing": ["invoice", "refund", "coupon", "tax", "card"],
    "account": ["password", "email", "avatar", "username", "token"],
    "shipping": ["parcel", "courier", "address", "customs", "locker"],
    "mobile": ["tablet", "widget", "camera", "badge", "gesture"],
    "reports": ["chart", "export", "filter", "total", "schedule"],
    "search": ["ranking", "synonym", "facet", "spelling", "preview"],
}
TROUBLES = ["missing", "wrong", "slow", "duplicated"]
FILES, ROWS, WIDTH = 6, 50_000, 96

rng = np.random.default_rng(0)
titles, places = [], []
for area, things in AREAS.items():
    of_area = rng.standard_normal(WIDTH)
    for thing in things:
        of_thing = of_area + 0.7 * rng.standard_normal(WIDTH)
        for trouble in TROUBLES:
            titles.append(f"{area}: {thing} is {trouble}")
            places.append(of_thing + 0.5 * rng.standard_normal(WIDTH))
shares = rng.permutation(np.arange(1, len(titles) + 1) ** -1.05)

folder = Path(sys.argv[1])
folder.mkdir(exist_ok=True)
for number in range(FILES):
    topics = rng.choice(len(titles), ROWS, p=shares / shares.sum())
    # Real embeddings vary far more along some directions than along others.
    noise = rng.standard_normal((ROWS, WIDTH)) * 2 / np.sqrt(np.arange(1, WIDTH + 1))
    vectors = (np.array(places)[topics] + noise).astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    columns = {
        "id": np.arange(ROWS) + number * ROWS,
        "title": pa.array(titles).take(topics),
        "embedding": pa.FixedSizeListArray.from_arrays(vectors.ravel(), WIDTH),
    }
    pq.write_table(pa.table(columns), folder / f"part-{number}.parquet")
