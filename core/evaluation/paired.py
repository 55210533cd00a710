"""Validation against test scores: the paired t-test of Fouad et al. 2025, and an interval."""

from typing import Any

import numpy as np

from core.decision.matrix import Floats
from core.errors import ChestrankError
from core.evaluation.bootstrap import independent_units, resample_counts
from core.evaluation.formulas import retrieval
from core.evaluation.indicators import each_case_once, label_indicators, summed
from core.evaluation.predictions import Predictions
from core.evaluation.task import TaskKind

CAVEAT = (
    "Go by the interval, which resamples patients. The t-test is the paper's: it pairs a few "
    "scores that come from the same cases, and takes no account of how many patients there are. "
    "Validation cases chose the model, so they tend to score higher."
)
_MEASURES = ("Precision", "Recall", "F1")
_RESAMPLES = 1000

Row = dict[str, str | float | None]


def _scores(predictions: Predictions, seed: int) -> Floats:
    """Samples by labels by measures. The first sample is the cases as they are.

    A label that a sample has no case of is NaN.
    """
    task, truth, calls = predictions.task, predictions.truth, predictions.calls
    if task.kind is TaskKind.HIERARCHICAL:
        truth, calls = truth @ task.ancestry(), calls @ task.ancestry()
    indicators, blocks = label_indicators(truth, calls), []
    resamples = resample_counts(independent_units(predictions), _RESAMPLES, seed)
    for counts in each_case_once(predictions), *resamples:
        sums = summed(indicators, counts)
        scores = np.stack(list(retrieval(sums, beta=1, void=0).values()), -1)
        blocks.append(np.where(sums["true"][..., None] > 0, scores, np.nan))
    return np.concatenate(blocks).squeeze(1)


def _compare(validation: Floats, test: Floats) -> Row:
    from scipy.stats import ttest_rel  # slow to load, and a page wants only the caveat

    """Each is samples by pairs."""
    gaps = np.ma.masked_invalid(test - validation)
    low, high = np.percentile(gaps.mean(1).compressed(), (2.5, 97.5))
    paired = ~np.isnan(test[0] - validation[0])
    before, after = validation[0, paired], test[0, paired]
    result = ttest_rel(after, before) if np.ptp(after - before) > 1e-9 else None
    return {
        "Validation": float(before.mean()),
        "Test": float(after.mean()),
        "Difference": float((after - before).mean()),
        "95% from": float(low),
        "95% to": float(high),
        "t": result and float(result.statistic),
        "p": result and float(result.pvalue),
    }


def validation_against_test(validation: Predictions, test: Predictions, seed: int = 0) -> list[Row]:
    """Of one technique: a row for each measure over the labels, and each label over the measures.

    Only labels with cases in both sets count. t and p are None if all pairs differ alike.
    """
    if validation.task != test.task:
        raise ChestrankError("Validation and test predictions must be of the same task.")
    before, after = _scores(validation, seed), _scores(test, seed + 1)
    shared = np.flatnonzero(~np.isnan(after - before)[0, :, 0])
    if not len(shared):
        return []
    parts: dict[str, Any] = {
        f"{name}, over labels": np.s_[..., n] for n, name in enumerate(_MEASURES)
    }
    parts |= {f"{test.task.labels[n]}, over measures": np.s_[..., n, :] for n in shared.tolist()}
    return [{"Score": name, **_compare(before[part], after[part])} for name, part in parts.items()]
