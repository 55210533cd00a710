"""The steps before and after a run's jobs, which one process of the conductor's machine takes.

Each can be taken again after a crash.
"""

import hashlib
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

from core.errors import ChestrankError
from core.store.run_tables import JobRow
from models.catalogue import technique_named
from models.job import CASES_TIMED
from models.progress import listening
from models.technique import Demand
from services.benchmarks import Run
from services.cohorts.cache import prepare
from services.cohorts.examine import Examined, examine
from services.runs.gather import gather
from services.runs.orders import checkpoints_folder, write_cases
from services.runs.recorder import Recorder, report_file, reports_folder
from services.runs.records import State, fail_technique, find_run, run_folder, run_row


@contextmanager
def _reporting(run_id: str) -> Iterator[None]:
    with listening(Recorder(report_file(run_id))):
        yield
    report_file(run_id).unlink(missing_ok=True)


@lru_cache(maxsize=1)
def _examined(run_id: str) -> tuple[Examined, str]:
    """The cohort as it is now, and a fingerprint of all that jobs depend on."""
    with _reporting(run_id):
        found = examine(find_run(run_id).plan.selection)
    return found, hashlib.sha256(repr((found.cohort_hash, found.splits)).encode()).hexdigest()


def _unchanged(run_id: str) -> Examined:
    found, fingerprint = _examined(run_id)
    if fingerprint != find_run(run_id).fingerprint:
        raise ChestrankError("The cohort changed during the run. Resume it to start afresh.")
    return found


def audit_cohort(run_id: str) -> tuple[str, ...]:
    """Returns the techniques that need jobs: none, if the run has its jobs already."""
    (found, fingerprint), run = _examined(run_id), find_run(run_id)
    return () if fingerprint == run.fingerprint else run.plan.techniques_for(found.reads)


def plan_jobs(run_id: str, techniques: Sequence[str]) -> None:
    """Work that was done stands, unless the cohort has changed since."""
    found, fingerprint = _examined(run_id)
    if fingerprint != find_run(run_id).fingerprint:
        shutil.rmtree(run_folder(run_id), ignore_errors=True)
        with run_row(run_id) as row:
            row.fingerprint = fingerprint
            row.jobs = [
                JobRow(technique=technique, fold=fold, state=State.WAITING)
                for technique in dict.fromkeys(techniques)
                for fold in range(len(found.splits))
            ]
    write_cases(run_id, fingerprint, found)


def prepare_images(run_id: str) -> tuple[dict[str, Demand], Sequence[Path]]:
    """Fails the techniques that cannot take them. An error is a fault of the cohort's.

    Returns what each other technique demands, and the cached cases to time it on.
    """
    found, demands, forms = _unchanged(run_id), {}, set()
    jobs = (job for job in find_run(run_id).jobs if job.state is not State.FAILED)
    for name in dict.fromkeys(job.technique for job in jobs):
        try:
            technique = technique_named(name)
            if found.reads not in technique.inputs:
                takes = " and ".join(f"{each}s" for each in technique.inputs)
                raise ChestrankError(f"It reads {takes}, and this cohort holds {found.reads}s.")
        except ChestrankError as error:
            fail_technique(run_id, name, str(error))
        else:
            demands[name] = technique.demand
            forms.add(technique.form)
    with _reporting(run_id):
        for form in forms:
            prepare(found, form)
    return demands, found.folders[:CASES_TIMED]


def finish(run_id: str, seconds_per_scan: Mapping[str, float]) -> list[Run]:
    leaderboards = gather(find_run(run_id), _unchanged(run_id), seconds_per_scan)
    for folder in checkpoints_folder(run_id), reports_folder(run_id):
        shutil.rmtree(folder, ignore_errors=True)
    return leaderboards
