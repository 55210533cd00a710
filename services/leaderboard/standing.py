"""One benchmark, ranked by one round's weights."""

import pickle
from dataclasses import dataclass
from functools import cached_property, lru_cache

from core.decision.matrix import DecisionMatrix
from core.decision.uncertainty import Resamples, StandardErrors, Uncertainty, uncertainty
from core.decision.verdict import listed, verdict
from core.decision.vikor import Ranking, vikor
from core.errors import ChestrankError
from core.evaluation.bootstrap import bootstrap
from core.evaluation.catalogue import Criterion, Origin, criterion_name, spelt_as
from core.evaluation.criteria import decision_matrix
from core.evaluation.predictions import Predictions
from models.explain.methods import Method
from services.benchmarks import Benchmark, find_benchmark
from services.leaderboard.explanations import (
    HEAT_CRITERIA,
    counted_method,
    recorded_figures,
    standard_errors,
)
from services.leaderboard.figures import typed_figures
from services.panel.rounds import Round, list_rounds
from services.panel.weighing import Weighing, weighing
from services.roles import Account, NotAllowedError

SEED = 0
EXAMPLE_WARNING = (
    "This is an example: real techniques on public images. In such sets an image's source "
    "often gives its class away, so high scores are weak evidence."
)


@dataclass(frozen=True)
class Choice:
    """With no round named, the current one. `heat_maps` is the method whose figures count."""

    benchmark_id: str
    round_id: int | None = None
    v: float = 0.5
    beta: float = 1.0
    heat_maps: str | None = None


@dataclass(frozen=True)
class Standing:
    """`asked` gives the round's criterion behind each column, if the panel's weights apply.

    `typed` are the columns that were typed in. `notes` say what is doubtful or left out.
    """

    choice: Choice
    benchmark: Benchmark
    weighing: Weighing
    ranking: Ranking
    uncertainty: Uncertainty | None
    asked: dict[str, str]
    typed: frozenset[str]
    weights_source: str
    notes: tuple[str, ...]
    errors: StandardErrors  # of the heat-map criteria

    @property
    def heat_maps(self) -> Method | None:
        """The method behind the heat-map criteria, if any of them is ranked on."""
        return counted_method(self.benchmark, self.choice.heat_maps) if self.errors else None

    @property
    def verdict(self) -> str:
        return verdict(self.ranking, self.uncertainty)

    @cached_property
    def order(self) -> list[str]:
        return [self.ranking.matrix.techniques[row] for row in self.ranking.order]


def standing(actor: Account, choice: Choice) -> Standing:
    benchmark = find_benchmark(choice.benchmark_id)
    found = weighing(actor, _round(benchmark, choice.round_id).id)
    matrix, resamples = _own_columns(benchmark, found.round, choice.beta)
    method = counted_method(benchmark, choice.heat_maps)
    matrix, typed, notes = _with_outside_columns(matrix, benchmark, found.round, method)
    asked = {
        column: criterion.key
        for criterion in found.round.criteria
        for column in spelt_as(criterion.key, matrix.criteria)[:1]
    }
    weights, source = None, found.summary
    if benchmark.typed and (benchmark.typed.weights or not (found.weights and asked)):
        # The panel has no say here, so the matrix is ranked as it came.
        weights, asked, notes = benchmark.typed.weights, {}, []
        if weights:
            source = "Weights were uploaded with the matrix."
        elif found.weights:
            source = "Weights are equal, as the panel weighed none of this matrix's columns."
    elif found.weights:
        weights = {column: found.weights[key] for column, key in asked.items()}
        unasked = (criterion_name(column) for column in matrix.criteria if column not in asked)
        notes += [f"{name} does not count: the panel did not weigh it." for name in unasked]
    notes += benchmark.doubts
    ranking = vikor(matrix, weights, choice.v)
    errors = standard_errors(
        benchmark, [c for c in ranking.matrix.criteria if c not in typed], method
    )
    spread = _uncertainty(resamples, pickle.dumps((ranking, errors))) if resamples else None
    return Standing(
        choice, benchmark, found, ranking, spread, asked, typed, source, tuple(notes), errors
    )


def _round(benchmark: Benchmark, round_id: int | None) -> Round:
    for round_ in list_rounds(benchmark.kind):
        if round_id in (None, round_.id):
            return round_
    raise NotAllowedError(f"That round is not for a {benchmark.kind} task.")


# Predictions compare by identity, so no array is hashed.
@lru_cache(maxsize=16)
def _measured(
    predictions: Predictions, keys: tuple[str, ...], beta: float
) -> tuple[DecisionMatrix, Resamples]:
    return decision_matrix(predictions, beta, keys), bootstrap(predictions, beta, keys, seed=SEED)


@lru_cache(maxsize=16)
def _uncertainty(resamples: Resamples, pickled: bytes) -> Uncertainty:
    """Pickled, a ranking and its errors are a key that changes whenever any part of them does."""
    ranking, errors = pickle.loads(pickled)
    return uncertainty(ranking, resamples, errors)


@lru_cache(maxsize=64)
def _why_unmeasurable(predictions: Predictions, criterion: Criterion) -> str | None:
    try:
        decision_matrix(predictions, criteria=[criterion.key])
    except ChestrankError as error:
        return str(error)
    return None


def _own_columns(
    benchmark: Benchmark, round_: Round, beta: float
) -> tuple[DecisionMatrix, Resamples | None]:
    predictions = benchmark.predictions
    if predictions is None:
        assert benchmark.typed
        return benchmark.typed.matrix, None
    keys = tuple(
        criterion.key
        for criterion in round_.criteria
        if criterion.origin is not Origin.OUTSIDE
        and not (criterion.origin is Origin.SCORES and _why_unmeasurable(predictions, criterion))
    )
    if not keys:
        raise ChestrankError(
            f"No criterion of round {round_.number} can be measured from these predictions. "
            "Choose another round, or upload them with scores."
        )
    return _measured(predictions, keys, beta)


def _with_outside_columns(
    matrix: DecisionMatrix, benchmark: Benchmark, round_: Round, method: Method | None
) -> tuple[DecisionMatrix, frozenset[str], list[str]]:
    """Adds the round's other criteria where every technique has a figure, or says why not."""
    entered, gaps = typed_figures(benchmark.id), {}
    typed = set(matrix.criteria) - matrix.measured
    for criterion in round_.criteria:
        key = criterion.key
        if spelt_as(key, matrix.criteria):
            continue
        if criterion.origin is not Origin.OUTSIDE:
            predictions = benchmark.predictions
            why = predictions and _why_unmeasurable(predictions, criterion)
            gaps[criterion] = why or "the matrix has no such column."
            continue
        recorded = recorded_figures(benchmark, key, method)
        figures = recorded or entered.get(key, {})
        if key in HEAT_CRITERIA and not (method or figures):
            gaps[criterion] = "no heat-map method was measured for every technique."
            continue
        if lacking := [name for name in matrix.techniques if name not in figures]:
            whom = listed(lacking) if figures else "any technique"
            gaps[criterion] = f"there is no figure for {whom}. The admin can type it in."
            continue
        matrix = matrix.with_criterion(key, criterion.direction, figures)
        if not recorded:
            typed.add(key)
    return matrix, frozenset(typed), [f"{c.name} does not count: {why}" for c, why in gaps.items()]
