"""From predictions to a ranking that says how far it can be trusted."""

from collections.abc import Sequence
from dataclasses import dataclass

from core.decision.uncertainty import Uncertainty, uncertainty
from core.decision.verdict import verdict
from core.decision.vikor import Ranking, vikor
from core.decision.weights_table import WeightsTable, apply_weights, match_criteria
from core.evaluation.bootstrap import bootstrap
from core.evaluation.criteria import decision_matrix, measurable
from core.evaluation.predictions import Predictions


@dataclass(frozen=True)
class Contest:
    ranking: Ranking
    uncertainty: Uncertainty

    @property
    def verdict(self) -> str:
        return verdict(self.ranking, self.uncertainty)


def contest(
    predictions: Predictions,
    weights: WeightsTable | None = None,
    *,
    criteria: Sequence[str] | None = None,
    v: float = 0.5,
    beta: float = 1.0,
    seed: int = 0,
) -> Contest:
    """Ranks on what the weights name or else equally on `criteria`, by default the paper's."""
    keys = list(match_criteria(weights, measurable(predictions.task.kind))) if weights else criteria
    ranking = vikor(*apply_weights(decision_matrix(predictions, beta, keys), weights), v=v)
    return Contest(ranking, uncertainty(ranking, bootstrap(predictions, beta, keys, seed=seed)))
