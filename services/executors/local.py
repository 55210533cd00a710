"""Does work side by side in this machine's processes, which give way to people at the screen."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from models.cores import with_share
from models.gpus import count_gpus, on_gpu
from models.technique import Demand
from services.executors.dispatch import Dispatcher, Task
from services.executors.executor import Executor, Work
from services.executors.machine import Machine
from services.workers import Worker, WorkerCrashError


def _read_share(file: Path) -> int:
    return file.read_bytes()[0]


class LocalExecutor(Executor):
    def __init__(self, machine: Machine | None = None) -> None:
        self._machine = machine or Machine.here()
        self._dispatcher = Dispatcher(self._machine)
        self._workers = [Worker(background=True) for _ in range(self._machine.processes)]
        self._answers: dict[int, Future[Any]] = {}  # by lane
        self._gpus: Future[int] | None = None
        self._turn = threading.RLock()
        # One byte, which tells the processes how many threads each may have just now.
        self._share = NamedTemporaryFile(prefix="chestrank-", buffering=0)  # noqa: SIM115

    def submit[T](self, works: Sequence[Work[T]]) -> list[Future[T]]:
        return self._queue(*map(Task, works))

    def step[T](self, call: Callable[[], T]) -> Future[T]:
        """Always in the same process, so that a step can keep what the next one needs."""
        return self._queue(Task(Work(call), lane=0))[0]

    def alone[T](self, work: Work[T]) -> Future[T]:
        """With nothing beside it, and always on the same cores or GPU, as a timing must be."""
        return self._queue(Task(work, alone=True, lane=self._dispatcher.lane_for_timing(work)))[0]

    def look_for_gpus(self) -> Future[int]:
        """Early is best, as torch is then loaded while other work goes on."""
        with self._turn:
            if self._gpus is None:
                task = Task(Work(count_gpus), lane=self._dispatcher.for_networks[0])
                (self._gpus,) = self._queue(task)
            return self._gpus

    def has_gpu(self) -> bool:
        return self.look_for_gpus().result() > 0

    def tend(self) -> None:
        if self._gpus and self._gpus.done():
            self._gpus.result()

    def cancel(self, future: Future[Any]) -> None:
        with self._turn:
            future.cancel()
            for lane, task in self._dispatcher.running.items():
                # More than once, as its process may be yet to start.
                while task.future is future and not self._answers[lane].done():
                    self._workers[lane].stop()
                    wait([self._answers[lane]], 0.05)

    def close(self) -> None:
        with self._turn:
            self._share.close()
            for task in self._dispatcher.running.values():
                self.cancel(task.future)
            for worker in self._workers:
                worker.stop()

    def _queue(self, *tasks: Task) -> list[Future[Any]]:
        with self._turn:
            if any(task.work.demand for task in tasks):
                self.look_for_gpus()
            for task in tasks:
                self._dispatcher.add(task)
            self._start_next()
        return [task.future for task in tasks]

    def _start_next(self, *freed: int) -> None:
        if self._share.closed:
            return
        dispatcher = self._dispatcher
        if self._gpus and self._gpus.done() and not self._gpus.exception():
            dispatcher.gpu_lanes = dispatcher.for_networks[: self._gpus.result()]
        lanes = dispatcher.assign(*freed)
        self._share.seek(0)
        self._share.write(bytes([min(dispatcher.share, 255)]))
        for lane in lanes:
            self._answers[lane] = self._workers[lane].start(self._placed(lane))
            threading.Thread(target=self._settle, args=[lane], daemon=True).start()

    def _placed(self, lane: int) -> Callable[[], Any]:
        task, gpus = self._dispatcher.running[lane], self._dispatcher.gpu_lanes
        call, share = task.work.call, partial(_read_share, Path(self._share.name))
        if task.work.demand and gpus:
            call = partial(on_gpu, gpus.index(lane), call)
        elif task.work.demand is Demand.TRAINING and task.lane is None:
            share = partial(int, self._machine.training_threads)
        return partial(with_share, share, call)

    def _settle(self, lane: int) -> None:
        error = (answer := self._answers[lane]).exception()
        with self._turn:
            task = self._dispatcher.running[lane]
            if task.future.cancelled():
                pass
            elif isinstance(error, WorkerCrashError) and task.had_company:
                # It may have been the others that used up the memory.
                self._dispatcher.add(replace(task, alone=True, had_company=False))
            elif error:
                task.future.set_exception(error)
            else:
                task.future.set_result(answer.result())
            self._start_next(lane)
