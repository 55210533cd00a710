"""Weights and consistency from pairwise answers: Saaty's analytic hierarchy process."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from core.decision.choices import Method
from core.decision.judgement import Judgement
from core.decision.matrix import Floats
from core.errors import ChestrankError

MAX_CR = 0.1
# Saaty 1980, for 3 to 15 criteria. Larger tables use the last value.
_RANDOM_INDEX = (0.58, 0.9, 1.12, 1.24, 1.32, 1.41, 1.45, 1.49, 1.51, 1.48, 1.56, 1.57, 1.59)
_COMPLETION_STEPS = 1000
_COMPLETION_TOLERANCE = 1e-9


@dataclass(frozen=True)
class Priorities:
    """With pairs unanswered, `cr` is the best that they allow."""

    weights: dict[str, float]
    method: Method
    lambda_max: float
    cr: float

    @property
    def acceptable(self) -> bool:
        return self.cr <= MAX_CR


@lru_cache(maxsize=2048)  # each rerun of a page asks again, for every expert
def ahp(judgement: Judgement, method: Method = Method.COLUMN_MEAN) -> Priorities:
    table = completed(judgement)
    count = len(table)
    lambda_max, weights = principal(table)
    if method == Method.COLUMN_MEAN:
        weights = (table / table.sum(0)).mean(1)
    elif method == Method.GEOMETRIC_MEAN:
        weights = np.exp(np.log(table).mean(1))
    cr = 0.0
    if count > 2:
        index = _RANDOM_INDEX[min(count - 3, len(_RANDOM_INDEX) - 1)]
        cr = max(0.0, round((lambda_max - count) / (count - 1) / index, 13))
    shares = named_shares(judgement.criteria, weights)
    return Priorities(shares, method, lambda_max, cr)


def completed(judgement: Judgement) -> Floats:
    """The table with the unanswered pairs at the values that minimise λmax (Bozóki et al. 2010)."""
    table = judgement.table()
    missing = np.isnan(table)
    if not missing.any():
        return table
    if len(sets := judgement.linked_sets) > 1:
        raise ChestrankError(
            f"The comparisons are not connected: nothing links {', '.join(sets[0])} with "
            f"{', '.join(sets[1])}. Compare one criterion of each set."
        )
    # Log least squares on the answered pairs is a close start, and exact if they form no cycle.
    laplacian = np.diag((~missing).sum(1)) - ~missing
    logs = np.linalg.solve(laplacian + 1.0, np.nansum(np.log(table), axis=1))
    for _ in range(_COMPLETION_STEPS):
        table[missing] = np.exp(logs[:, None] - logs)[missing]
        # λmax is least where a[i, j]² = x[i] / x[j], x being the right eigenvector over the left.
        target = np.log(principal(table)[1] / principal(table.T)[1]) / 2
        if np.ptp(target - logs) < _COMPLETION_TOLERANCE:
            break
        logs = target
    return table


def principal(table: Floats) -> tuple[float, Floats]:
    """λmax and its right eigenvector, scaled to sum 1."""
    values, vectors = np.linalg.eig(table)
    largest = values.real.argmax()
    vector = vectors[:, largest].real
    return float(values[largest].real), vector / vector.sum()


def named_shares(criteria: Sequence[str], weights: Floats) -> dict[str, float]:
    return dict(zip(criteria, (weights / weights.sum()).tolist(), strict=True))
