"""From predictions to a decision matrix."""

from collections.abc import Callable, Sequence

import numpy as np

from core.decision.matrix import DecisionMatrix, Floats
from core.errors import ChestrankError
from core.evaluation.catalogue import CRITERIA, default_keys
from core.evaluation.formulas import FORMULAS
from core.evaluation.indicators import Counts, each_case_once, paper_indicators, summed
from core.evaluation.optional import OPTIONAL
from core.evaluation.predictions import Predictions
from core.evaluation.task import TaskKind

MAX_BETA = 1000


def measurable(kind: TaskKind) -> list[str]:
    """The keys of every criterion that predictions of this kind can give."""
    return [*default_keys(kind), *OPTIONAL]


def decision_matrix(
    predictions: Predictions, beta: float = 1.0, criteria: Sequence[str] | None = None
) -> DecisionMatrix:
    """Every technique on the named criteria, by default the paper's for the task."""
    keys = tuple(criteria or default_keys(predictions.task.kind))
    evaluate, counts = evaluator(predictions, keys, beta), each_case_once(predictions)
    undefined = np.argwhere(np.isnan(evaluate(counts, np.nan)[0]))
    return DecisionMatrix(
        predictions.techniques,
        keys,
        tuple(CRITERIA[key].direction for key in keys),
        evaluate(counts, 0.0)[0],
        frozenset((predictions.techniques[row], keys[column]) for row, column in undefined),
        frozenset(keys),
    )


def evaluator(
    predictions: Predictions, keys: Sequence[str], beta: float
) -> Callable[[Counts, float], Floats]:
    """A function from counts and the value of 0/0 to resamples by techniques by criteria."""
    kind = predictions.task.kind
    if not 0 < beta <= MAX_BETA:
        raise ChestrankError(f"β is {beta:g}. Choose a value above 0 and at most {MAX_BETA}.")
    for key in keys:
        if key not in measurable(kind):
            raise ChestrankError(
                f"{key!r} cannot be computed from {kind} predictions. "
                f"Choose from {', '.join(measurable(kind))}."
            )
    indicators = paper_indicators(predictions)
    optional = {key: OPTIONAL[key](predictions) for key in keys if key in OPTIONAL}

    def evaluate(counts: Counts, void: float) -> Floats:
        values = FORMULAS[kind](summed(indicators, counts), beta, void)
        for key, measure in optional.items():
            values[key] = np.nan_to_num(measure(counts), nan=void)
        return np.stack([values[key] for key in keys], axis=-1)

    return evaluate
