"""A cluster's scheduler and workers: Dask's own, with no web server."""

import asyncio
import pickle
import socket
from collections.abc import Callable
from concurrent.futures import wait
from dataclasses import replace
from importlib.metadata import version

import distributed
from distributed.comm.addressing import get_address_host

from core.home import home
from services.executors.addresses import check_host, resolved
from services.executors.cluster import GPU, OURS, patience_seconds
from services.executors.executor import ClusterError
from services.executors.local import LocalExecutor
from services.executors.machine import Machine

_POLL_SECONDS = 0.2


class _NoWebServer:
    """Even with no dashboard, Dask would serve logs and metrics over HTTP to anyone."""

    def start_http_server(self, *_arguments: object, **_options: object) -> None:
        pass


class _Scheduler(_NoWebServer, distributed.Scheduler):
    pass


class _Worker(_NoWebServer, distributed.Worker):
    pass


class _Jobs(distributed.WorkerPlugin):
    """Does each in another process, which can be stopped, or crash, while the worker stays."""

    name = OURS

    def __init__(self, executor: LocalExecutor) -> None:
        self.executor, self._mark = executor, ""

    def take(self, their_version: str, mark: str, parcel: bytes) -> bytes | str:
        """A pickled result and error, or in words why this worker cannot take part."""
        worker = distributed.get_worker()
        who = f"The worker on {socket.gethostname()} ({worker.address})"
        if their_version != (own := version("chestrank")):
            return f"{who} has chestrank {own}, not {their_version}. Install the same on both."
        if not (home() / mark).exists():
            return (
                f"{who} does not see this home folder at {home()}. Mount the shared volume there, "
                "or start it with the right --home."
            )
        if self._mark not in ("", mark):
            self.executor.close()  # it may hold the weights of a technique that was since replaced
            self.executor = _one_process()
        self._mark = mark
        (future,), task = self.executor.submit([pickle.loads(parcel)]), worker.get_current_task()
        while wait([future], _POLL_SECONDS).not_done:
            self.executor.tend()
            if future.cancelled() or worker.state.tasks[task].state == "cancelled":
                self.executor.cancel(future)
                raise distributed.Reschedule  # in case it is wanted again by now
        error = future.exception()
        return pickle.dumps((None if error else future.result(), error))


def _one_process() -> LocalExecutor:
    return LocalExecutor(replace(Machine.here(), processes=1))


def serve_scheduler(host: str, port: int, announce: Callable[[str], None]) -> None:
    async def serve() -> None:
        security = distributed.Security()
        has_certificate = security.get_tls_config_for_role("scheduler")["cert"]
        protocol = "tls" if security.require_encryption or has_certificate else "tcp"
        async with _Scheduler(host=host, port=port, protocol=protocol, dashboard=False) as node:
            announce(f"The scheduler is at {node.address}")
            await node.finished()

    check_host(host)
    try:
        asyncio.run(serve())
    except (RuntimeError, TypeError, OverflowError) as error:
        cause = error.__cause__ or error
        raise ClusterError(f"The scheduler cannot listen on {host}:{port}: {cause}") from None


def serve_worker(address: str, host: str, announce: Callable[[str], None]) -> None:
    async def serve(has_gpu: bool) -> None:
        async with _Worker(
            address,
            host=host,
            nthreads=1,
            resources={OURS: 1} | ({GPU: 1} if has_gpu else {}),
            plugins=(jobs,),
            memory_limit=0,
            dashboard=False,
            death_timeout=patience_seconds(),
        ) as node:
            announce(f"Joined {address} with {'a' if has_gpu else 'no'} GPU, for {home()}")
            try:
                await node.finished()
            finally:
                jobs.executor.close()

    check_host(host)
    if resolved(host).is_loopback and not resolved(get_address_host(address)).is_loopback:
        raise ClusterError("Give --host, this machine's name, so that the scheduler can reach it.")
    if not home().is_dir():
        raise ClusterError(f"There is no home folder at {home()}. Mount it, or give --home.")
    jobs = _Jobs(_one_process())
    try:
        asyncio.run(serve(jobs.executor.has_gpu()))
    except (OSError, RuntimeError, TypeError) as error:
        raise ClusterError(
            f"Could not join a scheduler at {address}. Check that it runs, --host and the TLS "
            f"settings. ({error.__cause__ or error})"
        ) from None
    raise ClusterError(
        f"The scheduler at {address} has gone. Start the worker again when it is back."
    )
