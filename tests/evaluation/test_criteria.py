import json

import numpy as np
import pytest
from pytest import approx
from sklearn import calibration, metrics

from core.errors import ChestrankError
from core.evaluation import breakdown
from core.evaluation.catalogue import CRITERIA, criteria_for, known_criterion
from core.evaluation.criteria import decision_matrix
from core.evaluation.curves import calibration_curve, roc_curve
from core.evaluation.predictions import predictions_from_texts
from core.evaluation.predictions_table import REQUIRED_COLUMNS, read_predictions
from core.evaluation.task import TaskKind, build_task
from core.tables.write import csv_bytes
from core.upload import Upload


@pytest.fixture(scope="module")
def reference(data):
    return json.loads((data / "reference" / "criteria.json").read_text())


def read_case(case):
    """A worked case, written out as a predictions table and read as a user's would be."""
    if "nodes" in case:
        labels, pairs = case["nodes"], zip(case["truth"], case["predicted"], strict=True)
    elif "truth" in case:
        labels = [f"L{number}" for number in range(len(case["truth"][0]))]
        pairs = [
            ["|".join(np.compress(row, labels)) for row in pair]
            for pair in zip(case["truth"], case["predicted"], strict=True)
        ]
    else:
        counts = case.get("counts")
        confusion = case.get("confusion") or [
            [counts[k] for k in r] for r in (("tp", "fn"), ("fp", "tn"))
        ]
        labels = [f"L{number}" for number in range(len(confusion))]
        pairs = [
            (labels[i], labels[j]) for (i, j), n in np.ndenumerate(confusion) for _ in range(n)
        ]
    table = csv_bytes(REQUIRED_COLUMNS, ([n, "T", *pair] for n, pair in enumerate(pairs)))
    kind = TaskKind(case["task"].replace("_", "-"))
    return read_predictions(
        Upload("t.csv", table), kind, "L0" if kind == "binary" else None, labels
    )


def test_reference_criteria(reference):
    seen = set()
    for case in reference["cases"]:
        if case["kind"] != "invalid":
            matrix = decision_matrix(read_case(case), case.get("beta", 1))
            assert matrix.by_technique()["T"] == approx(case["expected"], abs=1e-9), case["id"]
            assert {key for _, key in matrix.undefined} == set(case["undefined"]), case["id"]
            seen |= set(matrix.criteria)
    assert len(seen) == 24
    costs = {key for key in seen if CRITERIA[key].direction == "min"}
    assert costs == set(reference["conventions"]["cost_criteria"])


def test_reference_invalid_predictions(reference):
    messages = {"no_cases": "no rows", "unknown_label": "cell D2: the label 'pneumonia/fungal'"}
    invalid = [case for case in reference["cases"] if case["kind"] == "invalid"]
    assert len(invalid) == len(messages)
    for case in invalid:
        with pytest.raises(ChestrankError, match=messages[case["expected"]["error"]]):
            read_case(case)


def test_every_criterion_is_known_by_its_key_and_its_name():
    assert [len(criteria_for(kind)) for kind in TaskKind] == [6, 8, 4, 6]
    for key, criterion in CRITERIA.items():
        assert known_criterion(key) is known_criterion(criterion.name.upper()) is criterion


def scored(labels, positive=None):
    """Synthetic predictions whose coarse scores often tie."""
    random, labels = np.random.default_rng(1), np.array(list(labels))
    truth = random.integers(len(labels), size=200)
    votes = np.array(
        [random.multinomial(8, (1 + row) / (len(row) + 1)) for row in np.eye(len(labels))[truth]]
    )
    task = build_task(
        TaskKind.BINARY if positive else TaskKind.MULTI_CLASS, labels.tolist(), (), positive
    )
    predictions = predictions_from_texts(
        task,
        [f"c{number}" for number in range(200)],
        labels[truth].tolist(),
        {"T": labels[votes.argmax(1)].tolist()},
        {"T": votes / 8},
        source=["north", "south"] * 100,
    )
    return predictions, truth, votes.argmax(1), votes / 8


def test_optional_criteria_agree_with_scikit_learn():
    keys = ["roc_auc", "g_mean", "brier_score"]
    predictions, truth, calls, scores = scored("ab", positive="b")
    assert decision_matrix(predictions, criteria=keys).values[0] == approx(
        [
            metrics.roc_auc_score(truth, scores[:, 1]),
            metrics.recall_score(truth, calls, average=None).prod() ** (1 / 2),
            metrics.brier_score_loss(truth, scores[:, 1]),
        ]
    )
    predictions, truth, calls, scores = scored("abc")
    assert decision_matrix(predictions, criteria=keys).values[0] == approx(
        [
            metrics.roc_auc_score(truth, scores, multi_class="ovr"),
            metrics.recall_score(truth, calls, average=None).prod() ** (1 / 3),
            metrics.brier_score_loss(truth, scores) / 3,
        ]
    )


def test_curves_agree_with_scikit_learn():
    predictions, truth, _, scores = scored("abc")
    roc = roc_curve(predictions, "T", "c")
    expected = metrics.roc_curve(truth == 2, scores[:, 2], drop_intermediate=False)
    assert [roc.false_positive_rate, roc.sensitivity] == list(map(approx, expected[:2]))
    assert roc.area == approx(metrics.roc_auc_score(truth == 2, scores[:, 2]))
    curve = calibration_curve(predictions, "T", "c", bins=4)
    expected = calibration.calibration_curve(truth == 2, scores[:, 2], n_bins=4, strategy="uniform")
    assert [curve.observed, curve.stated] == list(map(approx, expected))


def test_breakdowns_agree_with_scikit_learn():
    predictions, truth, calls, _ = scored("abc")
    counts = breakdown.confusion(predictions, "T").counts
    assert counts.tolist() == metrics.confusion_matrix(truth, calls).tolist()
    classes = breakdown.per_class(predictions, "T")
    expected = metrics.multilabel_confusion_matrix(truth, calls).tolist()
    for own, ((tn, fp), (fn, tp)) in zip(classes, expected, strict=True):
        assert (own.tp, own.fn, own.fp) == (tp, fn, fp)
        assert (own.precision, own.specificity) == approx((tp / (tp + fp), tn / (tn + fp)))
    south = breakdown.per_source(predictions)[1]
    assert (south.source, south.cases) == ("south", 100)
    assert south.matrix.by_technique()["T"]["recall_micro"] == approx((truth == calls)[1::2].mean())
    wrong = [mistake.case for mistake in breakdown.mistakes(predictions, "T")]
    assert wrong == [f"c{number}" for number in np.flatnonzero(truth != calls)]


def test_in_a_tree_a_near_miss_still_finds_the_family():
    task = build_task(TaskKind.HIERARCHICAL, ["p/a", "p/b"])
    predictions = predictions_from_texts(task, ["1", "2"], ["p/a", "p/a"], {"T": ["p/b", ""]})
    recalls = {result.label: result.recall for result in breakdown.per_class(predictions, "T")}
    assert recalls == {"p": 0.5, "p/a": 0, "p/b": None}
    assert breakdown.confusion(predictions, "T").counts[1].tolist() == [0, 0, 1, 1]
    with pytest.raises(ChestrankError, match="'T' has no score for 'p/a' on case '1'"):
        decision_matrix(predictions, criteria=["roc_auc"])
