"""Criteria beyond the paper's. Each is prepared once, then evaluated on any resample counts."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from core.decision.matrix import Floats
from core.errors import ChestrankError
from core.evaluation.formulas import ratio, specificity
from core.evaluation.indicators import Counts, label_indicators, summed
from core.evaluation.predictions import Predictions
from core.evaluation.task import TaskKind

Measure = Callable[[Counts], Floats]
"""Gives resamples by techniques, with NaN for 0/0."""


def _given_scores(predictions: Predictions, technique: str, label: str) -> Floats:
    position = predictions.task.position(label)
    scores = np.full(len(predictions.cases), np.nan)
    if predictions.scores is not None:
        own = predictions.scores[predictions.position(technique)]
        scores = own[:, position]
        if predictions.task.kind is TaskKind.BINARY and np.isnan(scores).all():
            scores = 1 - own[:, 1 - position]
    return scores


def has_scores(predictions: Predictions, technique: str, label: str) -> bool:
    return not np.isnan(_given_scores(predictions, technique, label)).any()


def label_scores(predictions: Predictions, technique: str, label: str) -> Floats:
    """One technique's score for one label on every case."""
    scores = _given_scores(predictions, technique, label)
    for case in predictions.cases[np.isnan(scores)]:
        raise ChestrankError(
            f"{technique!r} has no score for {label!r} on case {str(case)!r}. "
            f"Fill in the column 'score:{label}', or leave out what needs scores."
        )
    return scores


def label_probabilities(predictions: Predictions, technique: str, label: str) -> Floats:
    scores = label_scores(predictions, technique, label)
    for case in predictions.cases[(scores < 0) | (scores > 1)]:
        raise ChestrankError(
            f"{technique!r} scores case {str(case)!r} outside 0 to 1. "
            "Calibration needs probabilities: rescale the scores, or leave it out."
        )
    return scores


def weighted_auc(truth: NDArray[np.bool_], scores: Floats, counts: Counts) -> Floats:
    """The Mann–Whitney statistic of each resample. A tied pair counts half."""
    positives, negatives = np.flatnonzero(truth), np.flatnonzero(~truth)
    negatives = negatives[np.argsort(scores[negatives])]
    below = np.zeros((len(counts), len(negatives) + 1), dtype=np.float32)
    np.cumsum(counts.take(negatives, axis=1), axis=1, out=below[:, 1:])
    under, up_to = (
        below.take(np.searchsorted(scores[negatives], scores[positives], side), axis=1)
        for side in ("left", "right")
    )
    drawn = counts.take(positives, axis=1).astype(float)
    return ratio((drawn * (under + up_to)).sum(1) / 2, drawn.sum(1) * below[:, -1], np.nan)


def _roc_auc(predictions: Predictions) -> Measure:
    pairs = _truths_and_scores(predictions, label_scores)

    def measure(counts: Counts) -> Floats:
        areas = [[weighted_auc(truth, own, counts) for own in scores] for truth, scores in pairs]
        return mean_of_defined(np.array(areas).T)

    return measure


def _brier_score(predictions: Predictions) -> Measure:
    pairs = _truths_and_scores(predictions, label_probabilities)
    errors = np.mean([(scores - truth) ** 2 for truth, scores in pairs], axis=0)
    return lambda counts: counts @ errors.T / counts.sum(1, keepdims=True, dtype=float)


def _g_mean(predictions: Predictions) -> Measure:
    indicators = label_indicators(predictions.truth, predictions.calls)

    def measure(counts: Counts) -> Floats:
        sums = summed(indicators, counts)
        recall = ratio(sums["hit"], sums["true"], np.nan)
        if predictions.task.kind in (TaskKind.BINARY, TaskKind.MULTI_LABEL):
            return mean_of_defined(np.sqrt(recall * specificity(sums, np.nan)))
        with np.errstate(divide="ignore"):
            return np.exp(mean_of_defined(np.log(recall)))

    return measure


def _truths_and_scores(
    predictions: Predictions, read: Callable[[Predictions, str, str], Floats]
) -> list[tuple[NDArray[np.bool_], Floats]]:
    """For the positive label, or else for each label that some case has."""
    task, truth = predictions.task, predictions.truth
    present = [task.labels[position] for position in np.flatnonzero(truth.any(0))]
    return [
        (
            truth[:, task.position(label)],
            np.array([read(predictions, name, label) for name in predictions.techniques]),
        )
        for label in ([task.positive] if task.positive else present or task.labels)
    ]


def mean_of_defined(values: Floats) -> Floats:
    return ratio(np.nansum(values, -1), (~np.isnan(values)).sum(-1, float), np.nan)


OPTIONAL: dict[str, Callable[[Predictions], Measure]] = {
    "roc_auc": _roc_auc,
    "g_mean": _g_mean,
    "brier_score": _brier_score,
}
