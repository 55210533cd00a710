"""Does calls side by side in this machine's processes, which give way to people at the screen."""

import threading
from collections import defaultdict, deque
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, TypeVar

from models.cores import with_share
from models.gpus import count_gpus, use_gpu
from models.technique import Demand
from services.executors.executor import Executor
from services.executors.machine import Machine
from services.workers import Worker, WorkerCrashError

T = TypeVar("T")


@dataclass(eq=False)
class _Task:
    call: Callable[[], Any]
    demand: Demand
    alone: bool = False  # has the machine to itself
    lane: int | None = None  # the only one that may take it
    had_company: bool = False
    future: Future[Any] = field(default_factory=Future)


@dataclass(eq=False)
class _Lane:
    """A process, started on first use. The first is kept from networks while there is other work,
    as loading torch takes seconds."""

    number: int
    worker: Worker = field(default_factory=lambda: Worker(background=True))
    task: _Task | None = None
    answer: Future[Any] = field(default_factory=Future)


def _read_share(file: Path) -> int:
    return file.read_bytes()[0]


def _on_gpu(number: int, call: Callable[[], T]) -> T:
    use_gpu(number)
    return call()


class LocalExecutor(Executor):
    def __init__(self, machine: Machine | None = None) -> None:
        self._machine = machine or Machine.here()
        self._lanes = [_Lane(number) for number in range(self._machine.processes)]
        self._for_networks = self._lanes[1:] + self._lanes[:1]
        self._waiting: defaultdict[object, deque[_Task]] = defaultdict(deque)  # by kind
        self._gpus: Future[int] | None = None
        self._turn = threading.RLock()
        # One byte, which tells the processes how many threads each may have just now.
        self._share = NamedTemporaryFile(prefix="chestrank-", buffering=0)  # noqa: SIM115

    def submit(self, call: Callable[[], T], demand: Demand) -> Future[T]:
        return self._queue(_Task(call, demand))

    def step(self, call: Callable[[], T]) -> Future[T]:
        """Always in the same process, so that a step can keep what the next one needs."""
        return self._queue(_Task(call, Demand.PLAIN, lane=0))

    def alone(self, call: Callable[[], T], demand: Demand) -> Future[T]:
        """With nothing beside it, and always on the same cores or GPU, as a timing must be."""
        lane = self._for_networks[0].number if demand else 0
        return self._queue(_Task(call, demand, alone=True, lane=lane))

    def look_for_gpus(self) -> Future[int]:
        """Early is best, as torch is then loaded while other work goes on."""
        with self._turn:
            if self._gpus is None:
                task = _Task(count_gpus, Demand.PLAIN, lane=self._for_networks[0].number)
                self._gpus = self._queue(task)
            return self._gpus

    def has_gpu(self) -> bool:
        return self.look_for_gpus().result() > 0

    def tend(self) -> None:
        if self._gpus and self._gpus.done():
            self._gpus.result()

    def cancel(self, future: Future[Any]) -> None:
        with self._turn:
            future.cancel()
            for lane in self._lanes:
                # Its process may be yet to start.
                while lane.task and lane.task.future is future and not lane.answer.done():
                    lane.worker.stop()
                    wait([lane.answer], 0.05)

    def close(self) -> None:
        with self._turn:
            self._waiting.clear()
            for lane in self._lanes:
                if lane.task:
                    self.cancel(lane.task.future)
                lane.worker.stop()
            self._share.close()

    def _queue(self, task: _Task) -> Future[Any]:
        with self._turn:
            if task.demand:
                self.look_for_gpus()
            self._waiting[task.demand, task.alone, task.lane].append(task)
            self._dispatch()
        return task.future

    @property
    def _running(self) -> list[_Task]:
        return [lane.task for lane in self._lanes if lane.task]

    @property
    def _gpu_lanes(self) -> list[_Lane] | None:
        """None until it is known."""
        if self._gpus and self._gpus.done() and not self._gpus.exception():
            return self._for_networks[: self._gpus.result()]
        return None

    def _may_take(self, lane: _Lane, task: _Task) -> bool:
        gpus, running = self._gpu_lanes, self._running
        if task.lane not in (None, lane.number) or any(each.alone for each in running):
            return False
        if task.demand and (gpus is None or (gpus and lane not in gpus)):
            return False
        demands = [each.demand for each in (*running, task)]
        return not running or (not task.alone and self._machine.holds(demands, bool(gpus)))

    def _next_for(self, lane: _Lane) -> _Task | None:
        for line in self._waiting.values():
            while line and line[0].future.cancelled():
                line.popleft()
        lines = [line for line in self._waiting.values() if line and self._may_take(lane, line[0])]
        lines.sort(key=lambda line: bool(line[0].demand) != bool(lane.number))
        return lines[0].popleft() if lines else None

    def _dispatch(self) -> None:
        started = []
        for lane in self._lanes:
            if lane.task is None and (task := self._next_for(lane)):
                lane.task = task
                started.append((lane, task))
        running = self._running
        for task in running:
            task.had_company |= len(running) > 1
        share = self._machine.share([task.demand for task in running], bool(self._gpu_lanes))
        self._share.seek(0)
        self._share.write(bytes([min(share, 255)]))
        for lane, task in started:
            lane.answer = lane.worker.start(self._placed(lane, task))
            threading.Thread(target=self._settle, args=[lane, task], daemon=True).start()

    def _placed(self, lane: _Lane, task: _Task) -> Callable[[], Any]:
        call, share = task.call, partial(_read_share, Path(self._share.name))
        if task.demand and (gpus := self._gpu_lanes):
            call = partial(_on_gpu, gpus.index(lane), call)
        elif task.demand is Demand.TRAINING and task.lane is None:
            share = partial(int, self._machine.training_threads)
        return partial(with_share, share, call)

    def _settle(self, lane: _Lane, task: _Task) -> None:
        error = lane.answer.exception()
        with self._turn:
            lane.task = None
            if task.future.cancelled():
                pass
            elif isinstance(error, WorkerCrashError) and task.had_company:
                # It may have been the others that used up the memory.
                self._queue(replace(task, alone=True, had_company=False))
            elif error:
                task.future.set_exception(error)
            else:
                task.future.set_result(lane.answer.result())
            if not self._share.closed:
                self._dispatch()
