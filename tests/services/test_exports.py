import io

import openpyxl
import pytest

from core.decision.matrix import Direction
from core.errors import ChestrankError
from core.evaluation.catalogue import CRITERIA
from core.evaluation.task import TaskKind
from core.upload import Upload
from services.benchmarks import list_benchmarks, remove_benchmark
from services.leaderboard import uploads, workbook
from services.leaderboard.exports import (
    REPORT,
    WORKBOOK,
    export,
    list_publications,
    publish,
    published_file,
)
from services.leaderboard.figures import type_in
from services.leaderboard.recompute import recompute
from services.leaderboard.standing import Choice, standing
from services.panel.rounds import own_criterion
from services.roles import NotAllowedError, Role
from tests.panels import BINARY, account, next_round, store_trade_off, submit

AWKWARD = ("=1+1", "<img src=x> ![x](y)")


@pytest.fixture
def admin():
    return account(Role.ADMIN)


@pytest.fixture
def choice(admin):
    """A panel of three, one left out, with measured and typed-in criteria."""
    added = store_trade_off(AWKWARD)
    price = own_criterion("=Price", "", Direction.MIN)
    next_round(admin, *map(CRITERIA.get, ("recall", "f_score", "brier_score")), price)
    type_in(admin, added, "=Price", dict(zip(AWKWARD, (300, 200), strict=True)))
    for name, favourite in ("A", "recall"), ("B", "=Price"), ("C", None):
        submit(account(name=f"Test expert {name}"), favourite)
    return Choice(added, v=0.3, beta=2.0)


def assert_recomputes(admin, choice):
    found = recompute(Upload(WORKBOOK, export(admin, choice, WORKBOOK)))
    ranked = standing(admin, choice)
    assert found.differences == ()
    assert sorted(found.ranking.q) == pytest.approx(sorted(ranked.ranking.q))


@pytest.mark.parametrize("kind", TaskKind)
def test_each_tasks_example_recomputes_and_says_what_it_is(admin, kind):
    choice = Choice(list_benchmarks(kind)[0].id)
    assert_recomputes(admin, choice)
    assert b"weak evidence" in export(admin, choice, REPORT)


def test_the_command_recomputes_without_the_store(admin, choice, chestrank, tmp_path):
    (file := tmp_path / WORKBOOK).write_bytes(export(admin, choice, WORKBOOK))
    result = chestrank.json("recompute", file, "--home", tmp_path / "elsewhere")
    ranked = standing(admin, choice)
    assert result["matches"] and result["verdict"] == ranked.verdict
    assert result["weights"] == pytest.approx(ranked.ranking.weights)


@pytest.mark.parametrize("own_weights", [None, b"criterion,weight,direction\nSens,3,\ncost,1,min"])
def test_a_typed_matrix_recomputes(admin, own_weights):
    table = Upload("m.csv", b"name,Sens,Spec,cost\nA,80,95,2\nB,90,70,3\nC,85,85,1\n")
    typed = uploads.read_typed(BINARY, table, own_weights and Upload("w.csv", own_weights))
    submit(admin, "specificity")
    choice = Choice(uploads.add_matrix(admin, "Synthetic", BINARY, typed))
    assert_recomputes(admin, choice)
    expected = {"Sens": 0.75, "cost": 0.25} if own_weights else {"Sens": 0.1, "Spec": 0.9}
    assert standing(admin, choice).ranking.weights == pytest.approx(expected)


@pytest.mark.parametrize(
    ("sheet", "cell", "value", "named"),
    [
        ("Ranking", "E2", 0.5, "'Ranking', cell E2"),
        ("Weights", "C2", 0.9, "'Weights', cell C2"),
        ("Answers", "D2", 8, "'Weights', cell C2"),
        ("Predictions", "D2", "well", "'Figures', cell D"),
        ("Summary", "B3", "Another verdict", "stated verdict"),
    ],
)
def test_a_changed_cell_is_found(admin, choice, tmp_path, sheet, cell, value, named):
    book = openpyxl.load_workbook(io.BytesIO(export(admin, choice, WORKBOOK)))
    book[sheet][cell] = value
    book.save(file := tmp_path / WORKBOOK)
    assert named in "\n".join(recompute(file).differences)


def test_another_table_is_refused():
    with pytest.raises(ChestrankError, match="lacks or garbles"):
        recompute(
            Upload(
                "other.csv",
                b"setting,value,criterion,weight,technique,figure,from predictions\n"
                + b"1,1,1,1,1,x,no\n",
            )
        )


def test_names_stay_text(admin, choice):
    book = openpyxl.load_workbook(io.BytesIO(export(admin, choice, WORKBOOK)))
    assert {cell.value for cell in book["Ranking"]["A"][1:]} == set(AWKWARD)
    assert not any(cell.data_type == "f" for sheet in book for row in sheet for cell in row)
    report = export(admin, choice, REPORT).decode()
    assert "&lt;img src=x&gt;" in report and "<img" not in report


def test_a_name_like_a_sheets_own_markup_stays_text(admin):
    names = ("<r><t>&</t></r>", "{=1+1}")
    found = recompute(Upload(WORKBOOK, export(admin, Choice(store_trade_off(names)), WORKBOOK)))
    assert (found.ranking.matrix.techniques, found.differences) == (names, ())


def test_predictions_run_on_over_sheets_that_state_their_size(admin, choice, monkeypatch):
    monkeypatch.setattr(workbook, "_PREDICTIONS_A_SHEET", 150)
    book = openpyxl.load_workbook(io.BytesIO(export(admin, choice, WORKBOOK)), read_only=True)
    assert [sheet.max_row for sheet in book if "Predictions" in sheet.title] == [151, 151, 101]
    assert_recomputes(admin, choice)
    monkeypatch.setattr(workbook, "_MOST_PREDICTIONS", 399)
    with pytest.raises(ChestrankError, match="holds 399 predictions, not 400"):
        export(admin, choice, WORKBOOK)


def test_a_published_ranking_outlives_its_inputs(admin):
    added = store_trade_off()
    published = publish(admin, standing(admin, Choice(added)))
    expert = account()
    for blind in (
        lambda: published_file(expert, published, REPORT),
        lambda: list_publications(expert, BINARY),
        lambda: export(expert, Choice(added), WORKBOOK),
        lambda: published_file(admin, published, "../../chestrank.sqlite"),
    ):
        with pytest.raises(NotAllowedError):
            blind()
    submit(expert, "recall")
    remove_benchmark(admin, added)
    found = recompute(Upload(WORKBOOK, published_file(expert, published, WORKBOOK)))
    assert (found.ranking.leaders, found.differences) == (("Clears all",), ())
    assert [own.id for own in list_publications(expert, BINARY)] == [published]
