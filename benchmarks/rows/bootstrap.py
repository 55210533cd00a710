"""Rank stability: 1,000 resamples of 20 techniques on 5,000 synthetic cases."""

import warnings
from functools import partial

import numpy as np
from pymcdm.methods import VIKOR
from scipy.stats import rankdata
from sklearn.metrics import confusion_matrix

from benchmarks.bootstrap import synthetic_predictions
from benchmarks.race import Result, race
from core.decision.matrix import Floats
from core.decision.uncertainty import uncertainty
from core.decision.vikor import vikor
from core.evaluation.bootstrap import bootstrap, independent_units, resample_counts
from core.evaluation.criteria import decision_matrix
from core.evaluation.indicators import Counts
from core.evaluation.predictions import Predictions
from core.evaluation.task import TaskKind

TARGET = 500.0


def _chance_first(predictions: Predictions) -> Floats:
    return uncertainty(vikor(decision_matrix(predictions)), bootstrap(predictions)).chance_first


def _by_loop(predictions: Predictions, counts: Counts) -> Floats:
    """It is given our resamples, so it is spared drawing them."""
    truth, calls = predictions.truth[:, 1].astype(int), predictions.calls[..., 1].astype(int)
    q, method = [], VIKOR()
    for row in counts.astype(int):
        drawn = np.repeat(np.arange(len(row)), row)
        cells = [confusion_matrix(truth[drawn], own[drawn]).ravel() for own in calls]
        tn, fp, fn, tp = np.array(cells).T
        recall, specificity = tp / (tp + fn), tn / (tn + fp)
        columns = [(tp + tn) / len(drawn), tp / (tp + fp), recall, 2 * tp / (2 * tp + fp + fn)]
        columns += [specificity, (recall + specificity) / 2]
        # pymcdm warns whenever one technique is best on everything.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            q.append(method(np.column_stack(columns), np.full(6, 1 / 6), np.ones(6)))
    first = rankdata(np.round(q, 9), method="min", axis=1) == 1
    chances: Floats = (first / first.sum(1, keepdims=True)).mean(0)
    return chances


def run() -> Result:
    accuracies = np.linspace(0.8, 0.9, 20).tolist()
    predictions = synthetic_predictions(TaskKind.BINARY, accuracies, cases=5000, seed=0)
    counts = np.vstack(list(resample_counts(independent_units(predictions), 1000, seed=0)))
    return race(
        partial(_chance_first, predictions),
        {"scikit-learn and pymcdm": partial(_by_loop, predictions, counts)},
        difference=lambda ours, theirs: float(np.abs(ours - theirs).max()),
        tolerance=1e-9,
        rounds=1,
        warm_ups=0,
        repeats=15,
    )
