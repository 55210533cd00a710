"""Points for ROC and calibration plots, for one label against the rest."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from core.decision.matrix import Floats
from core.errors import ChestrankError
from core.evaluation.optional import label_probabilities, label_scores
from core.evaluation.predictions import Predictions


@dataclass(frozen=True, eq=False)
class RocCurve:
    """A point for each distinct score, the highest first, after one that calls no case."""

    false_positive_rate: Floats
    sensitivity: Floats

    @property
    def area(self) -> float:
        return float(np.trapezoid(self.sensitivity, self.false_positive_rate))


@dataclass(frozen=True, eq=False)
class CalibrationCurve:
    """For each bin that has cases: their mean probability, the share truly positive, how many."""

    stated: Floats
    observed: Floats
    cases: NDArray[np.intp]


def roc_curve(predictions: Predictions, technique: str, label: str) -> RocCurve:
    truth = predictions.truth[:, predictions.task.position(label)]
    if truth.all() or not truth.any():
        raise ChestrankError(f"A ROC curve needs cases both with and without {label!r}.")
    step = np.unique(-label_scores(predictions, technique, label), return_inverse=True)[1]
    false, true = (np.r_[0, np.bincount(step, side).cumsum()] for side in (~truth, truth))
    return RocCurve(false / false[-1], true / true[-1])


def calibration_curve(
    predictions: Predictions, technique: str, label: str, bins: int = 10
) -> CalibrationCurve:
    truth = predictions.truth[:, predictions.task.position(label)]
    stated = label_probabilities(predictions, technique, label)
    binned = np.searchsorted(np.arange(1, bins) / bins, stated)
    _, member, cases = np.unique(binned, return_inverse=True, return_counts=True)
    mean_stated, observed = (np.bincount(member, values) / cases for values in (stated, truth))
    return CalibrationCurve(mean_stated, observed, cases)
