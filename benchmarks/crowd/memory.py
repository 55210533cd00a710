"""Whether the server's memory levels off."""

import time
from contextlib import suppress
from statistics import median

import psutil

MOST_GROWTH = 0.1


def _megabytes(processes: list[psutil.Process]) -> float:
    resident = 0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            resident += process.memory_info().rss
    return resident / 1e6


def watch_memory(server_pid: int, seconds: float) -> dict[str, list[int]]:
    """The median resident memory in each fifth of the time."""
    server, web, workers = psutil.Process(server_pid), [], []
    for _ in range(5 * 20):
        time.sleep(seconds / 100)
        web.append(_megabytes([server]))
        workers.append(_megabytes(server.children(recursive=True)))
    return {
        name: [round(median(samples[start : start + 20])) for start in range(0, 100, 20)]
        for name, samples in (("web", web), ("workers", workers))
    }


def levels_off(fifths_mb: list[int]) -> bool:
    """The first two fifths are for warming up."""
    return fifths_mb[-1] <= (1 + MOST_GROWTH) * fifths_mb[2]
