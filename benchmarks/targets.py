"""Whether a figure meets its target, for the long suites and the quick figures alike."""

import operator

_TESTS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt}


def meets(figure, sign, bound):
    """NaN meets no target."""
    return bool(_TESTS[sign](figure, bound))
