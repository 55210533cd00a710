"""Progress, on its way from a worker to the store. It goes by file: workers need no database."""

import json
import time
from collections.abc import Iterable, Mapping
from dataclasses import asdict, astuple, dataclass, field
from pathlib import Path

from sqlalchemy import update

from core.store.database import transaction
from core.store.files import new_id
from core.store.run_tables import JobRow, RunRow
from models.progress import Epoch, Step
from services.runs.records import WHOLE_RUN, Progress, State, run_folder

_SECONDS_BETWEEN_WRITES = 0.5


@dataclass(frozen=True)
class Report:
    progress: Progress = field(default_factory=Progress)
    seconds: float = 0.0
    curves: list[list[tuple[float, ...]]] = field(default_factory=list)


def reports_folder(run_id: str) -> Path:
    """Hidden, so that a backup does not wait for it to keep still."""
    return run_folder(run_id) / ".progress"


def report_file(run_id: str, job_id: int = WHOLE_RUN) -> Path:
    return reports_folder(run_id) / f"{job_id}.json"


def read_report(file: Path) -> Report | None:
    try:
        written = json.loads(file.read_bytes())
    except OSError, ValueError:  # just replaced on a shared volume, or cut short by a power cut
        return None
    return Report(Progress(**written["progress"]), written["seconds"], written["curves"])


def read_reports(run_id: str, job_ids: Iterable[int]) -> dict[int, Report]:
    """Of those that have begun."""
    files = {file.stem: file for file in reports_folder(run_id).glob("*.json")}
    begun = {key: read_report(files[str(key)]) for key in job_ids if str(key) in files}
    return {key: report for key, report in begun.items() if report}


class Recorder:
    def __init__(self, file: Path, seconds_before: float = 0) -> None:
        self._file = file
        self._stage_started = self._written = time.monotonic()
        self._started = self._written - seconds_before
        self._first = self._last = Step("", 0, 1)
        self._curves: dict[int, list[Epoch]] = {}

    def __call__(self, step: Step) -> None:
        now = time.monotonic()
        if step.stage != self._last.stage or step.done < self._last.done:
            self._first, self._stage_started = step, now
        self._last = step
        if step.curve:
            # A training reports one growing list, and an ensemble has several trainings.
            self._curves[id(step.curve)] = step.curve
        if now - self._written >= _SECONDS_BETWEEN_WRITES:
            done = step.done - self._first.done  # a resumed stage starts part of the way
            left = (now - self._stage_started) * (step.total - step.done) / done if done else None
            self.write(Progress(step.stage, step.done / max(step.total, 1), left))

    def write(self, progress: Progress) -> Report:
        self._written = time.monotonic()
        curves = [[*map(astuple, curve)] for curve in self._curves.values()]
        report = Report(progress, self._written - self._started, curves)
        self._file.parent.mkdir(parents=True, exist_ok=True)
        # Not worth a wait for the disk, unlike what `writing` is for.
        partial = self._file.with_name(f"{new_id()}.partial")
        partial.write_text(json.dumps(asdict(report)), encoding="utf-8")
        partial.replace(self._file)
        return report


def store_reports(
    run_id: str, under_way: Mapping[int, Report], finished: Mapping[int, Report]
) -> None:
    """Each is by job."""
    progress = {str(job_id): asdict(report.progress) for job_id, report in under_way.items()}
    with transaction() as database:
        run = update(RunRow).filter_by(id=run_id, state=State.RUNNING)
        database.execute(run.values(progress=progress))
        for state, reports in (State.RUNNING, under_way), (State.FINISHED, finished):
            for job_id, report in reports.items():
                job = update(JobRow).filter_by(id=job_id, run_id=run_id)
                database.execute(
                    job.values(state=state, seconds=report.seconds, curves=report.curves)
                )
