"""Calls for other processes to make."""

import os
import time

from threadpoolctl import threadpool_info

from models.cores import take_share


def _threads():
    take_share()
    return max(pool["num_threads"] for pool in threadpool_info())


def meet(folder, count, *_):
    """Returns once so many processes have come, and have all counted their threads."""
    facts = {"pid": os.getpid()}
    for suffix in "here", "counted":
        (folder / f"{os.getpid()}.{suffix}").touch()
        while len(list(folder.glob(f"*.{suffix}"))) < count:
            time.sleep(0.02)
        facts.setdefault("threads", _threads())
    return facts


def span(seconds):
    start = time.time()
    time.sleep(seconds)
    return {"start": start, "end": time.time(), "threads": _threads()}


def die(folder):
    (folder / f"{os.getpid()}.died").touch()
    os._exit(1)


def on_gpu(number, call):
    return number, call()
