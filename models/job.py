"""Trains one technique on one split, and scores the cases that it did not learn from."""

import hashlib
import json
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from core.errors import ChestrankError
from core.evaluation.task import Task, TaskKind
from models.catalogue import technique_named
from models.classifier import Matrix, Table
from models.explain.methods import Method
from models.form import Input
from models.images import CachedImages, HeldImages, Images
from models.technique import Examples, Lesson

if TYPE_CHECKING:  # it loads SciPy, which a process that only hands jobs out has no use for
    from models.trained import Trained

_TRAINING_CASES_SCORED = 256
CASES_TIMED = 4


@dataclass(frozen=True)
class Job:
    """Plain data, so that it can be handed to another process or machine. A row is a case."""

    folders: tuple[Path, ...]  # of the cache, each with the image in the technique's form
    reads: Input
    task: Task
    labels: tuple[str, ...]
    groups: tuple[int, ...]
    partitions: tuple[str, ...]
    technique: str
    seed: int
    workspace: Path
    epochs: int | None = None
    fold_study: bool = False
    explain: tuple[Method, ...] = ()
    explained_cases: int = 0
    save_in: Path | None = None
    leading: bool = True  # otherwise only its scores on the test cases are wanted

    def rows(self, *partitions: str) -> NDArray[np.intp]:
        return np.flatnonzero(np.isin(self.partitions, partitions))


@dataclass(frozen=True)
class Outcome:
    """Calls and scores are all cases by the task's labels. A case that was not scored has NaN."""

    calls: NDArray[np.bool_]
    scores: Matrix
    settings: str
    model_hash: str
    figures: dict[str, float]  # the criteria that predictions cannot give
    tables: dict[str, Table]
    explanations: dict[str, dict[str, float]]  # by method, then by measure

    def write(self, file: IO[bytes]) -> None:
        facts = {key: value for key, value in vars(self).items() if key not in ("calls", "scores")}
        np.savez(file, calls=self.calls, scores=self.scores, facts=json.dumps(facts))


def read_outcome(file: Path) -> Outcome:
    with np.load(file) as arrays:
        facts: dict[str, Any] = json.loads(arrays["facts"].item())
        return Outcome(arrays["calls"], arrays["scores"], **facts)


def _lesson(job: Job, images: Images, truth: NDArray[np.bool_]) -> Lesson:
    """A rare finding or an inner node may be beyond what the training cases can teach."""
    seen = truth[job.rows("train")]
    taught, labels = seen.any(0) & ~seen.all(0), np.array(job.task.labels)
    flat = job.task.kind in (TaskKind.BINARY, TaskKind.MULTI_CLASS)
    if (flat and not taught.all()) or taught.sum() < 2:
        lacking = ", ".join(labels[~taught]) or "a second label"
        raise ChestrankError(f"The training cases cannot teach {lacking}. Add patients.")
    training, validation = (
        Examples(images.take(rows), truth[rows][:, taught], np.array(job.groups)[rows])
        for rows in (job.rows("train"), job.rows("validation"))
    )
    names = tuple(labels[taught].tolist())
    return Lesson(
        training, validation, job.task, names, job.seed, job.workspace, job.epochs, job.fold_study
    )


def seconds_per_scan(saved_in: Path, folders: Sequence[Path]) -> float:
    """From the prepared image to its scores, one at a time, with nothing cached."""
    from models.trained import load_trained

    model, seconds = load_trained(saved_in), []
    for image in CachedImages(folders, model.form.name)[:]:
        started = time.perf_counter()
        model.scores(HeldImages(image[None]))
        seconds.append(time.perf_counter() - started)
    return min(seconds)


def _explanations(job: Job, model: Trained, images: Images) -> dict[str, dict[str, float]]:
    """On a sample of the test cases that is the same for every technique."""
    from models.explain.impact import measure

    rows = np.random.default_rng(job.seed).permutation(job.rows("test"))[: job.explained_cases]
    return measure(model, images.take(rows), job.explain, job.seed)


def run_job(job: Job) -> Outcome:
    from models.trained import train

    technique, truth = technique_named(job.technique), job.task.encode(job.labels)
    images = CachedImages(job.folders, technique.form.name)
    model = train(technique, _lesson(job, images, truth), job.reads)

    learnt = np.random.default_rng(job.seed).permutation(job.rows("train"))[:_TRAINING_CASES_SCORED]
    beyond = [learnt, job.rows("validation", "outside")] if job.leading else []
    scored = np.concatenate([job.rows("test"), *beyond])
    scores, calls = np.full(truth.shape, np.nan), np.zeros_like(truth)
    scores[scored] = model.scores(images.take(scored))
    calls[scored] = model.rule.calls(scores[scored])
    if job.save_in:
        model.save(job.save_in)

    right, validation = (calls == truth).all(1), job.rows("validation")
    figures = {
        "model_size": model.classifier.size_bytes / 1e6,
        "training_validation_gap": float(right[learnt].mean() - right[validation].mean()),
    }
    return Outcome(
        calls=calls,
        scores=scores.round(5),
        settings=model.classifier.settings,
        # A model is known by what it computes.
        model_hash=hashlib.sha256(scores.round(4).tobytes()).hexdigest()[:16],
        figures=figures if job.leading else {},
        tables=dict(model.classifier.tables),
        explanations=_explanations(job, model, images) if job.explain else {},
    )
