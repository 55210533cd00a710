"""The trial: start, wait for an activity, kill, look, and start again."""

import asyncio
import os
import random
import shutil
import time
from collections import Counter
from contextlib import suppress
from typing import Any
from unittest.mock import patch

import numpy as np
import psutil
from numpy.typing import NDArray

from benchmarks.clients.tab import SERVER_GONE, PageError
from benchmarks.kills.activities import Activity, Answering, Training, Uploading
from benchmarks.kills.checks import Inspector, leftovers
from benchmarks.serving import serving, sign_up
from core.home import home
from services import accounts
from services.benchmarks import find_benchmark
from services.cohorts.library import AUDITOR

TECHNIQUES = ("dwt-hu-svm", "mobilenetv3+finetune")
_ALL, _SERVER, _WORKER = "server and workers", "server alone", "one worker"
_VICTIMS = {_ALL: 5, _SERVER: 2, _WORKER: 3}
# The kill falls in one of an activity's next few steps, at most this many seconds into it.
_AIMS = {"uploads": (3, 0.2), "answers": (8, 0.02), "training": (3, 1.5)}
_ROTA = ("training", "uploads", "answers", "uploads", "answers", "uploads")
_WORKER_DIED = ("worker stopped unexpectedly", "worker process died")
_PATIENCE_S = 300
_SAME_SCORE = 1e-4


def _has_ended(process: psutil.Process) -> bool:
    try:
        return bool(process.status() == psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return True


def _scores(run_id: str) -> NDArray[np.float64]:
    predictions = find_benchmark(run_id).predictions
    assert predictions and predictions.scores is not None
    return predictions.scores


class _Trial:
    def __init__(self, kills: int, seed: int, techniques: tuple[str, ...]) -> None:
        admin = accounts.signed_in(sign_up(0)[0])
        assert admin
        self.uploads, self.answers = Uploading(admin, seed), Answering(admin, seed)
        self.training, self.choices = Training(admin, techniques), random.Random(seed)
        AUDITOR.stop()
        self.activities: dict[str, Activity] = {name: getattr(self, name) for name in _AIMS}
        self.aims = [_ROTA[number % len(_ROTA)] for number in range(kills)]
        self.choices.shuffle(self.aims)
        self.victims, self.during = Counter[str](), Counter[str]()
        self.inspector, self.faults = Inspector(), list[str]()

    async def _keep_up(self, activity: Activity, url: str) -> None:
        while True:
            try:
                await activity.go_on(url)
            except PageError as error:
                self.note_failure(str(error))
            except SERVER_GONE as error:
                self.faults.append(f"The server went before it was killed: {error!r}")
            await asyncio.sleep(1)

    def note_failure(self, message: str) -> None:
        if not any(words in message for words in (*_WORKER_DIED, "No technique could be trained")):
            self.faults.append(message)

    async def _await_moment(self, aim: str) -> None:
        activity, (steps, seconds) = self.activities[aim], _AIMS[aim]
        for each in self.activities.values():
            each.aimed_at = each is activity
        step = activity.begun + self.choices.randint(1, steps)
        async with asyncio.timeout(_PATIENCE_S):
            while not (activity.under_way and activity.begun >= step):
                await asyncio.sleep(0.002)
        await asyncio.sleep(self.choices.uniform(0, seconds))

    async def live(self, url: str, server: psutil.Process) -> list[psutil.Process]:
        """One life of the server. Returns its last workers."""
        victim = _WORKER
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(self._keep_up(a, url)) for a in self.activities.values()]
            while self.aims and victim == _WORKER:
                await self._await_moment(self.aims.pop())
                (victim,) = self.choices.choices([*_VICTIMS], [*_VICTIMS.values()])
                workers = [each for each in server.children(recursive=True) if not _has_ended(each)]
                chosen = {
                    _ALL: [server, *workers],
                    _SERVER: [server],
                    _WORKER: self.choices.sample(workers, min(len(workers), 1)),
                }
                for process in chosen[victim]:
                    with suppress(psutil.NoSuchProcess):
                        process.kill()
                self.victims[victim] += 1
                self.during.update(name for name, a in self.activities.items() if a.under_way)
            for task in tasks:
                task.cancel()
        return workers

    def look(self, workers: list[psutil.Process]) -> None:
        deadline = time.monotonic() + _PATIENCE_S
        while not all(map(_has_ended, workers)):
            assert time.monotonic() < deadline, "A worker outlived its server."
            time.sleep(0.02)
        self.faults += self.inspector.half_written()

    def finish_run(self) -> None:
        deadline = time.monotonic() + _PATIENCE_S
        while not self.training.tend():
            assert time.monotonic() < deadline, f"The run is stuck: {self.training.failures}"
            time.sleep(0.2)

    def compare_runs(self) -> float:
        """With one that nothing interrupts, and that takes nothing from their cache."""
        with serving():
            self.finish_run()
            shutil.rmtree(home() / "cache")
            self.training.submit()
            self.finish_run()
        *killed, unbroken = map(_scores, self.training.runs)
        gap = float(np.abs(np.subtract(killed, unbroken)).max())
        if not gap <= _SAME_SCORE:
            self.faults.append(f"A killed run's scores differ from an unbroken one's by {gap}.")
        return gap


def trial(kills: int, seed: int, techniques: tuple[str, ...] = TECHNIQUES) -> dict[str, Any]:
    """In the current home, which must be empty."""
    started, it = time.monotonic(), _Trial(kills, seed, techniques)
    # One thread, so that a training sums in the same order each time.
    with patch.dict(os.environ, OMP_NUM_THREADS="1"):
        while it.aims:
            with serving() as (url, server):
                workers = asyncio.run(it.live(url, psutil.Process(server.pid)))
            it.look(workers)
        gap = it.compare_runs()
    for message in it.training.failures:
        it.note_failure(message)
    experts, radiologist = it.answers.experts, it.uploads.radiologist
    lost = {"answers": sum(each.lost() for each in experts), "uploads": int(radiologist.lost())}
    it.faults += [f"Acknowledged {what} were lost." for what, number in lost.items() if number]
    return {
        "kills": it.victims.total(),
        "victims": dict(it.victims),
        "kills_during": dict(it.during),
        "acknowledged": {
            "answers": sum(len(each.answers) for each in experts),
            "uploads": len(radiologist.studies),
        },
        "lost": lost,
        "files_read": len(it.inspector.read),
        "runs_finished": len(it.training.runs) - 1,
        "largest_score_gap": gap,
        "faults": it.faults + leftovers(),
        "seconds": round(time.monotonic() - started),
    }
