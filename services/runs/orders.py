"""A job as it is handed to any machine. It needs the home folder, wherever that is mounted."""

import json
from dataclasses import asdict, astuple, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock

from core.disk import exists
from core.evaluation.task import Task
from core.home import home
from core.store.files import sync_tree, writing
from models.form import Input
from models.job import Job, run_job
from models.progress import listening
from services.runs.plan import Plan
from services.runs.recorder import Recorder, Report, read_report, report_file
from services.runs.records import JobRecord, Progress, run_folder

if TYPE_CHECKING:
    from services.cohorts.examine import Examined


def _cases_file(run_id: str, fingerprint: str) -> Path:
    """By fingerprint, like the checkpoints, as a cut-off worker may outlive a change of cohort."""
    return run_folder(run_id) / f"cases-{fingerprint[:16]}.json"


def checkpoints_folder(run_id: str) -> Path:
    return run_folder(run_id) / "checkpoints"


def write_cases(run_id: str, fingerprint: str, found: Examined) -> None:
    """Once for all jobs, so that an order stays small however large the cohort is."""
    folder = home()
    cases = {
        "folders": [each.relative_to(folder).as_posix() for each in found.folders],
        "reads": found.reads,
        "task": asdict(found.task),
        "labels": [case.label for case in found.cases],
        "groups": found.groups,
        "splits": found.splits,
    }
    with writing(_cases_file(run_id, fingerprint)) as file:
        file.write(json.dumps(cases).encode())


@dataclass(frozen=True)
class Order:
    record: JobRecord
    plan: Plan
    fingerprint: str

    def __call__(self) -> Report:
        """Done twice, even at once, it trains once: the second call finds the first's outcome."""
        record, file = self.record, report_file(self.record.run_id, self.record.id)
        job = self._job()
        with FileLock(record.folder / "lock"):
            if exists(record.outcome_file):
                curves = [[*map(astuple, curve)] for curve in record.curves]
                return read_report(file) or Report(Progress(), record.seconds, curves)
            recorder = Recorder(file, record.seconds)
            recorder.write(Progress())
            with listening(recorder):
                outcome = run_job(job)
            report = recorder.write(Progress())
            sync_tree(record.folder)  # the model, before the outcome says that it is there
            with writing(record.outcome_file) as written:
                outcome.write(written)
            return report

    def _job(self) -> Job:
        """The first fold's model is the one that is explained, tested outside and kept."""
        record, plan, folder = self.record, self.plan, home()
        cases = json.loads(_cases_file(record.run_id, self.fingerprint).read_bytes())
        job = Job(
            folders=tuple(folder / each for each in cases["folders"]),
            reads=Input(cases["reads"]),
            task=Task.from_dict(cases["task"]),
            labels=tuple(cases["labels"]),
            groups=tuple(cases["groups"]),
            partitions=tuple(cases["splits"][record.fold]),
            technique=record.technique,
            seed=plan.selection.seed,
            workspace=checkpoints_folder(record.run_id) / f"{self.fingerprint[:16]}-{record.fold}",
            epochs=plan.epochs,
            leading=record.fold == 0,
        )
        if not job.leading:
            return job
        return replace(
            job,
            fold_study=plan.fold_study,
            explain=plan.explain,
            explained_cases=plan.explained_cases,
            save_in=record.model_folder,
        )
