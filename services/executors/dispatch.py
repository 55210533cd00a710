"""Which of a machine's processes takes which work next. It starts nothing itself."""

from collections import defaultdict, deque
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

from models.technique import Demand
from services.executors.executor import Work
from services.executors.machine import Machine


@dataclass(eq=False)
class Task:
    work: Work[Any]
    alone: bool = False  # has the machine to itself
    lane: int | None = None  # the only one that may take it
    had_company: bool = False
    future: Future[Any] = field(default_factory=Future)


class Dispatcher:
    """A lane is a process. Loading libraries and networks takes it seconds, so it keeps to a kin
    while it can. The first lane leaves networks to the others, which use its cores if it idles."""

    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self.for_networks: list[int] = [*range(1, machine.processes)] or [0]
        self.gpu_lanes: list[int] | None = None  # networks wait until this is known
        self.running: dict[int, Task] = {}  # by lane
        self._firsts: dict[str, tuple[int, Task]] = {}  # by kin, with its lane
        self._lines: defaultdict[object, deque[Task]] = defaultdict(deque)

    def add(self, task: Task) -> None:
        self._lines[task.work.kin, task.work.demand, task.alone, task.lane].append(task)

    def lane_for_timing(self, work: Work[Any]) -> int:
        """Cores are all alike, but GPUs may not be."""
        if work.demand and self.gpu_lanes != []:
            return self.for_networks[0]
        usual = self.for_networks[0] if work.demand else 0
        return self._firsts[work.kin][0] if work.kin in self._firsts else usual

    def assign(self, *freed: int) -> list[int]:
        """Gives tasks to free lanes, and returns those lanes. Those just `freed` choose first."""
        for lane in freed:
            del self.running[lane]
        given = []
        for lane in *freed, *range(self._machine.processes):
            if lane not in self.running and (task := self._next_for(lane)):
                self.running[lane] = task
                if task.work.kin:
                    self._firsts.setdefault(task.work.kin, (lane, task))
                given.append(lane)
        for task in self.running.values():
            task.had_company |= len(self.running) > 1
        return given

    @property
    def share(self) -> int:
        return self._machine.share(self._demands, bool(self.gpu_lanes))

    @property
    def _demands(self) -> list[Demand]:
        return [task.work.demand for task in self.running.values()]

    def _next_for(self, lane: int) -> Task | None:
        for line in self._lines.values():
            while line and line[0].future.cancelled():
                line.popleft()

        def strangeness(line: deque[Task]) -> tuple[bool, ...]:
            work = line[0].work
            owner = self._firsts[work.kin][0] if work.kin in self._firsts else None
            return owner != lane, bool(work.demand) != bool(lane), owner is not None

        lines = [line for line in self._lines.values() if line and self._may_take(lane, line[0])]
        return min(lines, key=strangeness).popleft() if lines else None

    def _may_take(self, lane: int, task: Task) -> bool:
        work, gpus, running = task.work, self.gpu_lanes, self.running.values()
        if task.lane not in (None, lane) or any(each.alone for each in running):
            return False
        if work.demand and (gpus is None or lane not in (gpus or self.for_networks)):
            return False
        if work.demand is Demand.FROZEN and self._firsts.get(work.kin, (0, None))[1] in running:
            return False  # the first is computing the features, and can use the free cores itself
        fits = self._machine.holds([*self._demands, work.demand], bool(gpus))
        return not running or (fits and not task.alone)
