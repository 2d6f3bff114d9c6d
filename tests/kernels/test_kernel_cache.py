"""Whatever state the cache of compiled code is left in, a kernel gives the right answer."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import streamcore

# It prints a sum for each type that it is given, and then how many of them came from the cache.
JOB = """
import sys
import numpy as np
from streamcore.kernels.compile import kernel, on_first_compile

EXTRA = 0

@kernel
def total(values):
    return values[0] + values[1] + EXTRA

sums, compiled = [], []
for dtype in sys.argv[1:]:
    on_first_compile(lambda: compiled.append(dtype))
    sums.append(int(total(np.array([40, 2], dtype))))
print(*sums, len(sums) - len(compiled))
"""


@pytest.fixture(autouse=True)
def _job():
    Path("job.py").write_text(JOB)


def run(*dtypes, cache="cache", **settings):
    environment = os.environ | {"NUMBA_CACHE_DIR": cache, "PYTHONDONTWRITEBYTECODE": "1"} | settings
    printed = subprocess.check_output([sys.executable, "job.py", *dtypes], env=environment)
    return [int(word) for word in printed.split()]


def code_files(cache="cache"):
    return sorted(Path(cache).rglob("*.nbc"))


@pytest.mark.parametrize("other", ["int64", "float32"])
def test_two_processes_that_compile_at_once(other):
    # Neither sees the other's files, and the second is the last to write its code.
    assert run("float64") == run(other, cache="other") == [42, 0]
    (code,) = code_files("other")
    shutil.copy(code, "cache" / code.relative_to("other"))
    assert run("float64", other) == [42, 42, 2]


def test_a_file_that_holds_the_code_for_another_type():
    assert run("float64", "int64") == [42, 42, 0]
    first, second = code_files()
    shutil.copy(first, second)
    assert run("float64", "int64") == [42, 42, 1]
    assert run("float64", "int64") == [42, 42, 2]


@pytest.mark.slow
def test_a_process_that_is_killed_before_it_replaces_old_code():
    assert run("float64") == [42, 0]
    (code,) = code_files()
    old = code.read_bytes()
    Path("job.py").write_text(JOB.replace("EXTRA = 0", "EXTRA = 100"))
    assert run("float64") == [142, 0]
    assert code_files() == [code]
    code.write_bytes(old)
    assert run("float64") == [142, 0]


def test_an_upgrade_of_another_file_that_a_kernel_is_built_from():
    # Python looks beside job.py first, so this copy is the one that it imports.
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(streamcore.__file__).parent, "streamcore", ignore=ignored)
    Path("job.py").write_text(
        JOB.replace("EXTRA = 0", "from streamcore.kernels.lanes import EXTRA")
    )
    for extra in (0, 100):
        with open("streamcore/kernels/lanes.py", "a") as lanes:
            lanes.write(f"EXTRA = {extra}\n")
        assert run("float64") == [42 + extra, 0]
    assert run("float64") == [142, 1]


def test_code_that_was_compiled_under_other_settings():
    assert run("float64") == run("float64", NUMBA_CPU_NAME="generic") == [42, 0]
    assert run("float64") == [42, 1]


def test_the_home_folder_serves_where_the_sources_cannot_be_written():
    Path("__pycache__").touch()
    assert run("float64", cache="", XDG_CACHE_HOME="home") == [42, 0]
    assert run("float64", cache="", XDG_CACHE_HOME="home") == [42, 1]
    assert len(code_files("home")) == 1


@pytest.mark.parametrize("damage", ["empty", "junk", "hole", "folder"])
@pytest.mark.slow
def test_a_damaged_file(damage):
    assert run("float64") == [42, 0]
    (code,) = code_files()
    whole = code.read_bytes()
    code.unlink()
    if damage == "folder":
        code.mkdir()
    else:
        # As a power cut may leave it: the right length, with a block that was never written.
        hole = whole[:512] + bytes(512) + whole[1024:]
        code.write_bytes({"empty": b"", "junk": b"junk", "hole": hole}[damage])
    assert run("float64") == [42, 0]
    assert run("float64") == [42, 0 if damage == "folder" else 1]
