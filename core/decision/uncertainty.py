"""How far a ranking depends on which patients happened to be tested."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from core.decision.matrix import Floats, positions
from core.decision.vikor import Ranking, ranks, vikor_scores

# Either of two equal techniques may happen to lead, so false claims come to about twice 2%.
CLEAR_LEAD = 0.98
# A bootstrap of few patients understates how much the next few could differ.
CLEAR_LEAD_ON_FEW, FEW_UNITS = 0.99, 300
FEWEST_UNITS = 30
_INTERVAL = (0.025, 0.975)

StandardErrors = Mapping[str, Mapping[str, float]]  # by criterion, then by technique


@dataclass(frozen=True, eq=False)
class Resamples:
    """The decision matrix of each resample: `values` is resamples by techniques by criteria.

    `units` is the number of independent patients, groups or cases that were drawn from.
    """

    techniques: tuple[str, ...]
    criteria: tuple[str, ...]
    values: Floats
    units: int


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """Arrays follow the ranking's matrix. Intervals cover 95%, low and high on the last axis.

    `behind` is the share of resamples in which a technique ranks below the leader. From
    `lead_needed` on, it is beaten.
    `contenders` are the leader and those that cannot be told apart from it, best first.
    """

    criterion_intervals: Floats
    chance_first: Floats
    rank_intervals: NDArray[np.intp]
    behind: Floats
    contenders: tuple[str, ...]
    resamples: int
    units: int
    lead_needed: float

    @property
    def clear_winner(self) -> str | None:
        sole = len(self.contenders) == 1 < len(self.chance_first)
        return self.contenders[0] if sole else None


def uncertainty(
    ranking: Ranking, resamples: Resamples, errors: StandardErrors | None = None
) -> Uncertainty:
    """Ranks every resample with the ranking's weights.

    Criteria that the predictions do not give vary by their `errors`, or else keep their values.
    """
    matrix = ranking.matrix
    rows = positions("technique", matrix.techniques, resamples.techniques)
    # Resamples lie side by side in memory, so that each sum and extreme runs over all at once.
    values = np.empty((len(resamples.values), *matrix.values.shape), order="F")
    values[:] = matrix.values
    for column, criterion in enumerate(matrix.criteria):
        if criterion in matrix.measured:
            values[..., column] = resamples.values[:, rows, resamples.criteria.index(criterion)]
        elif errors and criterion in errors:
            spreads = [errors[criterion][technique] for technique in matrix.techniques]
            noise = np.random.default_rng(list(criterion.encode())).normal(size=values.shape[:2])
            values[..., column] += noise[:, np.argsort(np.argsort(matrix.techniques))] * spreads
    rank = ranks(vikor_scores(values * matrix.signs, ranking.weight_vector, ranking.v)[2])
    first = rank == 1
    behind = (rank > rank[:, ranking.order[:1]]).mean(0)
    needed = CLEAR_LEAD_ON_FEW if resamples.units < FEW_UNITS else CLEAR_LEAD
    beaten = (behind >= needed) & (ranking.rank > 1) & (resamples.units >= FEWEST_UNITS)
    return Uncertainty(
        # Sorting first is quicker than the selection that quantile makes among unsorted values.
        np.quantile(np.sort(values.T), _INTERVAL, axis=-1, overwrite_input=True).T,
        (first / first.sum(1, keepdims=True)).mean(0),
        np.quantile(rank, _INTERVAL, axis=0, method="inverted_cdf").T.astype(np.intp),
        behind,
        tuple(matrix.techniques[row] for row in ranking.order if not beaten[row]),
        len(values),
        resamples.units,
        needed,
    )
