"""The machine that the figures are measured on."""

import os
import platform
import re
import sys
from pathlib import Path


def give_peers_the_widest_blas():
    """OpenBLAS falls back to a narrower kernel on processors that it does not know."""
    if "avx512f" in _cpu_info():
        os.environ.setdefault("OPENBLAS_CORETYPE", "SkylakeX")


def description():
    model = re.search(r"model name\s*: (.*)", _cpu_info())
    return {
        "processor": model[1] if model else platform.machine(),
        "cores": os.cpu_count(),
        "memory_gb": round(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30, 1),
        "load_at_start": round(os.getloadavg()[0], 2),
        "system": platform.platform(),
        "python": platform.python_version(),
    }


def _cpu_info():
    return Path("/proc/cpuinfo").read_text() if sys.platform == "linux" else ""
