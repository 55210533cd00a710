from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from benchmarks.bootstrap import synthetic_predictions, winners
from core.decision.matrix import Direction
from core.decision.uncertainty import Resamples, uncertainty
from core.decision.verdict import verdict
from core.decision.vikor import vikor
from core.evaluation.bootstrap import bootstrap, independent_units, resample_counts
from core.evaluation.contest import contest
from core.evaluation.criteria import decision_matrix, measurable
from core.evaluation.predictions import Predictions
from core.evaluation.task import TaskKind

BINARY = TaskKind.BINARY


def with_twin(predictions):
    calls = predictions.calls[[0, *range(len(predictions.calls))]]
    return replace(predictions, techniques=("twin", *predictions.techniques), calls=calls)


@pytest.mark.parametrize("kind", TaskKind)
def test_a_resample_equals_scoring_the_drawn_cases(kind):
    whole = synthetic_predictions(kind, [0.9, 0.6], 120, seed=0, per_patient=3)
    scores = np.random.default_rng(0).integers(0, 11, whole.calls.shape) / 10
    keys = [key for key in measurable(kind) if key != "brier_score"]
    found = bootstrap(replace(whole, scores=scores), 2, keys, seed=5)
    counts = next(resample_counts(independent_units(whole), 1000, seed=5))[7]
    drawn = np.repeat(np.arange(120), counts.astype(int))
    arrays = whole.truth[drawn], whole.calls[:, drawn], scores[:, drawn]
    sample = Predictions(whole.task, whole.cases, whole.techniques, *arrays)
    assert found.values[7] == approx(decision_matrix(sample, 2, keys).values, abs=1e-12)


def test_patients_and_groups_chain_cases_together_and_a_blank_joins_nothing():
    predictions = replace(
        synthetic_predictions(BINARY, [0.9], 6, seed=0),
        patient=np.array(["p", "", "p", "", "", "g"]),
        group=np.array(["", "", "g", "g", "", ""]),
    )
    assert independent_units(predictions).tolist() == [0, 1, 0, 0, 2, 3]


@pytest.mark.parametrize("per_patient", [1, 8])
def test_an_interval_is_as_wide_as_the_number_of_patients_implies(per_patient):
    found = contest(synthetic_predictions(BINARY, [0.8], 4000, 0, per_patient))
    accuracy, (low, high) = (
        found.ranking.matrix.values[0, 0],
        found.uncertainty.criterion_intervals[0, 0],
    )
    error = (accuracy * (1 - accuracy) * per_patient / 4000) ** 0.5
    assert high - low == approx(2 * 1.96 * error, rel=0.1)


@pytest.mark.parametrize("kind", TaskKind)
def test_twins_cannot_be_told_apart(kind):
    found = contest(with_twin(synthetic_predictions(kind, [0.9, 0.5], 500, seed=0)))
    assert (
        found.verdict
        == "twin and technique 0 cannot be told apart on these cases: they tie for first."
    )
    assert found.uncertainty.chance_first.tolist() == [0.5, 0.5, 0]
    assert found.uncertainty.rank_intervals.tolist() == [[1, 1], [1, 1], [3, 3]]


def test_a_far_better_technique_wins_but_not_on_a_handful_of_patients():
    found = contest(synthetic_predictions(BINARY, [0.5, 1], 500, seed=0))
    assert found.verdict == "technique 1 is the clear winner, first in 100% of resamples."
    few = contest(synthetic_predictions(BINARY, [0.5, 1], 500, seed=0, per_patient=25))
    assert few.uncertainty.clear_winner is None
    assert "so few patients (20;" in few.verdict


def test_a_near_miss_says_how_far_it_is_from_a_clear_win():
    matrix = decision_matrix(synthetic_predictions(BINARY, [0.9, 0.6], 100, seed=0))
    values = np.array([matrix.values] * 984 + [matrix.values[::-1]] * 16)
    ranking = vikor(matrix)
    spread = uncertainty(ranking, Resamples(matrix.techniques, matrix.criteria, values, 100))
    assert verdict(ranking, spread) == (
        "technique 0 and technique 1 cannot be told apart on these cases: technique 0 ranks first, "
        "but beats technique 1 in 98.4% of resamples, short of the 99% that a clear win needs on "
        "100 patients."
    )


def test_a_typed_in_criterion_keeps_its_value_and_can_part_twins():
    predictions = with_twin(synthetic_predictions(BINARY, [0.9], 200, seed=0))
    seconds = {"twin": 0.5, "technique 0": 2.0}
    matrix = decision_matrix(predictions).with_criterion("time_per_scan", Direction.MIN, seconds)
    found = uncertainty(vikor(matrix), bootstrap(predictions))
    assert found.clear_winner == "twin"
    assert found.criterion_intervals[:, -1].tolist() == [[0.5, 0.5], [2, 2]]


def test_equals_seldom_yield_a_winner_even_among_weak_rivals():
    named = winners(BINARY, [0.85, 0.85, 0.6, 0.6], cases=400, contests=300, per_patient=2)
    assert named.count(None) >= 0.95 * 300


def test_a_technique_five_points_better_is_nearly_always_named():
    named = winners(BINARY, [0.9, 0.85, 0.85, 0.85], cases=2000, contests=60)
    assert named.count("technique 0") >= 0.9 * 60
