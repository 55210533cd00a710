"""How many jobs a machine can do at once, and how they share its cores."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import joblib
import psutil

from models.cores import THREADS_VARIABLE
from models.technique import Demand

_GIGABYTES = {Demand.PLAIN: 1, Demand.FROZEN: 2, Demand.TRAINING: 8}
_MOST_PROCESSES = 9  # each takes seconds to start; this serves eight GPUs
_MOST_TRAINING_THREADS = 8
_CGROUP = Path("/sys/fs/cgroup")
# For cgroup v2 and v1: a container's limit, and the memory in use that is not a cache of files.
_LIMITS = {"memory.max": "anon", "memory/memory.limit_in_bytes": "total_rss"}


def _free_bytes() -> int:
    """In a container, psutil tells of the whole host."""
    free: int = psutil.virtual_memory().available
    for name, used in _LIMITS.items():
        with suppress(OSError, ValueError):  # no such file, or a limit of "max"
            limit = int((file := _CGROUP / name).read_text())
            counts = dict(map(str.split, file.with_name("memory.stat").read_text().splitlines()))
            free = min(free, limit - int(counts.get(used, 0)))
    return free


@dataclass(frozen=True)
class Machine:
    cores: int
    free_gigabytes: float
    processes: int

    @classmethod
    def here(cls) -> Self:
        allowed = os.environ.get(THREADS_VARIABLE, "")
        cores = (allowed.isdecimal() and int(allowed)) or joblib.cpu_count()
        return cls(cores, _free_bytes() / 1e9, min(cores, _MOST_PROCESSES))

    @property
    def training_threads(self) -> int:
        """The same whatever else runs, since the order in which gradients add up depends on it."""
        return min(self.cores, _MOST_TRAINING_THREADS)

    def holds(self, demands: Sequence[Demand], has_gpu: bool) -> bool:
        cores, others = self._left_by_training(demands, has_gpu)
        return others <= cores and sum(map(_GIGABYTES.__getitem__, demands)) <= self.free_gigabytes

    def share(self, demands: Sequence[Demand], has_gpu: bool) -> int:
        """The threads of each job that does not train on the cores."""
        cores, others = self._left_by_training(demands, has_gpu)
        return max(cores // others, 1) if others else self.cores

    def _left_by_training(self, demands: Sequence[Demand], has_gpu: bool) -> tuple[int, int]:
        """The cores, and the jobs that share them."""
        training = 0 if has_gpu else demands.count(Demand.TRAINING)
        return self.cores - training * self.training_threads, len(demands) - training
