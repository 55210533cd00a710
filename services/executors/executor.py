"""Where a run's jobs are done: in this machine's processes, or on a cluster."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

from core.errors import ChestrankError
from models.technique import Demand


class ClusterError(ChestrankError):
    """No fault of any job's, so it stops the run, which can be resumed."""


@dataclass(frozen=True)
class Work[T]:
    """The call may be made more than once, and where the home folder has another path."""

    call: Callable[[], T]
    demand: Demand = Demand.PLAIN
    kin: str = ""  # work of one kin loads the same things, and its first fills the cache for all


class Executor(ABC):
    @abstractmethod
    def submit[T](self, works: Sequence[Work[T]]) -> list[Future[T]]:
        """Each future raises what `Worker.call` would."""

    @abstractmethod
    def cancel(self, future: Future[Any]) -> None:
        """Also if its call is under way."""

    @abstractmethod
    def has_gpu(self) -> bool: ...

    @abstractmethod
    def tend(self) -> None:
        """To be called while waiting for futures. Raises if they cannot be settled."""

    @abstractmethod
    def close(self) -> None:
        """Ends all its calls."""
