"""Where the ground shakes: k-medoids by distance along the Earth. Each medoid is a real quake."""

import gzip
import json
from pathlib import Path

from streamcore import Summary

feed = json.loads(
    gzip.decompress((Path(__file__).parent / "data/earthquakes.geojson.gz").read_bytes())
)
quakes = [
    dict(zip(("longitude", "latitude"), quake["geometry"]["coordinates"], strict=False))
    | quake["properties"]
    for quake in feed["features"]
]

summary = Summary(metric="haversine", features=["latitude", "longitude"], keep=["place", "mag"])
summary.add(quakes)
result = summary.kmedoids(8)
for weight, quake in zip(result.weights, result.events, strict=True):
    print(f"{weight:4.0f} quakes around {quake['place']} (magnitude {quake['mag']})")
print(f"on average {result.cost / summary.count:.0f} km from their medoid")
