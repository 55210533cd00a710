"""Shares out work on slices, which NumPy and the decoders do outside the GIL."""

import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

_MAX_THREADS = 8


def side_by_side[T](work: Callable[[T], object], items: Sequence[T]) -> None:
    """Threads help themselves to items, as a future for each would cost as much as a slice."""
    waiting = iter(items)

    def drain() -> None:
        try:
            for item in waiting:
                work(item)
        finally:
            deque(waiting, maxlen=0)  # a failure or an interrupt stops the other threads too

    threads = min(os.cpu_count() or 1, _MAX_THREADS, len(items))
    with ThreadPoolExecutor(_MAX_THREADS) as pool:
        helpers = [pool.submit(drain) for _ in range(threads - 1)]
        drain()
    for helper in helpers:
        helper.result()
