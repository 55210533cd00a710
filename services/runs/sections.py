"""A run's tables, for the page and the command line."""

from core.evaluation.paired import CAVEAT
from services.runs.records import JobRecord, RunRecord, State
from services.sections import Cell, Figure, Section

PAIRED_TITLE = "Validation against test"


def _job_row(technique: str, jobs: list[JobRecord], run: RunRecord) -> list[Cell]:
    done, seconds = sum(job.state is State.FINISHED for job in jobs), sum(j.seconds for j in jobs)
    under_way = [run.progress[j.id].share for j in run.under_way if j.technique == technique]
    share = (done + sum(under_way)) / len(jobs)
    state = "Failed" if technique in run.failures else "Done" if done == len(jobs) else "Waiting"
    return [
        technique,
        Figure(share, "Running" if under_way else state, bar=(0, share)),
        f"{done} of {len(jobs)}",
        f"{seconds // 60:.0f}:{seconds % 60 // 1:02.0f}",
    ]


def jobs_section(run: RunRecord) -> Section:
    jobs: dict[str, list[JobRecord]] = {}
    for job in run.jobs:
        jobs.setdefault(job.technique, []).append(job)
    rows = [_job_row(technique, own, run) for technique, own in jobs.items()]
    return Section("Techniques", ["Technique", "State", "Folds", "Minutes"], rows)


def technique_sections(run: RunRecord, technique: str) -> list[Section]:
    return [
        Section(
            title,
            list(rows[0]),
            [list(row.values()) for row in rows],
            note=f"{'First fold. ' * (run.plan.selection.folds > 1)}{CAVEAT}"
            if title == PAIRED_TITLE
            else "",
        )
        for title, rows in run.tables[technique].items()
        if rows
    ]
