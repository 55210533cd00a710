"""Takes a run through its steps and jobs, for the server or for the command line."""

import logging
import shutil
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, wait
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from core.disk import full_disk_explained
from core.errors import ChestrankError, StorageError
from models.catalogue import runnable
from models.job import seconds_per_scan
from models.technique import Demand
from services.benchmarks import Run
from services.cohorts.stored import is_stored
from services.executors.addresses import scheduler_address
from services.executors.executor import ClusterError, Executor, Work
from services.executors.local import LocalExecutor
from services.runs import steps
from services.runs.orders import Order
from services.runs.recorder import Report, read_reports, reports_folder, store_reports
from services.runs.records import (
    ACTIVE,
    WHOLE_RUN,
    Progress,
    RunRecord,
    State,
    fail_technique,
    find_run,
    move_run,
    run_folder,
    run_titles,
)
from services.workers import WorkerCrashError

_POLL_SECONDS = 0.25
_CRASHED = "Its worker process died, most often for lack of memory. Try a smaller technique."
_UNQUOTED = "The images could not be used. Run it on the command line to see why."


class CancelledError(Exception):
    """No fault of the run's, so not a ChestrankError."""


class BusyError(ChestrankError):
    """Another process has the run."""


@contextmanager
def claimed(run_id: str, patience_seconds: float = 0) -> Iterator[None]:
    """The system frees the lock when its holder dies, which lets the next server take over."""
    try:
        with FileLock(run_folder(run_id).with_suffix(".lock"), timeout=patience_seconds):
            yield
    except Timeout:
        raise BusyError("That run is under way. Cancel it first.") from None


class Conductor:
    """Its caller must have claimed the run. `watch` sees the record several times a second."""

    def __init__(self, run_id: str, watch: Callable[[RunRecord], None] = lambda _: None) -> None:
        self._run_id, self._watch = run_id, watch
        self._here = LocalExecutor()

    def conduct(self) -> list[Run]:
        """The leaderboards that the run made."""
        move_run(self._run_id, ACTIVE, State.RUNNING)
        try:
            with full_disk_explained(), closing(self._here):
                leaderboards = self._take_steps()
            move_run(self._run_id, tuple(State), State.FINISHED)
        except CancelledError:
            raise
        except Exception as error:  # of any kind, or the queue would try this run for ever
            move_run(self._run_id, ACTIVE, State.FAILED, self._storable(error))
            raise
        return leaderboards

    def _take_steps(self) -> list[Run]:
        run_id = self._run_id
        shutil.rmtree(reports_folder(run_id), ignore_errors=True)
        with ExitStack() as opened:
            executor = self._executor(opened)
            asked = self._step("Auditing", partial(steps.audit_cohort, run_id))
            techniques = [runnable(name, executor.has_gpu) for name in asked]
            self._step("Planning", partial(steps.plan_jobs, run_id, techniques))
            demands, timed = self._step("Preparing", partial(steps.prepare_images, run_id))
            self._do_jobs(executor, demands)
        seconds = self._time_models(demands, timed)
        if not seconds:
            move_run(run_id, ACTIVE, State.FAILED, "No technique could be trained.")
            failures = find_run(run_id).failures
            raise ChestrankError(" ".join(f"{k}: {why}" for k, why in failures.items()))
        return self._step("Ranking", partial(steps.finish, run_id, seconds))

    def _executor(self, opened: ExitStack) -> Executor:
        if address := scheduler_address():
            from services.executors.cluster import ClusterExecutor

            waiting = partial(self._tell, {WHOLE_RUN: Report(Progress("Waiting for the cluster"))})
            cluster = ClusterExecutor(address, run_folder(self._run_id), waiting)
            return opened.enter_context(closing(cluster))
        if find_run(self._run_id).plan.has_networks:
            self._here.look_for_gpus()
        return self._here

    def _do_jobs(self, executor: Executor, demands: Mapping[str, Demand]) -> None:
        """First folds go first: they fill the cache for the others, and show a failure early."""
        run = find_run(self._run_id)
        jobs = sorted((job for job in run.jobs if job.state in ACTIVE), key=lambda job: job.fold)
        works = [
            Work(Order(job, run.plan, run.fingerprint), demands[job.technique], job.technique)
            for job in jobs
        ]
        techniques = {job.id: job.technique for job in jobs}
        futures = dict(zip(techniques, executor.submit(works), strict=True))
        while futures:
            wait(futures.values(), _POLL_SECONDS)
            executor.tend()
            done = {key: futures.pop(key) for key in list(futures) if futures[key].done()}
            failed = {techniques[k] for k, f in done.items() if self._fails(techniques[k], f)}
            for key in [key for key in reversed(futures) if techniques[key] in failed]:
                executor.cancel(futures.pop(key))
            finished = {key: f.result() for key, f in done.items() if techniques[key] not in failed}
            self._tell(read_reports(self._run_id, futures), finished)

    def _time_models(
        self, demands: Mapping[str, Demand], folders: Sequence[Path]
    ) -> dict[str, float]:
        """One after another on this machine, wherever they were trained, so that times compare."""
        seconds = {}
        for technique, job in find_run(self._run_id).models.items():
            call = partial(seconds_per_scan, job.model_folder, folders)
            work = Work(call, demands[technique], technique)
            future = self._await("Timing the models", self._here.alone(work))
            if not self._fails(technique, future):
                seconds[technique] = future.result()
        return seconds

    def _fails(self, technique: str, future: Future[Any]) -> bool:
        if isinstance(error := future.exception(), StorageError):
            raise error
        if error:
            fail_technique(self._run_id, technique, _cause(error))
        return error is not None

    def _step[T](self, stage: str, call: Callable[[], T]) -> T:
        return self._await(stage, self._here.step(call)).result()

    def _await[T](self, stage: str, future: Future[T]) -> Future[T]:
        while wait([future], _POLL_SECONDS).not_done:
            self._here.tend()
            own = read_reports(self._run_id, [WHOLE_RUN])
            self._tell(own or {WHOLE_RUN: Report(Progress(stage))})
        return future

    def _tell(self, under_way: Mapping[int, Report], finished: Mapping[int, Report] = {}) -> None:
        store_reports(self._run_id, under_way, finished)
        self._watch(run := find_run(self._run_id))
        if run.state is not State.RUNNING:
            raise CancelledError

    def _storable(self, error: Exception) -> str:
        """A message about the user's own files may quote a patient. Stored cohorts name none."""
        selection = find_run(self._run_id).plan.selection
        paths = [*selection.cohorts, *filter(None, [selection.test])]
        safe = isinstance(error, ClusterError | StorageError) or all(map(is_stored, paths))
        return _cause(error) if safe else _UNQUOTED


def _cause(error: BaseException) -> str:
    if isinstance(error, WorkerCrashError):
        return _CRASHED
    told = str(error) or type(error).__name__
    return told if isinstance(error, ChestrankError) else told.splitlines()[-1]


def _work_through_queue() -> None:
    while True:
        try:
            for run_id in reversed(run_titles(*ACTIVE)):
                with suppress(ChestrankError, CancelledError), claimed(run_id):
                    if find_run(run_id).state in ACTIVE:
                        Conductor(run_id).conduct()
        except StorageError as error:
            logging.getLogger(__name__).warning("Runs are waiting. %s", error)
            time.sleep(5)
        except Exception:
            logging.getLogger(__name__).exception("A run stopped on an unexpected fault.")
        time.sleep(2 * _POLL_SECONDS)


def serve_queue() -> None:
    """Runs go one at a time, the oldest first. One that a restart cut short goes on."""
    threading.Thread(target=_work_through_queue, daemon=True).start()
