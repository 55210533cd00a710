"""Where a run's jobs are done: in this machine's processes, or on a cluster."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from core.errors import ChestrankError
from models.technique import Demand

T = TypeVar("T")


class ClusterError(ChestrankError):
    """No fault of any job's, so it stops the run, which can be resumed."""


class Executor(ABC):
    @abstractmethod
    def submit(self, call: Callable[[], T], demand: Demand) -> Future[T]:
        """The call may be made more than once, and where the home folder has another path.

        Its future raises what `Worker.call` would.
        """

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
