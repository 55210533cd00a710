"""Per-case quantities whose sums give the criteria, so that a resample is a matrix product."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.decision.matrix import Floats
from core.evaluation.predictions import Predictions
from core.evaluation.task import TaskKind

Counts = NDArray[np.float32]
"""Resamples by cases: how often each case was drawn."""

Indicators = Mapping[str, NDArray[Any]]
"""Each is cases by techniques by labels; an axis along which it does not vary has length 1."""

Sums = Mapping[str, Floats]
"""The indicators with resamples in place of cases."""


def label_indicators(truth: NDArray[np.bool_], calls: NDArray[np.bool_]) -> Indicators:
    """For each label against the rest: whether it is true, called, and both."""
    truth, calls = truth[:, None], calls.swapaxes(0, 1)
    cases = np.ones((len(truth), 1, 1), dtype=bool)
    return _packed(cases=cases, true=truth, called=calls, hit=truth & calls)


def paper_indicators(predictions: Predictions) -> Indicators:
    task, truth, calls = predictions.task, predictions.truth, predictions.calls
    if task.kind is TaskKind.HIERARCHICAL:
        return _tree_indicators(predictions)
    if task.positive is not None:
        positive = [task.position(task.positive)]
        return label_indicators(truth[..., positive], calls[..., positive])
    labels = label_indicators(truth, calls)
    if task.kind is TaskKind.MULTI_CLASS:
        return labels
    true, called, hit = (
        np.einsum("ctl->ct", labels[name])[..., None] for name in ("true", "called", "hit")
    )
    named = (true + called).astype(float)
    overlap = 2 * hit / np.maximum(named, 1)
    return {**labels, **_packed(exact=2 * hit == named, blank=named == 0, overlap=overlap)}


def summed(indicators: Indicators, counts: Counts) -> Sums:
    return {
        name: (counts @ values.reshape(len(values), -1))
        .reshape(len(counts), *values.shape[1:])
        .astype(float)
        for name, values in indicators.items()
    }


def each_case_once(predictions: Predictions) -> Counts:
    return np.ones((1, len(predictions.cases)), dtype=np.float32)


def _tree_indicators(predictions: Predictions) -> Indicators:
    ancestry = predictions.task.ancestry()
    nodes = len(ancestry)
    # The root, numbered last, has no ancestors and every node below it.
    sets = {
        "up": np.vstack([ancestry, np.zeros(nodes)]),
        "down": np.vstack([ancestry.T, np.ones(nodes)]),
    }
    truth, calls = (
        predictions.task.codes(named)[..., None]
        for named in (predictions.truth[:, None], predictions.calls.swapaxes(0, 1))
    )
    indicators = {}
    for way, members in sets.items():
        sizes, shared = members.sum(1), members @ members.T
        indicators[f"true_{way}"] = sizes[truth]
        indicators[f"called_{way}"] = sizes[calls]
        indicators[f"hit_{way}"] = shared[truth, calls]
    return _packed(**indicators)


def _packed(**indicators: NDArray[Any]) -> Indicators:
    # Single precision counts exactly to 16 million, and multiplies twice as fast.
    return {
        name: np.ascontiguousarray(values, dtype=np.float32 if values.dtype == bool else float)
        for name, values in indicators.items()
    }
