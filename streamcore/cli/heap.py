"""Memory for a command that soon ends. The system takes longer to give a page than we do to fill it."""

import ctypes
import mmap
import os
from contextlib import suppress

# The numbers of glibc's settings.
_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3
# glibc's heap takes no larger block.
_LARGEST = 32 * 2**20
_BLOCK, _BLOCKS = _LARGEST - 2**20, 8


def reuse_memory() -> None:
    """Have glibc keep what arrays free, and take huge pages. With another C library, do nothing."""
    if not _has_glibc():
        return
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # So that pyarrow shares it.
    libc = ctypes.CDLL(None)
    libc.malloc.restype = ctypes.c_void_p
    libc.mallopt(_MMAP_THRESHOLD, _LARGEST)
    libc.mallopt(_TRIM_THRESHOLD, 2 * _BLOCKS * _BLOCK)
    # These only extend the heap, so that it can be marked. A page costs nothing until it is used.
    blocks = list(filter(None, (libc.malloc(_BLOCK) for _ in range(_BLOCKS))))
    for block in blocks:
        start = ctypes.c_void_p(block - block % mmap.PAGESIZE)
        libc.madvise(start, ctypes.c_size_t(_BLOCK), mmap.MADV_HUGEPAGE)
    for block in blocks:
        libc.free(ctypes.c_void_p(block))


def _has_glibc() -> bool:
    with suppress(AttributeError, ValueError, OSError):
        return bool(os.confstr("CS_GNU_LIBC_VERSION")) and hasattr(mmap, "MADV_HUGEPAGE")
    return False
