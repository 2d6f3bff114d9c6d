"""A kernel that is loaded without Numba does what the Python function does."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

KERNELS = """
import pickle, sys
from concurrent.futures import ThreadPoolExecutor
import numpy as np
from streamcore.kernels.compile import kernel, on_first_compile

on_first_compile(lambda: print("compiled"))

@kernel
def doubled(rows):
    return rows * 2

@kernel
def total(rows):
    return (rows * 2).sum() + rows.ravel()[1]

@kernel
def corner(rows, shift=1):
    if shift < 0:
        raise ValueError("a negative shift")
    return total(rows) + shift, np.log(rows[1, 0])

@kernel
def first_of(pair):
    return pair[0]

def adding(amount):
    return kernel(lambda value: value + amount)

def check(function, *arguments, **named):
    np.testing.assert_allclose(function(*arguments, **named), function.__wrapped__(*arguments, **named))

rows = np.arange(1.0, 13.0).reshape(3, 4)
"""
CASES = {
    "layouts": """
frozen = rows.copy()
frozen.flags.writeable = False
for each in (rows, rows.T, rows[:, ::2], rows[:1], rows[0], frozen, rows.astype(np.int32)):
    check(total, each)
""",
    "arguments": """
check(corner, rows)
check(corner, rows, 0.5)
check(corner, rows, shift=np.int32(7))
assert pickle.loads(pickle.dumps(corner)) is corner
""",
    "closures": "assert [adding(amount)(1) for amount in (1, 2)] == [2, 3]",
    "threads": """
with ThreadPoolExecutor(4) as pool:
    list(pool.map(lambda _: check(corner, rows), range(200)))
""",
}
# Numba is imported for these, after its helpers were loaded without it.
LATER = """
kept = doubled(rows)
np.testing.assert_raises_regex(ValueError, "a negative shift", corner, rows, -1)
assert first_of((1, 2.5)) == 1 and first_of((2.5, 1)) == 2.5
import numba
assert numba._helperlib.c_helpers and numba.njit(lambda a: (a + 1).sum())(kept) == 168
del kept
"""


def printed_by_two_runs(script):
    Path("job.py").write_text(f"{KERNELS}{script}\nprint('numba' in sys.modules)")
    command = [sys.executable, "-X", "dev", "job.py"]
    environment = os.environ | {"NUMBA_CACHE_DIR": "cache"}
    return [subprocess.check_output(command, env=environment, text=True).split() for _ in range(2)]


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_a_second_run_needs_no_numba(case):
    assert printed_by_two_runs(CASES[case]) == [["compiled", "True"], ["False"]]


@pytest.mark.slow
def test_numba_can_still_be_imported_afterwards():
    assert printed_by_two_runs(LATER) == [["compiled", "True"], ["True"]]
