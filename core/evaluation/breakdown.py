"""Where a technique goes wrong: by class, by source and case by case."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from core.decision.matrix import DecisionMatrix
from core.errors import ChestrankError
from core.evaluation.criteria import decision_matrix
from core.evaluation.formulas import ratio, specificity
from core.evaluation.indicators import each_case_once, label_indicators, summed
from core.evaluation.predictions import Predictions
from core.evaluation.task import TaskKind


@dataclass(frozen=True, eq=False)
class Confusion:
    """Rows are true labels and columns are calls. A blank label is the root of a tree."""

    labels: tuple[str, ...]
    counts: NDArray[np.intp]


@dataclass(frozen=True)
class ClassResult:
    """One label against the rest. A rate is None where it is 0/0."""

    label: str
    tp: int
    fn: int
    fp: int
    precision: float | None
    recall: float | None
    specificity: float | None


@dataclass(frozen=True)
class SourceResult:
    source: str
    cases: int
    matrix: DecisionMatrix


@dataclass(frozen=True)
class Mistake:
    case: str
    truth: str
    call: str


def confusion(predictions: Predictions, technique: str) -> Confusion:
    if predictions.task.kind is TaskKind.MULTI_LABEL:
        raise ChestrankError("A multi-label task has no single confusion matrix. See each class.")
    labels = (*predictions.task.labels, "")
    calls = predictions.calls[predictions.position(technique)]
    true, called = predictions.task.codes(predictions.truth), predictions.task.codes(calls)
    size = max(len(labels) - 1, int(true.max()) + 1, int(called.max()) + 1)
    counts = np.bincount(true * size + called, minlength=size**2).reshape(size, size)
    return Confusion(labels[:size], counts)


def per_class(predictions: Predictions, technique: str) -> list[ClassResult]:
    """In a tree, a node also counts the cases of the nodes below it."""
    own = predictions.select(techniques=[technique])
    truth, calls = own.truth, own.calls
    if own.task.kind is TaskKind.HIERARCHICAL:
        truth, calls = truth @ own.task.ancestry(), calls @ own.task.ancestry()
    sums = summed(label_indicators(truth, calls), each_case_once(own))
    rates = {
        "precision": ratio(sums["hit"], sums["called"], np.nan),
        "recall": ratio(sums["hit"], sums["true"], np.nan),
        "specificity": specificity(sums, np.nan),
    }
    results = []
    for column, label in enumerate(own.task.labels):
        tp, true, called = (int(sums[name][0, 0, column]) for name in ("hit", "true", "called"))
        found = {name: float(rate[0, 0, column]) for name, rate in rates.items()}
        known = {name: None if math.isnan(rate) else rate for name, rate in found.items()}
        results.append(ClassResult(label, tp, true - tp, called - tp, **known))
    return results


def label_doubts(predictions: Predictions) -> list[str]:
    """A vendor's own spelling of a label becomes a class, which changes everyone's averages."""
    task, true = predictions.task, predictions.truth.any(0)
    if task.kind is TaskKind.HIERARCHICAL:
        true = true @ task.ancestry()
    rows, columns = np.nonzero(predictions.calls.any(1) & ~true)
    if not len(rows):
        return []
    labels = ", ".join(repr(task.labels[column]) for column in np.unique(columns))
    callers = ", ".join(predictions.techniques[row] for row in np.unique(rows))
    return [
        f"Called by {callers}, but no case's truth: {labels}. Check the spelling, as such a call "
        "is always wrong and its label counts in every technique's averages."
    ]


def per_source(predictions: Predictions, beta: float = 1.0) -> list[SourceResult]:
    """Empty if no case names its source. Cases that name none go under a blank."""
    if predictions.source is None:
        return []
    results = []
    for source in np.unique(predictions.source).tolist():
        own = predictions.select(cases=predictions.source == source)
        results.append(SourceResult(source, len(own.cases), decision_matrix(own, beta)))
    return results


def mistakes(predictions: Predictions, technique: str) -> list[Mistake]:
    calls, decode = predictions.calls[predictions.position(technique)], predictions.task.decode
    wrong = (calls != predictions.truth).any(1)
    cases = predictions.cases[wrong].tolist()
    return list(
        map(Mistake, cases, decode(predictions.truth[wrong]), decode(calls[wrong]), strict=True)
    )
