import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import numpy as np
import psutil
import pytest

from models.images import CachedImages
from models.technique import Demand
from services.executors import local, machine
from services.executors.dispatch import Dispatcher, Task
from services.executors.executor import Work
from services.executors.local import LocalExecutor
from services.executors.machine import Machine
from services.workers import WorkerCrashError
from tests.conftest import ROOT
from tests.executors import calls

PLAIN, FROZEN, TRAINING = Demand


@pytest.fixture
def executor(monkeypatch):
    """On a made-up machine with four cores and no GPU."""
    monkeypatch.setattr(local, "count_gpus", int)
    with closing(LocalExecutor(Machine(cores=4, free_gigabytes=64, processes=2))) as opened:
        yield opened


def submit(executor, call, demand):
    return executor.submit([Work(call, demand)])[0]


def test_a_process_keeps_to_its_technique_and_folds_wait_for_the_first_one_s_features():
    dispatcher = Dispatcher(Machine(cores=3, free_gigabytes=64, processes=3))
    dispatcher.gpu_lanes = []
    for _ in range(2):
        for kin, demand in ("a", FROZEN), ("svm", PLAIN), ("b", FROZEN):
            dispatcher.add(Task(Work(int, demand, kin)))

    def after(*finished):
        return {lane: dispatcher.running[lane].work.kin for lane in dispatcher.assign(*finished)}

    assert after() == {0: "svm", 1: "a", 2: "b"}
    assert after(0) == {0: "svm"}
    assert after(0) == {}
    assert after(1, 2) == {1: "a", 2: "b"}
    assert dispatcher.lane_for_timing(Work(int, FROZEN, "b")) == 2


@pytest.mark.parametrize(
    ("cores", "gigabytes", "demands", "has_gpu", "holds", "share"),
    [
        (2, 16, [PLAIN, FROZEN], False, True, 1),
        (2, 16, [PLAIN, TRAINING], False, False, 1),
        (2, 16, [PLAIN, TRAINING], True, True, 1),
        (16, 64, [TRAINING, TRAINING], False, True, 16),
        (16, 64, [TRAINING, FROZEN, FROZEN], False, True, 4),
        (16, 3, [FROZEN, FROZEN], False, False, 8),
    ],
)
def test_a_machine_holds_what_its_cores_and_memory_allow(
    cores, gigabytes, demands, has_gpu, holds, share
):
    machine = Machine(cores, gigabytes, 8)
    assert (machine.holds(demands, has_gpu), machine.share(demands, has_gpu)) == (holds, share)


@pytest.mark.parametrize(
    ("files", "gigabytes"),
    [
        ({"memory.max": "4000000000", "memory.stat": "anon 1000000000\nfile 3000000000"}, 3),
        ({"memory.max": "max\n", "memory.stat": "anon 1"}, 64),
        (
            {
                "memory/memory.limit_in_bytes": "2000000000\n",
                "memory/memory.stat": "rss 1\ntotal_rss 500000000\n",
            },
            1.5,
        ),
        ({}, 64),
    ],
)
def test_a_container_s_limit_caps_the_free_memory(tmp_path, monkeypatch, files, gigabytes):
    (tmp_path / "memory").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    host = psutil.virtual_memory()._replace(available=64e9)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: host)
    monkeypatch.setattr(machine, "_CGROUP", tmp_path)
    assert Machine.here().free_gigabytes == gigabytes


def test_a_worker_whose_parent_is_killed_while_it_starts_does_not_work_on():
    script = (
        "import os, pickle, time; from services.workers import Worker;"
        "pickle.load = lambda _: os._exit(0); Worker().call(time.sleep, 30)"
    )
    # This returns once the worker, too, has let go of the pipe.
    ended = subprocess.run(
        [sys.executable, "-c", script], cwd=ROOT, capture_output=True, timeout=15
    )
    assert ended.returncode == 0


def test_calls_run_side_by_side_at_low_priority_and_share_out_the_cores(executor, tmp_path):
    meeting = [submit(executor, partial(calls.meet, tmp_path, 2), d) for d in (PLAIN, FROZEN)]
    first, second = (future.result(30) for future in meeting)
    assert first["pid"] != second["pid"]
    assert first["threads"] == second["threads"] == 2
    assert psutil.Process(first["pid"]).nice() > psutil.Process().nice()

    busy = submit(executor, partial(calls.span, 0.2), PLAIN)
    timed = executor.alone(Work(partial(calls.span, 0.2), FROZEN))
    trained = submit(executor, partial(calls.span, 0.2), TRAINING)
    spans = sorted((f.result(30) for f in (busy, timed, trained)), key=lambda span: span["start"])
    assert spans[0]["end"] <= spans[1]["start"] and spans[1]["end"] <= spans[2]["start"]
    assert timed.result()["threads"] == trained.result()["threads"] == 4


def test_a_call_that_dies_beside_others_is_tried_once_more_alone(executor, tmp_path):
    other = submit(executor, partial(calls.span, 1), PLAIN)
    doomed = submit(executor, partial(calls.die, tmp_path), PLAIN)
    assert isinstance(doomed.exception(30), WorkerCrashError)
    assert len(list(tmp_path.glob("*.died"))) == 2
    assert other.result()["end"]


def test_cancelling_ends_a_call_that_is_under_way_and_drops_one_that_waits(executor, tmp_path):
    running, waiting = (executor.step(partial(calls.meet, tmp_path, 9)) for _ in range(2))
    while not (arrived := list(tmp_path.glob("*.here"))):
        time.sleep(0.02)
    executor.cancel(waiting)
    executor.cancel(running)
    assert not psutil.pid_exists(int(arrived[0].stem))
    assert executor.step(int).result(30) == 0
    assert list(tmp_path.glob("*.here")) == arrived


def test_with_a_gpu_networks_keep_to_its_process_and_other_jobs_go_beside(executor, monkeypatch):
    """The GPU is pretended."""
    monkeypatch.setattr(local, "count_gpus", partial(int, 1))
    monkeypatch.setattr(local, "on_gpu", calls.on_gpu)
    networks = [submit(executor, os.getpid, demand) for demand in (FROZEN, TRAINING) * 2]
    ((gpu, pid),) = {future.result(30) for future in networks}
    assert gpu == 0
    assert submit(executor, os.getpid, PLAIN).result(30) != pid


def cached(folder, count):
    images = CachedImages([folder / str(row) for row in range(count)], "plain")
    for row in range(count):
        images.put(row, np.array([row]))
    return images


def test_jobs_that_want_the_same_features_make_each_once_between_them(tmp_path):
    images, made = cached(tmp_path, 100), []

    def doubled(some):
        made.extend(some[:, 0])
        time.sleep(0.05)
        return some * 2

    orders = [np.random.default_rng(seed).permutation(100) for seed in range(3)]
    with ThreadPoolExecutor(3) as jobs:
        results = jobs.map(lambda rows: images.take(rows).derive("x2", doubled, "")[:], orders)
    assert all((got[:, 0] == 2 * rows).all() for got, rows in zip(results, orders, strict=True))
    assert sorted(made) == list(range(100))
    assert not list(tmp_path.rglob("*.lock"))


def test_features_that_a_killed_job_had_claimed_are_made_by_another(executor, tmp_path):
    images = cached(tmp_path / "cache", 3)
    executor.step(partial(images.derive, "x2", partial(calls.meet, tmp_path, 9), ""))
    while not (arrived := list(tmp_path.glob("*.here"))):
        time.sleep(0.02)
    with ThreadPoolExecutor(1) as job:
        waiting = job.submit(images.derive, "x2", lambda some: some * 2, "")
        time.sleep(0.2)
        assert not waiting.done()
        os.kill(int(arrived[0].stem), signal.SIGKILL)
    assert waiting.result()[:].tolist() == [[0], [2], [4]]
