"""Each is in a process of its own, since the settings cannot be undone."""

import subprocess
import sys

import pytest

SCRIPT = """
import os, resource
{setting}
from streamcore.cli.heap import reuse_memory
reuse_memory()
assert len(bytearray(10**7)) == 10**7
"""


@pytest.mark.parametrize(
    "setting",
    [
        "",
        "del os.confstr",
        pytest.param(
            "resource.setrlimit(resource.RLIMIT_DATA, (10**8, 10**8))",
            marks=pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits"),
        ),
    ],
)
def test_a_command_goes_on_without_glibc_and_with_little_memory(setting):
    subprocess.run([sys.executable, "-c", SCRIPT.format(setting=setting)], check=True)
