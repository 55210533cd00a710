"""What the store knows of runs. Any process may read it, which is how progress is shown."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import cast

from sqlalchemy import Update, delete, select, update
from sqlalchemy.orm import Session, object_session

from core.home import home
from core.store.database import transaction
from core.store.run_tables import JobRow, RunRow
from core.store.scratch import pending
from models.classifier import Table
from models.progress import Epoch
from services.roles import NotAllowedError
from services.runs.plan import Plan
from services.trail import Action, Actor, Nobody, note


class State(StrEnum):
    WAITING = "waiting"
    RUNNING = "running"
    FINISHED = "finished"
    FAILED = "failed"
    CANCELLED = "cancelled"


ACTIVE = (State.WAITING, State.RUNNING)
WHOLE_RUN = 0  # in place of a job's id, for the steps before and after the jobs


@dataclass(frozen=True)
class JobRecord:
    id: int
    run_id: str
    technique: str
    fold: int
    state: State
    message: str
    seconds: float
    curves: list[list[Epoch]]  # one for each network that it trained

    @property
    def folder(self) -> Path:
        return run_folder(self.run_id) / f"job-{self.id}"

    @property
    def outcome_file(self) -> Path:
        return self.folder / "outcome.npz"

    @property
    def model_folder(self) -> Path:
        return self.folder / "model"


@dataclass(frozen=True)
class Progress:
    """Of the stage under way."""

    stage: str = ""
    share: float = 0.0
    seconds_left: float | None = None


@dataclass(frozen=True)
class RunRecord:
    id: str
    plan: Plan
    state: State
    message: str
    fingerprint: str
    progress: dict[int, Progress]  # of what is under way, by job
    tables: dict[str, dict[str, Table]]  # by technique, then by title
    created_at: datetime
    jobs: tuple[JobRecord, ...]

    @cached_property
    def under_way(self) -> list[JobRecord]:
        return [job for job in self.jobs if job.id in self.progress and job.state in ACTIVE]

    @property
    def models(self) -> dict[str, JobRecord]:
        """The job that holds each technique's model."""
        first = (job for job in self.jobs if job.fold == 0 and job.state is State.FINISHED)
        return {job.technique: job for job in first}

    @cached_property
    def failures(self) -> dict[str, str]:
        return {job.technique: job.message for job in self.jobs if job.state is State.FAILED}

    @property
    def is_complete(self) -> bool:
        return self.state is State.FINISHED and not self.failures

    @property
    def share_done(self) -> float:
        return fmean([job.state not in ACTIVE for job in self.jobs] or [0])

    @property
    def seconds_left(self) -> float | None:
        """A job is taken to last as long as its technique's last fold, or else the average job."""
        pace = {job.technique: job.seconds for job in self.jobs if job.state is State.FINISHED}
        current = {job.id: self.progress[job.id].seconds_left for job in self.under_way}
        if not current or (not pace and set(current.values()) == {None}):
            return None
        left = []
        for job in self.under_way:
            left.append(max(current[job.id] or 0, pace.get(job.technique, 0) - job.seconds))
            pace.setdefault(job.technique, job.seconds + left[-1])
        usual = fmean(pace.values())
        later = (job for job in self.jobs if job.state in ACTIVE and job.id not in current)
        work = sum(left) + sum(pace.get(job.technique, usual) for job in later)
        return max(*left, work / len(left))

    @property
    def status(self) -> str:
        """What it is doing, in a line."""
        jobs, folds, left = self.under_way, self.plan.selection.folds, self.seconds_left
        parts = []
        if jobs:
            where = jobs[0].technique + f", fold {jobs[0].fold + 1} of {folds}" * (folds > 1)
            parts.append(where)
        if (now := self.progress.get(jobs[0].id if jobs else WHOLE_RUN)) and now.stage:
            parts.append(f"{now.stage} {now.share:.0%}" if now.share else now.stage)
        if len(jobs) > 1:
            parts.append(f"{len(jobs)} jobs at once")
        if left is not None:
            parts.append(f"roughly {max(round(left / 60), 1)} min left")
        idle = "Finishing" if self.share_done == 1 else "Waiting for a job to start"
        return " · ".join(parts) or (idle if self.jobs else "Starting")


def run_folder(run_id: str) -> Path:
    return home() / "runs" / run_id


def _record(row: RunRow) -> RunRecord:
    jobs = tuple(
        JobRecord(
            *(job.id, job.run_id, job.technique, job.fold),
            State(job.state),
            job.message,
            job.seconds,
            [[Epoch(*losses) for losses in curve] for curve in job.curves],
        )
        for job in row.jobs
    )
    plan = Plan.from_dict(row.plan)
    progress = {int(job_id): Progress(**own) for job_id, own in row.progress.items()}
    state, facts = State(row.state), (row.message, row.fingerprint)
    return RunRecord(row.id, plan, state, *facts, progress, row.tables, row.created_at, jobs)


@contextmanager
def run_row(run_id: str, *, write: bool = True) -> Iterator[RunRow]:
    with transaction(write=write) as database:
        if (row := database.get(RunRow, run_id)) is None:
            raise NotAllowedError("There is no such run. It may have been removed.")
        yield row


def find_run(run_id: str) -> RunRecord:
    with run_row(run_id, write=False) as row:
        return _record(row)


def run_titles(*states: State) -> dict[str, str]:
    """By id, the newest first."""
    query = select(RunRow.id, RunRow.plan, RunRow.created_at)
    query = query.where(RunRow.state.in_(states or tuple(State))).order_by(RunRow.created_at.desc())
    with transaction() as database:
        return {
            run_id: f"{plan['name']} · {created_at:%Y-%m-%d %H:%M:%S} UTC"
            for run_id, plan, created_at in database.execute(query)
        }


def resumable_with_work_of(name: str) -> RunRecord | None:
    """A run that could go on from what this technique did, alone or in an ensemble."""
    query = select(JobRow.run_id).where(JobRow.technique.contains(name)).distinct()
    with transaction() as database:
        named = database.scalars(query).all()
    for run in map(find_run, named):
        jobs = (job for job in run.jobs if name in re.split("[:,+]", job.technique))
        begun = (j.state is State.RUNNING or j.curves or j.outcome_file.exists() for j in jobs)
        if not run.is_complete and any(begun):
            return run
    return None


def add_run(run_id: str, plan: Plan, by: Actor = Nobody.COMMAND_LINE) -> None:
    with transaction() as database:
        database.add(RunRow(id=run_id, plan=plan.to_dict(), state=State.WAITING))
        note(database, by, Action.STARTED, f"run {run_id}")


def _move(run_id: str, old: tuple[State, ...], new: State, message: str = "") -> Update:
    change = update(RunRow).where(RunRow.id == run_id, RunRow.state.in_(old))
    return change.values(state=new, message=message, progress={})


def move_run(run_id: str, old: tuple[State, ...], new: State, message: str = "") -> None:
    """Only from an `old` state, so that a cancellation is never overwritten."""
    with transaction() as database:
        database.execute(_move(run_id, old, new, message))


def stop_run(run_id: str, by: Actor = Nobody.COMMAND_LINE) -> None:
    with transaction() as database:
        if database.scalar(_move(run_id, ACTIVE, State.CANCELLED).returning(RunRow.id)):
            note(database, by, Action.STOPPED, f"run {run_id}")


def fail_technique(run_id: str, technique: str, message: str) -> None:
    """All its folds, since it cannot be ranked on some of the cases."""
    change = update(JobRow).filter_by(run_id=run_id, technique=technique)
    with transaction() as database:
        database.execute(change.values(state=State.FAILED, message=message))


def reopen_run(run_id: str, by: Actor = Nobody.COMMAND_LINE) -> None:
    """A stopped run goes on from where it was, and tries its failed techniques again."""
    with run_row(run_id) as row:
        if row.state not in ACTIVE and not _record(row).is_complete:
            row.state, row.message = State.WAITING, ""
            for job in row.jobs:
                if job.state == State.FAILED:
                    job.state, job.message = State.WAITING, ""
            note(cast(Session, object_session(row)), by, Action.STARTED, f"run {run_id} again")


def delete_run(run_id: str, by: Actor = Nobody.COMMAND_LINE) -> None:
    with pending(run_folder(run_id)), transaction() as database:
        database.execute(delete(RunRow).filter_by(id=run_id))
        note(database, by, Action.DELETED, f"run {run_id}")


def forget_false_start(run_id: str) -> None:
    """A run that failed before it had any job holds nothing to see or resume."""
    run = find_run(run_id)
    if run.state is State.FAILED and not run.jobs:
        delete_run(run_id)
