"""Running the shards of one source, and looking at their folder."""

from streamcore import Summary
from tests.support import ok


def run_shards(among, *arguments, numbers=None, folder="shards/"):
    numbers = range(among) if numbers is None else numbers
    return [ok("ingest", *arguments, "--state", folder, "--shard", f"{n}/{among}") for n in numbers]


def held(folder="shards"):
    """The first feature of every event, where none was sampled away."""
    summary = Summary.load(folder)
    found = sorted(summary.coreset(all=True).points[:, 0].tolist())
    assert len(found) == summary.count
    return found


def lagging(folder="shards"):
    return ok("info", folder, "--json").json["lagging"]
