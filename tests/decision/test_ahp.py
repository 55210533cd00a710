import math
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from core.decision.ahp import ahp, completed
from core.decision.choices import Merge, Method
from core.decision.judgement import Judgement, in_words, pair_order
from core.decision.pairwise_table import judgement_csv, read_judgement, read_judgements
from core.decision.panel import panel
from core.decision.questionnaire import SCALE, provisional, suggestions, worst_judgements
from core.errors import ChestrankError
from core.upload import Upload

ABCD = ("a", "b", "c", "d")
CYCLE = Judgement(ABCD[:3], {("a", "b"): 9, ("b", "c"): 9, ("c", "a"): 9})


def method_of(key):
    return Method(key.replace("_", "-"))


def typed(text):
    return read_judgement(Upload("t.csv", text.encode()))


def test_reference_experts(reference, as_table):
    for case in reference("ahp", "published", "constructed", "incomplete"):
        judgement, expected = read_judgement(as_table(case["matrix"], "C")), case["expected"]
        close = {"abs": case.get("tolerance", 1e-9)}
        for method, weights in expected["weights"].items():
            found = ahp(judgement, method_of(method))
            assert list(found.weights.values()) == approx(weights, **close), case["id"]
            assert found.lambda_max == approx(expected["lambda_max"], **close), case["id"]
            assert found.cr == approx(expected["CR"], **close), case["id"]
            assert found.acceptable == expected.get("acceptable", True), case["id"]
        for filled in expected.get("completion", []):
            row, column = filled["pair"]
            assert completed(judgement)[row - 1, column - 1] == approx(filled["value"], **close)
        if worst := expected.get("worst_judgement"):
            misfit = worst_judgements(judgement)[0]
            assert misfit.pair == tuple(f"C{number}" for number in worst["pair"])
            assert [misfit.factor, misfit.implied] == approx(
                [worst["factor"], worst["implied_ratio"]]
            )


def test_reference_invalid_tables(reference, as_table):
    messages = {
        "not_reciprocal": "cell B3.*not the reciprocal",
        "not_positive": "cell C2.*not a positive",
        "comparisons_not_connected": "not connected: nothing links C1, C2 with C3, C4",
    }
    for case in reference("ahp", "invalid"):
        with pytest.raises(ChestrankError, match=messages[case["expected"]["error"]]):
            ahp(read_judgement(as_table(case["matrix"], "C")))


def test_reference_panels(reference, as_table):
    for case in reference("ahp", "panel"):
        experts = read_judgements([as_table(table, "C") for table in case["experts"]])
        expected = case["expected"]["accepted_only"]
        crs = [ahp(judgement).cr for judgement in experts.values()]
        assert crs == approx(case["expected"]["expert_CR"], abs=1e-9)
        if "error" in expected:
            with pytest.raises(ChestrankError, match="No expert is consistent"):
                panel(experts)
            continue
        merges = {
            Merge.JUDGEMENTS: expected["AIJ"]["weights"],
            Merge.WEIGHTS: expected["AIP_arithmetic"],
        }
        for merge, by_method in merges.items():
            for method, weights in by_method.items():
                found = panel(experts, method_of(method), merge)
                assert list(found.weights.values()) == approx(weights, abs=1e-9)
        assert found.merged.table() == approx(np.array(expected["AIJ"]["matrix"]), abs=1e-9)
        assert found.cr == approx(expected["AIJ"]["CR"], abs=1e-9)
        assert found.consensus == approx(expected["consensus"], abs=1e-9)


def test_a_panel_says_who_was_left_out_and_why():
    sound = Judgement(("c", "b", "a"), {("a", "b"): 2, ("b", "c"): 2, ("a", "c"): 4})
    found = panel({"Ada": CYCLE, "Bo": sound, "Cy": Judgement(CYCLE.criteria)})
    assert found.weights == approx({"a": 4 / 7, "b": 2 / 7, "c": 1 / 7})
    assert [expert.left_out for expert in found.experts] == [
        "the consistency ratio is 6.130, above 0.1",
        None,
        "the answers do not connect all the criteria",
    ]
    assert found.consensus is None
    with pytest.raises(ChestrankError, match="differ in their criteria: d"):
        panel({"Bo": sound, "Di": Judgement(ABCD)})


@pytest.mark.parametrize(
    "text",
    [
        ",a,b,c\na,1,0.33,7\nb,3,1,9\nc,0.14,0.11,1",
        ",a,b,c\na,1,0.333,7\nb,,1,9\nc,,,1",
        ",a,b,c\na\nb,3\nc,1/7,1/9",
        "x;a;b;c\nC;0,143;0,11;1\nA;1;0,3;7\nB;3;1;9",
        ",a,b,c\na,1,03-Jan,7\nb,3,1,9\nc,2024-07-01 00:00:00,1/9/2024,1",
    ],
)
def test_pairwise_tables_as_people_type_them(text):
    assert typed(text).answers == approx({("a", "b"): 1 / 3, ("a", "c"): 7, ("b", "c"): 9})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (",a,b\na,1,03-Jan\nb,,1", "cell C2: '03-Jan' is a date"),
        (",a,b\na,1,45294\nb,3,1", "cell C2: '45294' is not a positive ratio"),
        (",a,b\na,1,8\nb,0.11,1", "cell B3.*not the reciprocal"),
        (",a,b\na,2,3\nb,,1", "cell B2.*with itself"),
        (",a,b\na,1,3\nz,,1", "cell A3: 'z' has no column"),
        (",a,b,c\na,1,3,3\nb,,1,3", "'c' has no row"),
    ],
)
def test_a_faulty_pairwise_table_names_the_place(text, message):
    with pytest.raises(ChestrankError, match=message):
        typed(text)


def test_an_unanswered_pair_never_counts_as_equal():
    judgement = Judgement(ABCD)
    assert provisional(judgement).weights == {}
    judgement = judgement.with_answer("c", "d", 3)
    so_far = provisional(judgement)
    assert so_far.weights == approx({"c": 0.75, "d": 0.25})
    assert (so_far.unweighed, so_far.cr) == (("a", "b"), None)
    judgement = judgement.with_answer("b", "c", 2).with_answer("b", "a", 1)
    so_far = provisional(judgement)
    assert so_far.weights == approx({"a": 6 / 16, "b": 6 / 16, "c": 3 / 16, "d": 1 / 16})
    assert (so_far.cr, so_far.complete) == (None, False)
    assert provisional(judgement.with_answer("d", "a", 9)).acceptable is False


def test_answering_again_replaces_the_answer_in_either_direction():
    judgement = Judgement(ABCD[:2]).with_answer("a", "b", 5).with_answer("b", "a", 4)
    assert judgement.ratio("a", "b") == 0.25
    assert provisional(judgement).cr == 0


@pytest.mark.parametrize("ratio", [0, -3, math.nan, math.inf])
def test_a_judgement_is_valid_once_built(ratio):
    with pytest.raises(ChestrankError, match="positive ratio"):
        Judgement(ABCD, {("a", "b"): ratio})


def test_the_first_suggestion_mends_a_planted_slip():
    weights = dict(zip("abcde", [8, 4, 2, 2, 1], strict=True))
    answers = {(x, y): weights[x] / weights[y] for x, y in combinations(weights, 2)}
    sound = Judgement(tuple(weights), answers)
    best = suggestions(sound.with_answer("b", "e", 1 / 4))[0]
    assert (best.pair, best.suggested, best.cr) == (("b", "e"), 4, approx(0))
    assert suggestions(sound) == []


def test_answers_are_read_back_with_the_weightier_first():
    assert in_words("a", "b", 1 / 5) == "b matters strongly more than a (5 times)."
    assert in_words("a", "b", 1) == "a and b matter equally."


@given(st.lists(st.floats(1, 9), min_size=2, max_size=9), st.sampled_from(Method))
def test_the_first_questions_recover_a_consistent_experts_weights(values, method):
    weights = {f"c{number}": value / sum(values) for number, value in enumerate(values)}
    order = pair_order(tuple(weights))
    assert sorted(order) == list(combinations(weights, 2))
    answers = {(x, y): weights[x] / weights[y] for x, y in order[: len(values) - 1]}
    assert ahp(Judgement(tuple(weights), answers), method).weights == approx(weights)


@given(st.lists(st.sampled_from(SCALE), min_size=3, max_size=6), st.permutations(ABCD))
def test_order_of_criteria_and_a_saved_table_change_nothing(ratios, order):
    judgement = Judgement(ABCD, dict(zip(pair_order(ABCD), ratios, strict=False)))
    saved = read_judgement(Upload("t.csv", judgement_csv(judgement.among(order))))
    assert ahp(saved).weights == approx(ahp(judgement).weights)
