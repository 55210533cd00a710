import csv

import pytest

from core.decision.matrix import Direction
from core.decision.matrix_table import MissingCellsError
from core.errors import ChestrankError
from core.evaluation.catalogue import CRITERIA
from core.evaluation.contest import contest
from core.evaluation.predictions_table import read_predictions
from core.evaluation.task import TaskKind
from core.upload import Upload
from services.benchmarks import find_benchmark, list_benchmarks, remove_benchmark
from services.leaderboard import uploads
from services.leaderboard.errors import source_section
from services.leaderboard.exports import REPORT, export, publish
from services.leaderboard.figures import type_in
from services.leaderboard.results import criteria_section
from services.leaderboard.robustness import robustness_sections
from services.leaderboard.standing import Choice, standing
from services.leaderboard.validation import give_opinion, subjective_section
from services.panel.rounds import list_rounds, own_criterion
from services.roles import NotAllowedError, Role
from tests.panels import BINARY, account, next_round, store_trade_off, submit, vendor_file


@pytest.fixture
def admin():
    return account(Role.ADMIN)


def test_the_order_follows_the_panel_and_a_closed_round_keeps_its_own(admin):
    choice = Choice(store_trade_off())
    assert standing(admin, choice).order[0] == "Clears all"
    first = submit(expert := account(), "recall")
    assert standing(expert, choice).uncertainty.clear_winner == "Finds all"
    next_round(admin, CRITERIA["recall"], CRITERIA["specificity"])
    with pytest.raises(NotAllowedError):
        standing(expert, choice)
    submit(expert, "specificity")
    assert standing(expert, choice).order[0] == "Clears all"
    assert standing(expert, Choice(choice.benchmark_id, first.id)).order[0] == "Finds all"
    with pytest.raises(NotAllowedError, match="not for a binary"):
        standing(admin, Choice(choice.benchmark_id, list_rounds(TaskKind.MULTI_CLASS)[0].id))


def test_a_criterion_without_figures_is_named_until_they_are_typed_in(admin):
    sizes = {"Finds all": {"model_size": 9.0}, "Clears all": {"model_size": 5.0}}
    choice = Choice(store_trade_off(figures=sizes))
    price = own_criterion("Price", "", Direction.MIN)
    next_round(admin, CRITERIA["roc_auc"], CRITERIA["model_size"], price)
    submit(admin, "Price")
    type_in(admin, choice.benchmark_id, "Price", {"Finds all": 100, "Clears all": None})
    ranked = standing(admin, choice)
    assert ranked.order[0] == "Clears all"
    assert ranked.notes[0].startswith("Price does not count: there is no figure for Clears all")

    type_in(admin, choice.benchmark_id, "Price", {"Finds all": 100, "Clears all": 1_250_000})
    ranked = standing(admin, choice)
    assert (ranked.order[0], ranked.notes) == ("Finds all", ())
    headings = criteria_section(ranked).header
    assert headings[1:] == ["ROC AUC", "Model size (MB) ↓", "Price (typed in) ↓"]
    assert criteria_section(ranked).rows[1][-1].text == "1,250,000"
    assert criteria_section(ranked).note.startswith("A positive case is one of 'ill'.")


def test_robustness_names_the_expert_who_would_choose_otherwise(admin):
    for name, favourite in ("A", "recall"), ("B", "recall"), ("C", "specificity"):
        submit(account(name=f"Test expert {name}"), favourite)
    by_expert, _, by_weight, *_ = robustness_sections(standing(admin, Choice(store_trade_off())))
    assert by_expert.finding == "First place holds for 2 of 3."
    assert by_expert.rows[0] == ["Test expert C", "Clears all"]
    assert {row[-1] for row in by_weight.rows} == {"Clears all"}


def test_an_opinion_counts_only_for_the_order_that_was_judged(admin):
    choice = Choice(store_trade_off())
    with pytest.raises(ChestrankError, match="Say why"):
        give_opinion(admin, standing(admin, choice), True, " ")
    give_opinion(admin, standing(admin, choice), False, "Test reason")
    assert subjective_section(standing(admin, choice)).finding.endswith("0 of 1.")
    submit(account(), "recall")
    later = subjective_section(standing(admin, choice))
    assert later.rows == [[admin.name, "Disagrees with an earlier order", "Test reason"]]
    assert "No expert" in later.finding


def test_uploads_store_no_identifier_and_rank_as_the_command_does(admin, home):
    header, rows = vendor_file("A", 4).data.split(b"\n", 1)
    both = Upload("MRN-list.csv", b"\n".join([header, rows + vendor_file("B", 5).data]))
    added = uploads.add_predictions(admin, "Synthetic", BINARY, [both], "ill")
    publish(admin, ranked := standing(admin, Choice(added)))
    expected = contest(read_predictions(both, BINARY, "ill")).uncertainty
    assert ranked.uncertainty.units == 50
    assert ranked.uncertainty.chance_first.tolist() == expected.chance_first.tolist()
    assert ranked.benchmark.predictions.cases[0] == "001 (row 2)"
    for file in filter(lambda path: path.is_file() and path.suffix != ".xlsx", home.rglob("*")):
        assert b"MRN-" not in file.read_bytes() and b"ACC-" not in file.read_bytes()


def test_twins_from_two_vendors_cannot_be_told_apart(admin):
    twins = [vendor_file("A", 4), vendor_file("B", 4)]
    added = uploads.add_predictions(admin, "Synthetic", BINARY, twins, "ill")
    next_round(admin, CRITERIA["recall"], CRITERIA["roc_auc"])
    ranked = standing(admin, Choice(added))
    assert "A and B cannot be told apart" in ranked.verdict
    assert ranked.notes[0].startswith("ROC AUC does not count: 'A' has no score")


def test_files_on_different_cases_are_ranked_together_only_by_choice(admin):
    files = [vendor_file("A", 4), vendor_file("B", 5, cases=90)]
    with pytest.raises(ChestrankError, match=r"B.csv lacks 10 of 100 cases"):
        uploads.add_predictions(admin, "Synthetic", BINARY, files, "ill")
    added = find_benchmark(uploads.add_predictions(admin, "Synthetic", BINARY, files, "ill", True))
    assert len(added.predictions.cases) == 90
    assert "10 more" in added.about


def test_files_that_contradict_or_repeat_each_other_are_refused(admin):
    one, other = vendor_file("A", 4), vendor_file("B", 5)
    other = Upload(other.name, other.data.replace(b"ACC-001,B,ill", b"ACC-001,B,well"))
    for second, message in (other, "'ACC-001' different truths"), (one, "appears 2 times"):
        with pytest.raises(ChestrankError, match=message):
            uploads.add_predictions(admin, "Synthetic", BINARY, [one, second], "ill")


@pytest.mark.parametrize(
    ("kind", "old", "new", "message"),
    [
        (BINARY, b"ill", b"1", "positive label 'ill' is not one of '1', 'well'"),
        (TaskKind.MULTI_CLASS, b"ill", b"well", "Too few labels"),
    ],
)
def test_a_refused_upload_names_no_command_line_option(admin, kind, old, new, message):
    file = Upload("B.csv", vendor_file("B", 5).data.replace(old, new))
    with pytest.raises(ChestrankError, match=message) as refusal:
        uploads.add_predictions(admin, "Synthetic", kind, [file], "ill" if kind is BINARY else None)
    assert "--" not in str(refusal.value)


def test_a_vendors_own_spelling_and_unnamed_patients_are_reported(admin):
    rows = b"case,technique,truth,prediction\n1,A,a,a\n2,A,b,b\n1,B,a,alpha\n2,B,b,b"
    added = uploads.add_predictions(admin, "Synthetic", TaskKind.MULTI_CLASS, [Upload("p", rows)])
    ranked = standing(admin, Choice(added))
    assert ranked.notes[0].startswith("Called by B, but no case's truth: 'alpha'.")
    assert "name no patients" in ranked.benchmark.about


def test_a_source_that_lacks_a_diagnosis_gives_no_average_over_diagnoses():
    rows = b"case,technique,truth,prediction,source\n1,A,a,a,X\n2,A,a,b,X\n3,A,a,a,Y\n4,A,b,b,Y"
    predictions = read_predictions(Upload("p", rows), TaskKind.MULTI_CLASS)
    assert source_section(predictions, "A", 1).rows == [
        ["X", 2, 0.5, 0.5, 0.5, 0.5, 0.5, None, None, None],
        ["Y", 2, 1, 0, 1, 1, 1, 1, 1, 1],
    ]


def test_doubts_about_a_matrix_reach_the_report(admin):
    typed = uploads.read_typed(BINARY, Upload("m.csv", b"name,Sens,AUC\nA,0.9,0.9\nB,80,0.8\n"))
    report = export(admin, Choice(uploads.add_matrix(admin, "Synthetic", BINARY, typed)), REPORT)
    assert b"mix fractions with percentages" in report
    assert b"counts as balanced accuracy" in report


def test_a_leader_that_is_only_tied_at_some_v_still_holds(admin):
    typed = uploads.read_typed(BINARY, Upload("m.csv", b"name,Sens,Spec,PPV\nA,9,9,7\nB,8,8,8\n"))
    ranked = standing(admin, Choice(uploads.add_matrix(admin, "Synthetic", BINARY, typed)))
    over_v = robustness_sections(ranked)[1]
    assert over_v.rows == [["0", "A and B"], ["0.05 to 1", "A"]]
    assert over_v.finding == "First place holds for every v."


def test_a_papers_table_ranks_as_the_reference_once_its_gaps_are_dropped(admin, data):
    table = Upload("table.csv", (data / "reference/bemd_3dcnn_table4.csv").read_bytes())
    with pytest.raises(MissingCellsError) as refusal:
        uploads.read_typed(BINARY, table)
    drop = [technique for technique, _ in refusal.value.cells]
    added = uploads.add_matrix(
        admin, "Table 4", BINARY, uploads.read_typed(BINARY, table, None, drop)
    )
    ranked = standing(admin, Choice(added))
    with (data / "reference/bemd_3dcnn_table4_vikor_equal_weights.csv").open() as file:
        expected = {row["technique"]: float(row["Q"]) for row in csv.DictReader(file)}
    q = dict(zip(ranked.ranking.matrix.techniques, ranked.ranking.q, strict=True))
    assert q == pytest.approx(expected, abs=1e-9)
    assert "uncertainty is unknown" in ranked.verdict

    submit(admin, "recall")
    ranked = standing(admin, Choice(added))
    assert ranked.ranking.weights["sensitivity"] == pytest.approx(9 / 11)
    assert "F score does not count: the matrix has no such column." in ranked.notes


def test_a_matrix_may_hold_a_criterion_of_the_rounds_own(admin):
    next_round(admin, CRITERIA["recall"], own_criterion("Price", "", Direction.MIN))
    submit(admin, "Price")
    typed = uploads.read_typed(BINARY, Upload("m.csv", b"name,Sens,price\nA,90,30\nB,80,20\n"))
    ranked = standing(admin, Choice(uploads.add_matrix(admin, "Synthetic", BINARY, typed)))
    assert ranked.ranking.weights == pytest.approx({"Sens": 0.1, "price": 0.9})
    assert ranked.order == ["B", "A"]


@pytest.mark.parametrize("kind", TaskKind)
def test_the_predictions_template_can_be_uploaded(admin, kind):
    table = Upload("template.csv", uploads.template(admin, kind, "predictions.csv"))
    positive = uploads.true_labels(table)[0] if kind is BINARY else None
    added = uploads.add_predictions(admin, "Template", kind, [table], positive)
    assert standing(admin, Choice(added)).order == ["Technique A", "Technique B"]


def test_removal_takes_the_predictions_along_and_spares_the_examples(admin):
    added = find_benchmark(store_trade_off())
    remove_benchmark(admin, added.id)
    assert not added.file.exists()
    with pytest.raises(ChestrankError, match="examples ship"):
        remove_benchmark(admin, list_benchmarks()[0].id)


def test_a_radiologist_sees_the_ranking_and_changes_nothing():
    actor, added = account(Role.RADIOLOGIST), store_trade_off()
    ranked = standing(actor, Choice(added))
    for operation, *arguments in [
        (publish, ranked),
        (give_opinion, ranked, True, "Test reason"),
        (remove_benchmark, added),
        (type_in, added, "Price", {}),
        (uploads.add_predictions, "Synthetic", BINARY, []),
        (uploads.add_matrix, "Synthetic", BINARY, None),
        (uploads.template, BINARY, "matrix.csv"),
    ]:
        with pytest.raises(NotAllowedError):
            operation(actor, *arguments)
