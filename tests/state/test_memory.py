"""A state that has been replaced frees its events at once."""

import gc
import weakref

from streamcore import Summary
from tests.support import blobs


def test_a_saved_state_waits_for_no_collection_of_cycles():
    summary = Summary()
    gc.disable()
    try:
        summary.add(blobs(100))
        summary.save("s.sc")
        earlier = weakref.ref(summary._state)
        summary.add(blobs(100, 1))
        assert earlier() is None
    finally:
        gc.enable()
