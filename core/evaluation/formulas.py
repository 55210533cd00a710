"""The 24 criteria of Albahri et al. 2020, Table 2, as functions of summed indicators.

Each takes `void`, the value of 0/0. It is 0 for the result, and NaN to learn which met a 0/0.
"""

from collections.abc import Callable

import numpy as np

from core.decision.matrix import Floats
from core.evaluation.indicators import Sums
from core.evaluation.task import TaskKind

Values = dict[str, Floats]


def ratio(top: Floats, bottom: Floats, void: float) -> Floats:
    result = np.full(np.broadcast_shapes(top.shape, bottom.shape), void, dtype=float)
    np.divide(top, bottom, out=result, where=bottom != 0)
    return result


def specificity(sums: Sums, void: float) -> Floats:
    negatives = sums["cases"] - sums["true"]
    return ratio(negatives - (sums["called"] - sums["hit"]), negatives, void)


def retrieval(sums: Sums, beta: float, void: float, suffix: str = "") -> Values:
    """Precision, recall and F for each label."""
    hit, called, true = (sums[name + suffix] for name in ("hit", "called", "true"))
    return {
        f"precision{suffix}": ratio(hit, called, void),
        f"recall{suffix}": ratio(hit, true, void),
        f"f_score{suffix}": ratio((1 + beta**2) * hit, beta**2 * true + called, void),
    }


def _error_rate(sums: Sums) -> Floats:
    return (sums["true"] + sums["called"] - 2 * sums["hit"]) / sums["cases"]


def _mean_over_labels(values: Values) -> Values:
    return {key: value.mean(-1) for key, value in values.items()}


def _binary(sums: Sums, beta: float, void: float) -> Values:
    values = retrieval(sums, beta, void)
    values["accuracy"] = 1 - _error_rate(sums)
    values["specificity"] = specificity(sums, void)
    values["auc"] = (values["recall"] + values["specificity"]) / 2
    return _mean_over_labels(values)


def _multi_class(sums: Sums, beta: float, void: float) -> Values:
    pooled = {f"{name}_micro": total.sum(-1) for name, total in sums.items()}
    each = _mean_over_labels(retrieval(sums, beta, void) | {"error": _error_rate(sums)})
    precision, recall = each["precision"], each["recall"]
    return retrieval(pooled, beta, void, "_micro") | {
        "average_accuracy": 1 - each["error"],
        "error_rate": each["error"],
        "precision_macro": precision,
        "recall_macro": recall,
        # The F of the two means, not the mean of each class's F.
        "f_score_macro": ratio((1 + beta**2) * precision * recall, beta**2 * precision + recall, 0),
    }


def _multi_label(sums: Sums, beta: float, void: float) -> Values:
    # Rightly naming nothing is full agreement, so 0/0 scores 1 in both F scores. Neither has a β.
    agreed = 1 + void
    blank = np.where(sums["blank"] > 0, sums["blank"] * agreed, 0)
    return _mean_over_labels(
        {
            "exact_match_ratio": sums["exact"] / sums["cases"],
            "labelling_f_score": (sums["overlap"] + blank) / sums["cases"],
            "retrieval_f_score": ratio(2 * sums["hit"], sums["true"] + sums["called"], agreed),
            "hamming_loss": _error_rate(sums),
        }
    )


def _hierarchical(sums: Sums, beta: float, void: float) -> Values:
    down, up = (retrieval(sums, beta, void, way) for way in ("_down", "_up"))
    return _mean_over_labels(down | up)


FORMULAS: dict[TaskKind, Callable[[Sums, float, float], Values]] = {
    TaskKind.BINARY: _binary,
    TaskKind.MULTI_CLASS: _multi_class,
    TaskKind.MULTI_LABEL: _multi_label,
    TaskKind.HIERARCHICAL: _hierarchical,
}
