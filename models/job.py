"""Trains one technique on one split and predicts its test cases."""

import hashlib
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

from core.errors import ChestrankError
from core.evaluation.task import Task, TaskKind
from models.calibration import fit_temperature, fit_thresholds
from models.card import ModelCard, count_calls, hash_weights
from models.catalogue import technique_named
from models.technique import Advance, Examples, Lesson, Matrix

_BYTES_PER_PARAMETER = 4


@dataclass(frozen=True)
class Job:
    """Plain data, so that it can be handed to another process or machine."""

    films_file: Path
    task: Task
    labels: tuple[str, ...]
    partitions: tuple[str, ...]
    technique: str
    seed: int
    keep_in: Path | None = None  # where to leave the model for the reading room


@dataclass(frozen=True)
class Outcome:
    """Calls and scores are test cases by the task's labels."""

    calls: NDArray[np.bool_]
    scores: Matrix
    settings: str
    model_hash: str
    figures: dict[str, float]  # the criteria that predictions cannot give


def deepest_likely_node(node_scores: Matrix, task: Task) -> NDArray[np.intp]:
    """The deepest node that is more likely than not, or else the likeliest at the top."""
    depth = task.ancestry().sum(1)
    allowed = (node_scores > 0.5) | (depth == 1)
    nodes: NDArray[np.intp] = np.where(allowed, depth + node_scores, 0).argmax(1)
    return nodes


def _taught(job: Job, truth: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The labels that training can teach. A rare finding or an inner node may be beyond it."""
    taught = truth.any(0) & ~truth.all(0)
    flat = job.task.kind in (TaskKind.BINARY, TaskKind.MULTI_CLASS)
    if (flat and not taught.all()) or taught.sum() < 2:
        lacking = ", ".join(np.array(job.task.labels)[~taught]) or "a second label"
        raise ChestrankError(f"The training cases cannot teach {lacking}. Add patients.")
    return np.asarray(taught)


def run_job(job: Job, advance: Advance) -> Outcome:
    """`advance` is told of each image as it is done."""
    technique, task = technique_named(job.technique), job.task
    train, validation, test = (np.equal(job.partitions, p) for p in ("train", "validation", "test"))
    truth, exclusive = task.encode(job.labels), task.kind is not TaskKind.MULTI_LABEL
    taught = _taught(job, truth[train])
    films = np.load(job.films_file, mmap_mode="r")

    technique.features(films[:1], lambda _: None)  # loading a network is no part of its time
    started = time.perf_counter()
    features = technique.features(films, advance)
    seconds = time.perf_counter() - started

    targets = truth[:, taught]
    seen = (Examples(features[rows], targets[rows]) for rows in (train, validation))
    fitted = technique.fit(Lesson(next(seen), next(seen), exclusive, job.seed))
    started = time.perf_counter()
    logits = fitted.logits(features).astype(float)
    seconds += time.perf_counter() - started

    scores, calls = np.zeros(truth.shape), np.zeros_like(truth)
    if exclusive:
        temperature = fit_temperature(logits[validation], targets[validation])
        scores[:, taught] = softmax(logits / temperature, 1)
        best = scores.argmax(1)
        if task.kind is TaskKind.HIERARCHICAL:
            scores = scores @ task.ancestry()
            best = deepest_likely_node(scores, task)
        calls[np.arange(len(calls)), best] = True
    else:
        scores[:, taught] = expit(logits)
        calls = scores > fit_thresholds(scores[validation], truth[validation])

    if job.keep_in and fitted.save and technique.backbone:
        job.keep_in.mkdir(parents=True, exist_ok=True)
        fitted.save(job.keep_in, temperature)
        ModelCard(
            folder=job.keep_in,
            title=job.keep_in.name,
            family="transfer",
            backbone=technique.backbone,
            labels=task.labels,
            weights_hash=hash_weights(job.keep_in),
            tested_on="films of unseen patients from its training cohort",
            confusion=count_calls(truth[test].astype(float), scores[test]),
            caveat="It sees the whole image, so it may have learnt the source and not the disease.",
        ).save()

    right = (calls == truth).all(1)
    return Outcome(
        calls=calls[test],
        scores=scores[test].round(5),
        settings=fitted.settings,
        # A model is known by what it computes.
        model_hash=hashlib.sha256(logits.tobytes()).hexdigest()[:16],
        figures={
            "time_per_scan": seconds / len(films),
            "model_size": fitted.parameters * _BYTES_PER_PARAMETER / 1e6,
            "training_validation_gap": float(right[train].mean() - right[validation].mean()),
        },
    )
