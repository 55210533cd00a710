"""Watches how much memory some processes hold together."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import psutil


@contextmanager
def watching(processes: Sequence[psutil.Process]) -> Iterator[list[int]]:
    """Resident bytes, sampled from the start of the block to its end."""
    seen: list[int] = []
    done = threading.Event()

    def look() -> None:
        with suppress(psutil.NoSuchProcess):
            seen.append(sum(each.memory_info().rss for each in processes))

    def watch() -> None:
        while not done.wait(0.01):
            look()

    look()
    threading.Thread(target=watch).start()
    try:
        yield seen
    finally:
        done.set()
        look()
