"""How many threads a job computes with. Nothing here loads torch."""

import os
import sys
from collections.abc import Callable
from contextvars import ContextVar

from threadpoolctl import threadpool_limits

THREADS_VARIABLE = "OMP_NUM_THREADS"
_share: ContextVar[Callable[[], int] | None] = ContextVar("share", default=None)


def take_share() -> None:
    """Long work calls this now and then, to take up the cores that other jobs have left."""
    if (share := _share.get()) and (threads := str(share())) != os.environ.get(THREADS_VARIABLE):
        os.environ[THREADS_VARIABLE] = threads  # for the libraries that are yet to be loaded
        threadpool_limits(int(threads))
        if torch := sys.modules.get("torch"):
            torch.set_num_threads(int(threads))


def with_share[T](share: Callable[[], int], work: Callable[[], T]) -> T:
    """For a process that does nothing else, since the limits outlast the work."""
    _share.set(share)
    os.environ.pop(THREADS_VARIABLE, None)
    take_share()
    return work()
