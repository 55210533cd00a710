"""The short cuts that keep a long ranking quick give what brute force gives."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from core.decision import sensitivity
from core.decision.matrix import DecisionMatrix, Direction
from core.decision.vikor import TIE, ranks, vikor

DIRECTIONS = (Direction.MAX, Direction.MIN, Direction.MAX)
WEIGHTS = {"x": 0.5, "y": 0.3, "z": 0.2}


def ranking_of(values, v=0.5):
    names = tuple(map(str, range(len(values))))
    return vikor(DecisionMatrix(names, tuple(WEIGHTS), DIRECTIONS, values * 1.0), WEIGHTS, v)


@given(arrays(int, (3, 12), elements=st.integers(0, 8)))
def test_a_rank_counts_those_ahead_by_more_than_a_tie(steps):
    scores = steps * TIE / 2
    assert (ranks(scores) == 1 + (scores[:, None] < scores[..., None] - TIE).sum(-1)).all()


@pytest.mark.parametrize("seed", range(10))
def test_no_rival_that_is_passed_over_would_change_any_q(seed):
    ranking = ranking_of(np.random.default_rng(seed).integers(0, 5 + 10 * seed, (30, 3)))
    names, tried = ranking.matrix.techniques, sensitivity.without_each_rival(ranking)
    for rival in set(names) - {*tried, ranking.leaders[0]}:
        others = ranking.matrix.select(techniques=[name for name in names if name != rival])
        assert vikor(others, WEIGHTS).q == pytest.approx(np.delete(ranking.q, int(rival)))


def test_the_rivals_that_are_tried_do_not_grow_with_the_field():
    ranking = ranking_of(np.random.default_rng(0).random((1000, 3)))
    assert len(sensitivity.without_each_rival(ranking)) <= 2 * (len(WEIGHTS) + 2)


@pytest.mark.parametrize("seed", range(5))
def test_first_place_changes_at_a_tipping_point_and_not_a_step_before(seed):
    ranking = ranking_of(np.random.default_rng(seed).random((40, 3)), v=seed / 4)

    def leaders(criterion, weight):
        rest = (1 - weight) / (1 - WEIGHTS[criterion])
        weights = {key: share * rest for key, share in WEIGHTS.items()} | {criterion: weight}
        return vikor(ranking.matrix, weights, ranking.v).leaders

    found = sensitivity.tipping_points(ranking)
    assert found
    for tip in found:
        assert leaders(tip.criterion, tip.tips_at) == (tip.winner,) != ranking.leaders
        assert ranking.leaders[0] in leaders(
            tip.criterion, tip.tips_at - np.sign(tip.change) / 1000
        )
