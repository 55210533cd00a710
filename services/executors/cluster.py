"""Hands calls to the `chestrank worker` processes of a Dask cluster."""

import pickle
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Any

import dask
import distributed
from dask.utils import parse_timedelta

from core.errors import ChestrankError
from core.home import home
from core.store.files import new_id
from services.executors.executor import ClusterError, Executor, Work

OURS, GPU = "chestrank", "GPU"  # Dask resources; the first also names the workers' plug-in
_LOOK_SECONDS = 0.5


def patience_seconds() -> float:
    return float(parse_timedelta(dask.config.get("distributed.comm.timeouts.connect")))


@dataclass(frozen=True)
class _Sent:
    parcel: bytes
    on_gpu: bool
    remote: distributed.Future[bytes]


class _Client(distributed.Client):
    def start(self, **options: Any) -> None:
        """Dask leaves a failed client to the garbage collector, which may deadlock the next one."""
        try:
            super().start(**options)  # type: ignore[no-untyped-call]
        except Exception:
            self.close()  # type: ignore[no-untyped-call]
            self._loop_runner.stop()  # which `close` skips after a time-out
            raise


class ClusterExecutor(Executor):
    def __init__(self, address: str, folder: Path, waiting: Callable[[], None]) -> None:
        """Waits for a first worker. `folder` is in the home folder, and holds a mark of this
        connection, by which workers know that they see the same home and not a copy."""
        self._address, self._mark = address, folder / f"{new_id()}.mark"
        self._sent: dict[Future[Any], _Sent] = {}
        self._turns = count()
        self._seen = {OURS: time.monotonic()}  # when a worker last had each resource
        waiting()
        try:
            self._client: distributed.Client = _Client(address, set_as_default=False)  # type: ignore[no-untyped-call]
        except (OSError, RuntimeError, TypeError, ValueError) as error:
            cause = str(error.__cause__ or error).rpartition(">: ")[2]  # less Dask's own objects
            raise ClusterError(
                f"No scheduler answers at {address}. Start `chestrank scheduler` there, or check "
                f"the address and the TLS settings. ({cause})"
            ) from None
        try:
            while not self._look():
                waiting()
                time.sleep(_LOOK_SECONDS)
        except BaseException:
            self.close()
            raise

    def submit[T](self, works: Sequence[Work[T]]) -> list[Future[T]]:
        self._mark.touch()
        futures: list[Future[T]] = [Future() for _ in works]
        for future, work in zip(futures, works, strict=True):
            self._send(future, pickle.dumps(work), bool(work.demand) and self.has_gpu())
        return futures

    def cancel(self, future: Future[Any]) -> None:
        future.cancel()
        if sent := self._sent.pop(future, None):
            sent.remote.release()

    def has_gpu(self) -> bool:
        return GPU in self._seen

    def tend(self) -> None:
        for future, sent in list(self._sent.items()):
            if sent.remote.done() and (answer := self._fetch(sent)):
                del self._sent[future]
                result, error = answer
                future.set_exception(error) if error else future.set_result(result)
        self._look()
        for future, sent in list(self._sent.items()):
            if sent.on_gpu and not self.has_gpu():
                sent.remote.release()
                self._send(future, sent.parcel, on_gpu=False)

    def close(self) -> None:
        with suppress(OSError):
            self._client.close(timeout=2)
        self._mark.unlink(missing_ok=True)

    def _send(self, future: Future[Any], parcel: bytes, on_gpu: bool) -> None:
        # A lambda travels whole, so neither the scheduler nor the check of versions needs our code.
        remote = self._client.submit(
            lambda *given: distributed.get_worker().plugins[OURS].take(*given),  # type: ignore[attr-defined]
            *(version("chestrank"), self._mark.relative_to(home()).as_posix(), parcel),
            key=f"job-{new_id()}",
            priority=-next(self._turns),  # or Dask would take them in no order
            resources={OURS: 1} | ({GPU: 1} if on_gpu else {}),
        )
        self._sent[future] = _Sent(parcel, on_gpu, remote)

    def _fetch(self, sent: _Sent) -> tuple[Any, Exception | None] | None:
        try:
            answer = sent.remote.result(patience_seconds())
        except distributed.KilledWorker:
            return None, ChestrankError("Each worker that took it was lost. Check their machines.")
        except Exception as error:
            if not sent.remote.done():
                return None  # its worker died with the answer, and another has it in hand
            raise self._lost() from error
        if isinstance(answer, str):
            raise ClusterError(answer)
        result, raised = pickle.loads(answer)
        return result, raised

    def _look(self) -> bool:
        """Whether a worker is there. One that is gone has some time to come back."""
        client, patience = self._client, patience_seconds()
        if client.scheduler is None:
            raise self._lost()
        try:
            about = client.sync(client.scheduler.identity, n_workers=-1, callback_timeout=patience)
        except OSError as error:
            raise self._lost() from error
        present = {name for worker in about["workers"].values() for name in worker["resources"]}
        now = time.monotonic()
        self._seen = {name: last for name, last in self._seen.items() if now - last < patience}
        self._seen |= dict.fromkeys(present, now)
        if OURS not in self._seen:
            raise ClusterError(
                f"The scheduler at {self._address} has had no worker for {patience:.0f} s. Start "
                f"one with `chestrank worker {self._address}`."
            )
        return OURS in present

    def _lost(self) -> ClusterError:
        return ClusterError(
            f"The scheduler at {self._address}, or its way to a worker, was lost. Check that it "
            "runs and can reach each worker's --host."
        )
