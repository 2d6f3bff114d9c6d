"""What the tests of records share."""

from tests.support import ROOT, ok

VALUES = ROOT / "tests/data/values"


def clustered(path, *flags):
    return ok("cluster", path, "-k", 1, "--json", *flags).json
