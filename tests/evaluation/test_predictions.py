import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from core.errors import ChestrankError
from core.evaluation.breakdown import label_doubts
from core.evaluation.criteria import decision_matrix
from core.evaluation.optional import has_scores
from core.evaluation.predictions import Provenance, predictions_from_texts
from core.evaluation.predictions_table import predictions_csv, read_predictions
from core.evaluation.task import Task, TaskKind, build_task
from core.upload import Upload

HEADER = "case,technique,truth,prediction,patient,score:ill"
ROWS = [
    "1,A,ill,ill,p,0.9",
    "2,A,ill,well,p,0.4",
    "3,A,well,well,,0.1",
    "1,B,ILL,Ill,,0.8",
    "2,b,ill,ill,p,0.6",
    "3,B,well,ill,,0.7",
]


def read(rows, positive="ill", labels=()):
    table = Upload("t.csv", "\n".join([HEADER, *rows]).encode())
    return read_predictions(table, TaskKind.BINARY, positive, labels)


@given(st.permutations(ROWS))
def test_order_of_rows_and_letter_case_change_nothing(rows):
    predictions = read(rows)
    found = decision_matrix(predictions, criteria=["recall", "specificity", "roc_auc"])
    assert found.values[np.argsort(found.techniques)].tolist() == [[0.5, 1, 1], [1, 0, 0.5]]
    assert predictions.patient.tolist() == ["p", "p", ""]


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ("", r"'B' has no prediction for 1 of 3 cases, such as '3' \(row 4\)"),
        ("2,B,ill,ill,p,1", "row 7: 'B' already has a prediction for case '2', in row 6"),
        ("3,B,ill,ill,,1", "cell C7: case '3' has the truth 'ill' here but 'well' in row 4"),
        ("3,B,well,,,1", "cell D7: the label is empty"),
        ("3,B,well,ill|well,,1", "cell D7: .* several labels"),
        ("3,B,well,wel,,1", "cell D7: .*two labels, but there are 3: 'ill', 'wel', 'well'"),
        ("3,B,well,ill,,high", "cell F7: 'high' is not a number"),
    ],
)
def test_a_faulty_table_names_the_case_or_the_cell(last, message):
    with pytest.raises(ChestrankError, match=f"^t.csv.*{message}"):
        read([*ROWS[:-1], last])


def test_a_binary_task_needs_one_of_its_labels_as_positive():
    with pytest.raises(ChestrankError, match="'covid' is not one of 'ill', 'well'"):
        read(ROWS, "covid")


def test_a_technique_has_scores_only_if_every_case_has_one():
    predictions = read([*ROWS[:-1], "3,B,well,ill,,"])
    assert [has_scores(predictions, name, "well") for name in "AB"] == [True, False]


def test_a_call_of_a_true_nodes_parent_is_no_doubt_but_a_misspelling_is():
    truth, calls = ["Lung/Viral", "Normal"], {"A": ["Lung", "Normal"], "B": ["Lung/Virus", ""]}
    task = build_task(TaskKind.HIERARCHICAL, [*truth, "Lung/Virus"])
    [doubt] = label_doubts(predictions_from_texts(task, ["1", "2"], truth, calls))
    assert doubt.startswith("Called by B, but no case's truth: 'Lung/Virus'.")


def test_tasks_are_built_from_label_texts():
    tree = build_task(TaskKind.HIERARCHICAL, ["Lung / Viral", "lung/Other", "Normal"])
    assert tree.labels == ("Lung", "Lung/Other", "Lung/Viral", "Normal")
    findings = build_task(TaskKind.MULTI_LABEL, ["no finding", "Mass | Edema", ""])
    assert findings.decode(findings.encode(["mass|edema", ""])) == ["Edema|Mass", "No Finding"]
    assert build_task(TaskKind.MULTI_CLASS, ["a"], declared=["b", "A"]).labels == ("b", "A")


@pytest.mark.parametrize(
    ("seen", "message"),
    [(["No Finding|Mass"], "both a finding and no finding"), (["a", "b", "a, b"], "Join labels")],
)
def test_doubtful_findings_are_refused(seen, message):
    with pytest.raises(ChestrankError, match=message):
        build_task(TaskKind.MULTI_LABEL, seen)


def test_a_tree_must_list_its_inner_nodes():
    with pytest.raises(ChestrankError, match="lacks a parent of 'a/b'"):
        Task(TaskKind.HIERARCHICAL, ("a/b", "c"))


@pytest.mark.parametrize(
    ("kind", "calls"),
    [(TaskKind.MULTI_LABEL, ["-a|b", "No Finding"]), (TaskKind.HIERARCHICAL, ["", "-a"])],
)
def test_predictions_survive_writing_and_reading(kind, calls):
    written = predictions_from_texts(
        build_task(kind, ["-a", "b"]),
        ["+1", "007"],
        ["-a", "b"],
        {"=1+1": calls, "![x](y)": ["b", "b"]},
        {"=1+1": [[1 / 3, 0.5], [0.25, 1e-9]]},
        group=["g", ""],
        provenance=Provenance("c0ffee", 0, {"![x](y)": "12e45"}),
    )
    found = read_predictions(Upload("t.csv", predictions_csv(written)), kind)
    np.testing.assert_equal(vars(found), vars(written))


def test_score_prints_saves_and_ranks(chestrank, tmp_path):
    path, saved = tmp_path / "predictions.csv", tmp_path / "matrix.csv"
    path.write_text("\n".join([HEADER, *ROWS]))
    command = ["score", path, "--task", "binary", "--positive", "ill"]
    found = chestrank.json(*command, "--beta", 2, "--also", "roc_auc", "--rank", "--save", saved)
    assert found["criteria"]["A"]["f_score"] == approx(5 / 9)
    assert found["criteria"]["B"]["roc_auc"] == 0.5
    assert found["clear_winner"] is None
    again = chestrank.json("rank", saved)["ranking"]
    assert [row["q"] for row in again] == [row["q"] for row in found["ranking"]]
    assert "Balanced accuracy" in chestrank(*command).stdout
    assert "needs --positive LABEL" in chestrank.error(*command[:-2])
    assert "β is 0" in chestrank.error(*command, "--beta", 0)
