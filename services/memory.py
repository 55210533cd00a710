"""Hands freed memory back to the system."""

import ctypes
import platform


def release_memory() -> None:
    """glibc keeps freed blocks of a slice's size, so a process would stay as large as a CT."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
