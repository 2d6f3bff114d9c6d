"""The order in which we, the other commit and the peer are measured, and how often."""

import math

from benchmarks.quick.figures import SPEED
from benchmarks.quick.results import PASSED, Result

ROUNDS_AGAINST_A_COMMIT = 2
#: A speed that fails is measured again, in case the machine was busy. A real loss stays.
MOST_ROUNDS = 4


class NotMeasured(Exception):
    pass


def measure_in_rounds(figure, ours, peer, other_commit=None):
    """The last three are functions that each take one measurement."""
    result = Result(figure)
    least_rounds = ROUNDS_AGAINST_A_COMMIT if other_commit else 1
    most_rounds = MOST_ROUNDS if figure.kind is SPEED else least_rounds
    try:
        for done in range(1, most_rounds + 1):
            result.ours.append(_positive(ours()))
            if other_commit:
                result.other_commit.append(_positive(other_commit()))
            # A peer's cost or score is the same each time.
            if figure.kind is SPEED or not result.peer:
                result.peer.append(_positive(peer()))
            if done >= least_rounds and result.verdict == PASSED:
                break
    except NotMeasured as error:
        result.error = str(error)
    return result


def _positive(measurement):
    if not 0 < measurement < math.inf:
        raise NotMeasured(f"a trial gave {measurement}, of which no ratio can be taken")
    return measurement
