import io
from dataclasses import replace

import numpy as np
import openpyxl
import pytest

from benchmarks.bootstrap import synthetic_predictions
from core.decision.matrix import Direction
from core.errors import ChestrankError
from core.evaluation.catalogue import CRITERIA
from core.evaluation.predictions import Provenance
from core.evaluation.predictions_table import predictions_csv, read_predictions
from core.evaluation.task import TaskKind
from core.upload import Upload
from services.benchmarks import Run, find_benchmark, list_benchmarks, remove_benchmark, store_run
from services.leaderboard import uploads, workbook
from services.leaderboard.explanations import HEAT_CRITERIA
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
from tests.explained import measures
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
    monkeypatch.setattr(workbook, "_MOST_CELLS", 10 * book["Predictions"].max_column)
    with pytest.raises(ChestrankError, match="holds 10 predictions, not 400"):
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


def test_stored_predictions_open_past_the_limits_of_a_table(admin, monkeypatch):
    monkeypatch.setattr("core.tables.read.MAX_CELLS", 10)
    assert standing(admin, Choice(store_trade_off())).uncertainty


def test_stored_predictions_are_those_that_their_table_gives():
    given = find_benchmark(store_trade_off()).predictions
    shuffled = given.select(cases=np.random.default_rng(0).permutation(len(given.cases)))
    scores = np.where(shuffled.calls, 1 / 3, np.nan)
    origin = Provenance("abc", 10**30, {given.techniques[0]: "def"})
    whole = replace(shuffled, scores=scores, group=shuffled.cases.astype("U2"), provenance=origin)
    stored = find_benchmark(store_run(Run("Synthetic", "", whole, {}, {}))).predictions
    table = Upload("p.csv", predictions_csv(whole))
    expected = read_predictions(table, BINARY, given.task.positive, given.task.labels)
    np.testing.assert_equal(vars(stored), vars(expected))


def test_the_errors_of_many_heat_maps_recompute(admin):
    """Together they are longer than a cell may be."""
    plain = synthetic_predictions(BINARY, [0.8] * 200, cases=8, seed=0)
    names = tuple(f"{name} with a name that runs on and on" for name in plain.techniques)
    heat = {name: {"lime": measures(n / 200, 0.1, 0.5, 1 / 30)} for n, name in enumerate(names)}
    run = Run("Synthetic", "", replace(plain, techniques=names), {}, {}, explanations=heat)
    next_round(admin, *map(CRITERIA.get, ("recall", *HEAT_CRITERIA)))
    assert_recomputes(admin, Choice(store_run(run)))
