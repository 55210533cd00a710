"""Trains techniques on one split of a cohort, and gathers what they predict."""

import hashlib
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import NDArray

from core.cohorts.cohort import relabel
from core.cohorts.manifest import cohort_name, read_cohort
from core.cohorts.split import SHARES, Cohort, split
from core.errors import ChestrankError
from core.evaluation.predictions import Predictions, Provenance
from core.evaluation.task import Task, TaskKind, build_task
from models.catalogue import all_techniques, technique_named
from models.job import Job, Outcome, run_job
from models.technique import Advance
from services.benchmarks import Run
from services.films import hash_films, read_films
from services.model_shelf import kept_models_folder

# Starts a progress bar, given its title and length.
Progress = Callable[[str, int], Advance]


@dataclass(frozen=True)
class Plan:
    """With no techniques named, all are run. `keep_as` keeps the CNNs for the reading room."""

    cohorts: Sequence[Path]
    kind: TaskKind
    techniques: Sequence[str] = ()
    positive: str | None = None
    labels: Sequence[str] = ()
    renames: Mapping[str, str] = field(default_factory=dict)
    seed: int = 0
    keep_as: str | None = None

    def __post_init__(self) -> None:
        if self.keep_as is None:
            return
        if not re.fullmatch(r"[a-z0-9][a-z0-9-]{0,39}", self.keep_as):
            raise ChestrankError("--keep takes up to 40 small letters, digits and hyphens.")
        if self.kind not in (TaskKind.BINARY, TaskKind.MULTI_CLASS):
            raise ChestrankError("--keep needs a binary or multi-class task.")

    def keep_in(self, technique: str) -> Path | None:
        folder = kept_models_folder() / f"{self.keep_as}-{technique}" if self.keep_as else None
        if folder and folder.exists():
            raise ChestrankError(f"There is a model {folder.name} already. Give --keep a new name.")
        return folder


def _require_each_class(task: Task, test_truth: NDArray[np.bool_]) -> None:
    untested = np.array(task.labels)[~test_truth.any(0)]
    if len(untested) and task.kind in (TaskKind.BINARY, TaskKind.MULTI_CLASS):
        raise ChestrankError(
            f"No test case has the label {', '.join(untested)}, so it cannot be scored. "
            "Add patients, merge it with --map, or name the other labels with --label."
        )


def _describe(cohort: Cohort, task: Task, test_truth: NDArray[np.bool_], seed: int) -> str:
    known = sum(bool(case.patient or case.group) for case in cohort.cases)
    sizes = ", ".join(f"{cohort.partitions.count(p):,} {p}" for p in SHARES)
    counts = ", ".join(f"{x} {n:,}" for x, n in zip(task.labels, test_truth.sum(0), strict=True))
    about = f"Images split by {'patient group' if known else 'image'} with seed {seed}: {sizes}. "
    if unknown := len(cohort.cases) - known:
        about += f"{unknown:,} name no patient, so a patient may be on both sides. "
    return f"{about}Test cases: {counts}."


def run_benchmark(plan: Plan, progress: Progress) -> Run:
    chosen = [*map(technique_named, plan.techniques)] or all_techniques()
    if plan.keep_as and not any(technique.backbone for technique in chosen):
        raise ChestrankError("--keep keeps CNNs, and none is among these techniques.")
    folders = {technique.name: plan.keep_in(technique.name) for technique in chosen}
    names = [cohort_name(path) for path in plan.cohorts]
    if len(set(names)) < len(names):
        raise ChestrankError("Two cohorts have the same name. Give each once, or rename one.")
    cases = [case for path in plan.cohorts for case in read_cohort(path)]
    cases = relabel(cases, plan.kind, plan.renames, plan.labels)
    labels = tuple(case.label for case in cases)
    task = build_task(plan.kind, labels, positive=plan.positive)

    films = read_films(cases, progress("Reading images", len(cases)))
    hashes = hash_films(films)
    cohort = split(cases, hashes, plan.seed)
    test = np.equal(cohort.partitions, "test")
    truth = task.encode(labels)[test]
    _require_each_class(task, truth)
    outcomes: dict[str, Outcome] = {}
    with TemporaryDirectory() as scratch:
        np.save(films_file := Path(scratch, "films.npy"), films)
        del films
        for name, folder in folders.items():
            job = Job(films_file, task, labels, cohort.partitions, name, plan.seed, folder)
            advance = progress(name, len(cases) + 1)
            outcomes[name] = run_job(job, advance)
            advance(1)

    content = b"".join(hashes) + repr((task.decode(task.encode(labels)), cohort.groups)).encode()
    sources = np.array([case.source for case in cases])[test]
    predictions = Predictions(
        task,
        cases=np.array([case.id for case in cases])[test],
        techniques=tuple(outcomes),
        truth=truth,
        calls=np.array([outcome.calls for outcome in outcomes.values()]),
        scores=np.array([outcome.scores for outcome in outcomes.values()]),
        group=np.array(cohort.groups).astype(str)[test],
        source=sources if any(sources) else None,
        provenance=Provenance(
            hashlib.sha256(content).hexdigest()[:16],
            plan.seed,
            {name: outcome.model_hash for name, outcome in outcomes.items()},
        ),
    )
    return Run(
        name=" + ".join(names),
        about=_describe(cohort, task, truth, plan.seed),
        predictions=predictions,
        settings={name: outcome.settings for name, outcome in outcomes.items()},
        figures={name: outcome.figures for name, outcome in outcomes.items()},
    )
