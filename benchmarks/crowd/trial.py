"""Puts the crowd on a real server, and checks what it leaves behind."""

import asyncio
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.clients.people import Expert, Radiologist
from benchmarks.crowd.memory import levels_off, watch_memory
from benchmarks.crowd.training import await_training, start_training
from benchmarks.crowd.visits import Crowd
from benchmarks.serving import serving, sign_up
from services.runs import records
from services.studies import list_studies

_SECONDS_TO_JUDGE_MEMORY = 120


async def _faults_of_visits(crowd: Crowd, people: list[Expert | Radiologist]) -> list[str]:
    ends = await asyncio.gather(*map(crowd.visit, people), return_exceptions=True)
    return [repr(error) for error in ends if error]


def _summary(waits_s: list[float]) -> dict[str, int]:
    median, p95, most = (round(1000 * each) for each in np.percentile(waits_s, [50, 95, 100]))
    return {"count": len(waits_s), "median_ms": median, "p95_ms": p95, "most_ms": most}


def _faults_of_store(people: list[Expert | Radiologist]) -> list[str]:
    faults = [f"{each.account.name} lost {lost}." for each in people if (lost := each.lost())]
    return faults + [
        f"{each.account.name} has a study that they did not upload."
        for each in people
        if isinstance(each, Radiologist)
        and {study.id for study in list_studies(each.account)} - each.studies.keys()
    ]


def trial(users: int, seconds: float, seed: int = 0, pace: float = 1) -> dict[str, Any]:
    """Two in five users are radiologists. It passes if it lists no fault."""
    radiologists = max(2, users * 2 // 5)
    experts = users - radiologists
    with TemporaryDirectory() as folder, (log := Path(folder, "log")).open("wb") as stream:
        # More images for a longer trial, so that even a GPU does not finish early.
        run_id = start_training(Path(folder, "cohort"), images_a_class=15 + int(seconds))
        with serving(stream) as (url, server):
            people: list[Expert | Radiologist] = [
                (Expert if number < experts else Radiologist)(token, seed * users + number)
                for number, token in enumerate(sign_up(experts, radiologists)[1:])
            ]
            await_training(run_id)
            crowd = Crowd(url, time.monotonic() + seconds, pace)

            async def together() -> tuple[list[str], dict[str, list[int]]]:
                watching = asyncio.to_thread(watch_memory, server.pid, seconds)
                return await asyncio.gather(_faults_of_visits(crowd, people), watching)

            faults, memory_mb = asyncio.run(together())
            run = records.find_run(run_id)
        if "Traceback" in (logged := log.read_text()):
            faults.append(f"The server logged: {logged[logged.index('Traceback') :][:4000]}")
    faults += _faults_of_store(people)
    if run.state is not records.State.RUNNING or run.failures:
        faults.append(f"The run stopped training: {run.state} {run.message} {run.failures}")
    if judged := seconds >= _SECONDS_TO_JUDGE_MEMORY:
        faults += [
            f"Memory keeps growing: {k}" for k, mb in memory_mb.items() if not levels_off(mb)
        ]
    return {
        "experts": experts,
        "radiologists": radiologists,
        "seconds": seconds,
        "waits": {what: _summary(waits_s) for what, waits_s in crowd.waits_s.items()},
        "refusals_of_anothers_scan": crowd.refusals,
        "epochs_trained": sum(len(curve) for job in run.jobs for curve in job.curves),
        "memory_mb_by_fifth": memory_mb,
        "memory_judged": judged,
        "faults": faults,
    }
