"""A setting of the C allocator, for the processes that hprofile owns: jobs, commands and workers."""

import ctypes
import platform


def keep_freed_memory() -> None:
    """Keep glibc from returning each large tensor to the system and faulting it in again, which slows large batches."""
    if platform.libc_ver()[0] == "glibc":
        mmap_max, trim_threshold = -4, -1  # from malloc.h
        ctypes.CDLL(None).mallopt(mmap_max, 0)
        ctypes.CDLL(None).mallopt(trim_threshold, 2**30)
