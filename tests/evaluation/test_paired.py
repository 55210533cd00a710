import json

import numpy as np
import pytest
from scipy.stats import ttest_rel
from sklearn.metrics import precision_recall_fscore_support

from benchmarks.bootstrap import synthetic_predictions
from core.errors import ChestrankError
from core.evaluation.paired import validation_against_test
from core.evaluation.predictions import predictions_from_texts
from core.evaluation.task import Task, TaskKind

TASK = Task(TaskKind.MULTI_CLASS, ("a", "b", "c"))


def said(truth, calls):
    return predictions_from_texts(TASK, [*map(str, range(len(truth)))], truth, {"net": calls})


def rows(validation, test):
    return {row["Score"]: row for row in validation_against_test(validation, test)}


def test_scores_and_t_agree_with_scikit_learn_and_scipy():
    sets = ("aaaabbbbccc", "aaabbbccccc"), ("aaaabbbbcccc", "aabbbaaaccaa")
    before, after = (
        np.array(precision_recall_fscore_support([*t], [*c], average=None)[:3]) for t, c in sets
    )
    found = rows(*(said(*each) for each in sets))
    for score, part in ("Recall, over labels", np.s_[1]), ("c, over measures", np.s_[:, 2]):
        t, p = ttest_rel(after[part], before[part])
        expected = {"Validation": before[part].mean(), "Test": after[part].mean(), "t": t, "p": p}
        assert {key: found[score][key] for key in expected} == pytest.approx(expected)


def test_a_label_that_one_set_lacks_is_left_out_and_equal_pairs_have_no_t():
    found = rows(said("aabb", "aabb"), said("aabbcc", "aabbcc"))
    assert "c, over measures" not in found
    assert (found["F1, over labels"]["Difference"], found["F1, over labels"]["p"]) == (0, None)
    assert rows(said("aa", "aa"), said("bb", "bb")) == {}


def recall_interval(accuracies, cases, seed, per_patient=1):
    sets = (
        synthetic_predictions(TaskKind.BINARY, [accuracy], cases, 2 * seed + n, per_patient)
        for n, accuracy in enumerate(accuracies)
    )
    row = rows(*sets)["Recall, over labels"]
    return row["95% from"], row["95% to"]


def test_the_interval_covers_the_true_difference():
    intervals = [recall_interval((0.85, 0.7), 80, seed) for seed in range(40)]
    assert sum(low < -0.15 < high for low, high in intervals) >= 35
    # By the normal approximation, 2 × 1.96 × √((0.85 × 0.15 + 0.7 × 0.3) / 80).
    assert np.diff(intervals).mean() == pytest.approx(0.255, rel=0.1)


def test_more_scans_of_the_same_patients_do_not_narrow_the_interval():
    once, four_times = recall_interval((0.8, 0.8), 50, 0), recall_interval((0.8, 0.8), 200, 0, 4)
    assert np.diff(four_times) == pytest.approx(np.diff(once), rel=0.15)


@pytest.mark.parametrize("kind", TaskKind)
def test_a_fall_is_seen_on_every_kind_of_task(kind):
    validation = synthetic_predictions(kind, [1], 60, 0)
    tests = (synthetic_predictions(kind, [accuracy], 60, 1) for accuracy in (1, 0.3))
    table = [row for test in tests for row in validation_against_test(validation, test)]
    perfect, fallen = (row for row in table if row["Score"] == "F1, over labels")
    assert perfect["Difference"] == 0
    assert fallen["95% to"] < 0
    json.dumps(table, allow_nan=False)


def test_two_tasks_cannot_be_compared():
    with pytest.raises(ChestrankError, match="same task"):
        validation_against_test(said("ab", "ab"), synthetic_predictions(TaskKind.BINARY, [1], 9, 0))
