import csv
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pytest import approx

from core.decision import sensitivity
from core.decision.matrix import DecisionMatrix, Direction
from core.decision.matrix_table import MissingCellsError, read_matrix
from core.decision.topsis import topsis
from core.decision.validation import objective_validation
from core.decision.verdict import verdict
from core.decision.vikor import vikor
from core.decision.weights_table import read_weights
from core.errors import ChestrankError
from core.tables.write import csv_bytes
from core.upload import Upload


def matrix_of(rows, criteria=None):
    values = np.array(rows, dtype=float)
    criteria = tuple(criteria or "xyz"[: values.shape[1]])
    names = tuple("ABCDEFGH"[: len(rows)])
    return DecisionMatrix(names, criteria, (Direction.MAX,) * len(criteria), values)


def upload(text):
    return Upload("t.csv", text.encode())


def rank_case(case, as_table):
    rows = enumerate(zip(case["weights"], case["directions"], strict=True), 1)
    weights = csv_bytes(["criterion", "weight", "direction"], ([f"C{n}", *row] for n, row in rows))
    typed = read_matrix(as_table(case["matrix"], "T"), read_weights(Upload("w.csv", weights)))
    return vikor(typed.matrix, typed.weights, case["v"])


def test_reference_rankings(reference, as_table):
    for case in reference("vikor", "published", "constructed"):
        ranking, expected = rank_case(case, as_table), case["expected"]
        for name in "S", "R", "Q", "rank", "DQ":
            assert getattr(ranking, name.lower()) == approx(expected[name], abs=1e-9), case["id"]
        assert ranking.advantage is expected["acceptable_advantage"], case["id"]
        assert ranking.stability is expected["acceptable_stability"], case["id"]
        assert set(ranking.compromise) == {f"T{n}" for n in expected["compromise_set"]}, case["id"]
        assert all(name in verdict(ranking) for name in ranking.compromise), case["id"]


def test_reference_invalid_rankings(reference, as_table):
    messages = {
        "missing_value": r"missing in cell C2 \(T1, C2\)",
        "negative_weight": "cell B3: the weight of 'C2' is negative",
        "v_outside_0_1": "v is 1.5",
    }
    for case in reference("vikor", "invalid"):
        with pytest.raises(ChestrankError, match=messages[case["expected"]["error"]]):
            rank_case(case, as_table)


def test_a_published_matrix_ranks_once_its_incomplete_rows_are_dropped(data):
    path = data / "reference" / "bemd_3dcnn_table4.csv"
    with pytest.raises(MissingCellsError) as raised:
        read_matrix(path)
    assert len(raised.value.cells) == 3
    typed = read_matrix(path, drop=[technique for technique, _ in raised.value.cells])
    assert typed.unused == ("images", "classes", "partitioning")
    ranking = vikor(typed.matrix)
    results = path.with_name("bemd_3dcnn_table4_vikor_equal_weights.csv").read_text("utf-8")
    for expected, row in zip(csv.DictReader(results.splitlines()), ranking.order, strict=True):
        assert typed.matrix.techniques[row] == expected["technique"]
        found = [ranking.s[row], ranking.r[row], ranking.q[row]]
        assert found == approx([float(expected[name]) for name in "SRQ"], abs=1e-9)
    assert ranking.compromise == ("BEMD-3DCNN",)
    assert len(read_matrix(path, drop=["Accuracy", "specificity"]).matrix.techniques) == 20


def test_known_spellings_bring_their_directions_and_meet_their_weights():
    table = upload(
        "model,Sensitivity (%),Error Rate,Latency [ms],price\nA,90,0.1,5,3\nB,80,0.2,9,4"
    )
    assert read_matrix(table).matrix.directions == ("max", "min", "min")
    weights = upload("Criterion;Weight;Direction\nrecall;2;Max\nerror_rate;1;\nPRICE;1;")
    typed = read_matrix(table, read_weights(weights))
    assert typed.weights == {"Sensitivity (%)": 2, "Error Rate": 1, "price": 1}
    assert typed.matrix.directions == ("max", "min", "max")
    assert typed.notes == ("'price' has no direction, so larger is taken as better.",)


def test_a_total_row_and_mixed_units_are_pointed_out():
    typed = read_matrix(upload("model,accuracy\nA,0.97\nB,95\nTotal,95.97"))
    assert typed.matrix.techniques == ("A", "B")
    assert "left out as a total" in typed.notes[0]
    assert "mix fractions with percentages" in typed.notes[1]


@pytest.mark.parametrize(
    ("matrix", "weights", "message"),
    [
        ("m,x\nA,1", None, "known criterion"),
        ("recall,accuracy\n1,1", None, "names first"),
        ("m,recall\nA,1\nA,2", None, "cell A3: 'A' is listed twice"),
        ("m,x\nA,1", "y,1,max", "cell A2: 'y' must name"),
        ("m,x\nA,1", "x,1,up", "cell C2: 'up' is no direction"),
        ("m,x\nA,1", "x,0,max", "every weight is 0"),
        ("m,recall\nA,1", "recall,1,\nsensitivity,1,", "cell A3: 'recall' already has a weight"),
    ],
)
def test_faulty_matrices_and_weights_are_refused(matrix, weights, message):
    with pytest.raises(ChestrankError, match=message):
        table = weights and read_weights(upload(f"criterion,weight,direction\n{weights}"))
        read_matrix(upload(matrix), table)


values = arrays(float, (5, 3), elements=st.integers(0, 20))
weightings = st.fixed_dictionaries(dict.fromkeys("xyz", st.integers(1, 9)))


@given(values, weightings, st.permutations("ABCDE"), st.floats(0.01, 1000), st.floats(0, 1))
def test_order_units_and_sign_change_nothing(rows, weights, order, unit, v):
    before = vikor(matrix_of(rows), weights, v)
    changed = matrix_of(rows * [unit, -1, 1] + [0, 0, 7])
    changed = replace(changed, directions=(Direction.MAX, Direction.MIN, Direction.MAX))
    after = vikor(changed.select(techniques=order), dict(reversed(weights.items())), v)
    assert after.q[np.argsort(order)] == approx(before.q, abs=1e-9)
    assert set(after.compromise) == set(before.compromise)


@given(values, weightings, st.floats(0, 1))
def test_a_technique_best_on_everything_is_first(rows, weights, v):
    ranking = vikor(matrix_of([*rows, rows.max(0) + 1]), weights, v)
    assert ranking.leaders == ("F",)
    assert topsis(ranking).closeness[-1] == 1
    assert sensitivity.tipping_points(ranking) == []


def test_the_verdict_on_typed_figures_admits_that_the_uncertainty_is_unknown():
    assert verdict(vikor(matrix_of([[3], [2.9], [1]]))) == (
        "A ranks first, but by too little to set it apart from B; "
        "the figures were typed in, so the uncertainty is unknown."
    )


def test_the_smallest_weight_change_that_unseats_the_winner():
    ranking = vikor(matrix_of([[1, 0], [0, 1]]), {"x": 0.7, "y": 0.3})
    found = {
        tip.criterion: (tip.tips_at, tip.winner) for tip in sensitivity.tipping_points(ranking)
    }
    assert found == {"x": (0.499, "B"), "y": (0.501, "B")}
    assert sensitivity.by_expert(ranking, {"Bo": {"x": 1, "y": 2}})["Bo"].leaders == ("B",)


def test_v_moves_first_place_from_the_all_rounder_to_the_best_sum():
    sweep = sensitivity.over_v(vikor(matrix_of([[10, 10, 0], [6, 6, 6], [0, 0, 10]])))
    assert [(r.v, r.leaders) for r in (sweep[0], sweep[-1])] == [(0, ("B",)), (1, ("A",))]


def test_leaving_out_a_loser_shows_a_rank_reversal(reference, as_table):
    cases = {case["id"]: case for case in reference("vikor", "constructed")}
    without = sensitivity.without_each_rival(rank_case(cases["rank-reversal-before"], as_table))
    assert set(without) == {"T1", "T2", "T4"}
    assert without["T4"].q == approx(cases["rank-reversal-after"]["expected"]["Q"])


def test_counting_accuracy_once_can_change_the_winner():
    same = ("average_accuracy", "precision_micro", "recall_micro")
    rows = [[0.94, 0.9, 0.9, 0.6, 0.5], [0.87, 0.8, 0.8, 0.7, 0.8]]
    ranking = vikor(matrix_of(rows, [*same, "precision_macro", "recall_macro"]))
    assert sensitivity.redundant_criteria(ranking) == [same]
    merged = sensitivity.with_redundant_merged(ranking)
    assert list(merged.weights.values()) == approx([1 / 3] * 3)
    assert (ranking.leaders, merged.leaders) == (("A",), ("B",))


def test_topsis_on_a_case_worked_by_hand():
    # Both columns have length 5, so A lies 0.75 / 5 from the worst and 0.25 / 5 from the best.
    found = topsis(vikor(matrix_of([[4, 3], [3, 4]]), {"x": 0.75, "y": 0.25}))
    assert found.closeness == approx([0.75, 0.25])
    assert found.agrees


def test_objective_validation_gives_each_groups_mean_and_sd():
    found = objective_validation(vikor(matrix_of([[0], [4], [1], [3]])), groups=2)
    assert [(group.techniques, group.mean) for group in found.groups] == [
        (("B", "D"), 0.125),
        (("C", "A"), 0.875),
    ]
    assert found.groups[0].sd == approx(0.25 / 2**0.5)
    assert found.passed
    assert not objective_validation(vikor(matrix_of([[1], [1]]))).passed


@pytest.mark.parametrize(
    ("rival", "unbeaten"), [((0.8, 0.2), "first"), ((0.5, 0.19), None), ((0.9, 0.2), None)]
)
def test_a_leader_is_unbeaten_only_if_no_rival_is_better_on_anything(rival, unbeaten):
    values = np.array([(0.9, 0.2), rival, (0.1, 0.9)])
    directions = (Direction.MAX, Direction.MIN)
    matrix = DecisionMatrix(("first", "rival", "last"), ("a", "b"), directions, values)
    assert vikor(matrix).unbeaten == unbeaten
