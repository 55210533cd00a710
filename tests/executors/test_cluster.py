import os
import threading
import time
from contextlib import closing
from functools import partial

import dask
import distributed
import psutil
import pytest

from core.store.files import new_id
from models.technique import Demand
from services.executors import cluster as client
from services.executors.cluster import ClusterExecutor
from services.executors.executor import ClusterError, Work
from services.runs import records
from services.runs.conduct import Conductor
from services.runs.orders import Order
from services.runs.plan import Plan
from services.runs.recorder import report_file
from services.runs.records import State
from services.workers import WorkerCrashError
from tests.cohorts.synthetic import clean_rows, selection, traces, write
from tests.executors import calls
from tests.programs import free_port

PATIENCE = "distributed.comm.timeouts.connect"


def submitted(cohort, *techniques, folds=1):
    records.add_run(run_id := new_id(), Plan("ward", selection(cohort, folds=folds), techniques))
    return run_id


def connected(cluster, home):
    return closing(ClusterExecutor(cluster.address, home, lambda: None))


def until(condition, executor):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        executor.tend()
        time.sleep(0.05)
    return found


def result(executor, call, demand=Demand.PLAIN):
    (future,) = executor.submit([Work(call, demand)])
    until(future.done, executor)
    return future.result()


def test_two_workers_of_which_one_is_killed_give_the_results_of_a_local_run(
    cluster, home, tmp_path, monkeypatch
):
    cohort, techniques = write(tmp_path / "ward", clean_rows()), ("mobilenetv3", "dwt-hu-svm")
    monkeypatch.setenv("CHESTRANK_SCHEDULER", cluster.scheduler())
    (mount := tmp_path / "mount").mkdir()  # the same files at another path, and no database
    for name in "runs", "cache":
        (home / name).mkdir()
        (mount / name).symlink_to(home / name)
    victim, survivor = cluster.workers(home, mount)
    killed = []

    def kill_in_a_job(run):
        if run.under_way and not killed:
            (job,) = psutil.Process(victim.pid).children()
            if any(file.path.endswith("/lock") for file in job.open_files()):
                victim.kill()
                killed.append(job)

    (spread,) = Conductor(
        run_id := submitted(cohort, *techniques, folds=2), kill_in_a_job
    ).conduct()
    assert killed and victim.wait() == -9
    assert survivor.poll() is None and cluster.head.poll() is None
    assert not traces(home)

    run = records.find_run(run_id)
    job = run.jobs[1]
    written = job.outcome_file.stat().st_mtime_ns
    again = (order := Order(job, run.plan, run.fingerprint))()
    (cases,) = records.run_folder(run_id).glob("cases-*")
    assert str(home) not in repr(order) + cases.read_text()
    assert sorted(each.name for each in mount.iterdir()) == ["cache", "runs"]
    assert job.outcome_file.stat().st_mtime_ns == written
    assert len(again.curves[0]) == len(job.curves[0]) > 0
    assert not report_file(run_id, job.id).exists()

    # Another home, so that no feature is shared, and other threads and another order of jobs.
    monkeypatch.delenv("CHESTRANK_SCHEDULER")
    monkeypatch.setenv("CHESTRANK_HOME", str(tmp_path / "other"))
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    (local,) = Conductor(submitted(cohort, *techniques, folds=2)).conduct()
    assert spread.predictions.techniques == local.predictions.techniques == techniques
    assert spread.settings == local.settings
    assert (spread.predictions.calls == local.predictions.calls).all()
    assert spread.predictions.scores == pytest.approx(local.predictions.scores, abs=2e-5)


def test_a_cluster_routes_by_gpu_survives_crashes_and_stops_cancelled_jobs(cluster, home, tmp_path):
    """The GPU is pretended."""
    cluster.scheduler()
    (with_gpu,), (without,) = cluster.workers(home, gpus=1), cluster.workers(home, gpus=0)
    listening = [
        [each.laddr.ip for each in psutil.Process(p.pid).net_connections() if not each.raddr]
        for p in cluster.processes
    ]
    assert listening == [["127.0.0.1"]] * 3  # and so no dashboard

    with connected(cluster, home) as executor:
        for _ in range(3):
            assert result(executor, os.getppid, Demand.FROZEN) == (0, with_gpu.pid)

        (stuck,) = executor.submit([Work(partial(calls.meet, tmp_path, 9), Demand.FROZEN)])
        (arrived,) = until(lambda: list(tmp_path.glob("*.here")), executor)
        executor.cancel(stuck)
        until(lambda: not psutil.pid_exists(int(arrived.stem)), executor)

        with_gpu.kill()
        with dask.config.set({PATIENCE: "2s"}):
            assert result(executor, os.getppid, Demand.TRAINING) == without.pid
        queued = executor.submit([Work(partial(calls.span, 0.05))] * 8)
        until(lambda: all(future.done() for future in queued), executor)
        assert queued == sorted(queued, key=lambda future: future.result()["start"])
        with pytest.raises(WorkerCrashError):
            result(executor, partial(calls.die, tmp_path))
        assert without.poll() is None

        cluster.head.kill()
        with dask.config.set({PATIENCE: "1s"}), pytest.raises(ClusterError, match="was lost"):
            result(executor, int)
    assert without.wait(30) == 1
    assert "has gone" in without.stderr.read()


def test_a_cluster_that_cannot_work_says_why(cluster, home, tmp_path, monkeypatch):
    run_id = submitted(write(tmp_path / "ward", clean_rows()), "dwt-hu-svm")
    for address, cause in (
        (f"tcp://127.0.0.1:{free_port()}", "No scheduler answers"),
        (cluster.scheduler(), "has had no worker"),
    ):
        monkeypatch.setenv("CHESTRANK_SCHEDULER", address)
        with dask.config.set({PATIENCE: "1s"}), pytest.raises(ClusterError):
            Conductor(run_id).conduct()
        run = records.find_run(run_id)
        assert run.state is State.FAILED and cause in run.message
        records.reopen_run(run_id)

    (elsewhere := tmp_path / "elsewhere").mkdir()
    cluster.workers(elsewhere, gpus=0)
    with pytest.raises(ClusterError, match=f"does not see this home folder at {elsewhere}"):
        Conductor(run_id).conduct()
    assert [job.state for job in records.find_run(run_id).jobs] == [State.WAITING]

    monkeypatch.setattr(client, "version", lambda _: "9.9")
    with connected(cluster, home) as executor, pytest.raises(ClusterError, match=r"not 9\.9"):
        result(executor, int)


def test_dask_s_tls_settings_are_honoured(cluster, home, tmp_path, monkeypatch):
    made = distributed.Security.temporary()
    (pem := tmp_path / "node.pem").write_text(made.tls_client_key + made.tls_client_cert)
    settings = {"require-encryption": True, "tls.ca-file": str(pem)}
    settings |= {f"tls.{role}.cert": str(pem) for role in ("scheduler", "worker", "client")}
    for key, value in settings.items():
        name = key.replace(".", "__").replace("-", "_").upper()
        monkeypatch.setenv(f"DASK_DISTRIBUTED__COMM__{name}", str(value))
    assert cluster.scheduler().startswith("tls://")
    (worker,) = cluster.workers(home, gpus=0)
    before = set(threading.enumerate())
    with pytest.raises(ClusterError, match="TLS"):
        connected(cluster, home)
    assert "IO loop" not in [thread.name for thread in set(threading.enumerate()) - before]
    own = {f"distributed.comm.{key}": value for key, value in settings.items()}
    with dask.config.set(own), connected(cluster, home) as executor:
        assert result(executor, os.getppid) == worker.pid


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("worker",), "scheduler's address"),
        (("worker", "inproc://x"), "must read like"),
        (("scheduler", "--host", "0.0.0.0"), "private network"),
    ],
)
def test_a_mistaken_start_is_refused(cluster, arguments, cause):
    process = cluster.start(*arguments)
    assert process.wait(60) == 1
    assert cause in process.stderr.read()
