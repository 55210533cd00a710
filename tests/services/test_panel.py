from concurrent.futures import ThreadPoolExecutor

import pytest

from core.decision.choices import Merge, Method
from core.decision.judgement import Judgement
from core.decision.matrix import Direction
from core.decision.pairwise_table import judgement_csv
from core.errors import ChestrankError
from core.evaluation.catalogue import CRITERIA, default_keys
from core.evaluation.task import TaskKind
from core.upload import Upload
from services.leaderboard.uploads import template
from services.panel import ballots, rounds
from services.panel.results import answers_section, methods_section, progress_section
from services.panel.rounds import list_rounds, open_round, own_criterion
from services.panel.weighing import close_round, roll_call, weighing
from services.roles import NotAllowedError, Role
from tests.panels import BINARY, account, favouring, submit

PAIR = ("accuracy", "precision")
TWO = [CRITERIA["recall"], CRITERIA["specificity"]]


@pytest.fixture
def admin():
    return account(Role.ADMIN)


@pytest.fixture
def first():
    return list_rounds(BINARY)[0]


@pytest.mark.parametrize("kind", TaskKind)
def test_each_task_starts_with_an_open_round_of_the_papers_criteria(admin, kind):
    [round_] = list_rounds(kind)
    assert round_.blank.criteria == default_keys(kind)
    assert round_.asks(account()) and round_.asks(admin)
    assert weighing(admin, round_.id).weights is None


def test_a_draft_is_kept_but_does_not_count(admin, first):
    expert = account()
    ballots.answer(expert, first.id, PAIR, 3)
    assert ballots.own_ballot(expert, first).draft.answers == {PAIR: 3}
    with pytest.raises(ChestrankError, match="14 to go"):
        ballots.submit(expert, first.id)
    assert weighing(admin, first.id).weights is None


def test_a_submission_stands_while_its_expert_changes_an_answer(admin, first):
    submit(expert := account(), "recall")
    ballots.answer(expert, first.id, PAIR, 2)
    assert weighing(admin, first.id).weights["recall"] == pytest.approx(9 / 14)
    ballots.submit(expert, first.id)
    assert weighing(admin, first.id).submitted[expert.name].ratio(*PAIR) == 2


def test_answers_from_several_tabs_at_once_are_all_kept(any_database, first):
    expert, answers = account(), favouring(first, "recall")
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda pair: ballots.answer(expert, first.id, pair, answers[pair]), answers))
    assert ballots.own_ballot(expert, first).draft.answers == answers


def test_an_inconsistent_expert_is_left_out_and_named(admin, first):
    submit(account(name="Test expert A"))
    assert "no expert has submitted consistent answers" in weighing(admin, first.id).summary
    submit(account(name="Test expert B"), "recall")
    ballots.answer(account(name="Test expert C"), first.id, PAIR, 3)
    account(name="Test expert D")
    found = weighing(admin, first.id)
    assert found.weights["recall"] == pytest.approx(9 / 14)
    states = [
        row[-1].split(":")[0] for row in progress_section(found, roll_call(admin, first)).rows
    ]
    assert states == ["Left out", "Not submitted", "Not started", "Counted"]


def test_the_admin_chooses_how_experts_are_merged(admin, first):
    submit(account(name="Test expert A"), "recall")
    submit(account(name="Test expert B"), "specificity")
    assert weighing(admin, first.id).weights["recall"] == pytest.approx(3 / 10)
    rounds.choose_methods(admin, first.id, Method.EIGENVECTOR, Merge.WEIGHTS)
    found = weighing(admin, first.id)
    assert found.weights["recall"] == pytest.approx(5 / 14)
    assert "eigenvector" in found.summary
    assert methods_section(found).rows[2][1:] == pytest.approx([3 / 10] * 3 + [5 / 14] * 3)


def test_closing_freezes_a_round_and_the_next_one_keeps_its_answers(any_database, admin, first):
    submit(expert := account(), "recall")
    with pytest.raises(ChestrankError, match="still open"):
        open_round(admin, BINARY, TWO)
    close_round(admin, first.id)
    for change in (
        lambda: ballots.answer(expert, first.id, PAIR, 5),
        lambda: rounds.choose_methods(admin, first.id, Method.EIGENVECTOR, Merge.WEIGHTS),
    ):
        with pytest.raises(NotAllowedError, match="closed"):
            change()
    second = open_round(admin, BINARY, [*TWO, own_criterion("Price", "A year.", Direction.MIN)])
    assert list_rounds(BINARY)[0] == second
    assert second.blank.criteria == ("recall", "specificity", "Price")
    assert weighing(admin, first.id).weights["recall"] == pytest.approx(9 / 14)
    assert ballots.own_ballot(expert, first).submitted.answers == favouring(first, "recall")


def test_only_chosen_experts_answer_and_each_is_blind_until_submitting(admin, first):
    chosen, other = account(name="Test expert A"), account(name="Test expert B")
    submit(chosen, "recall")
    assert ballots.may_see_results(chosen, BINARY)
    assert not ballots.may_see_results(chosen, TaskKind.MULTI_CLASS)
    close_round(admin, first.id)
    second = open_round(admin, BINARY, TWO, [chosen])
    for blind in chosen, other:
        with pytest.raises(NotAllowedError, match="Submit your own"):
            weighing(blind, first.id)
    with pytest.raises(NotAllowedError, match="not on this round"):
        submit(other, "recall")
    rounds.add_expert(admin, second.id, other)
    submit(other, "recall")
    assert list(weighing(other, second.id).submitted) == [other.name]


@pytest.mark.parametrize(
    ("criteria", "message"),
    [
        (lambda: TWO[:1], "2 to 15"),
        (lambda: [*TWO, TWO[0]], "appears 2 times"),
        (lambda: [*TWO, CRITERIA["hamming_loss"]], "not for a binary task"),
        (lambda: [*TWO, own_criterion("PPV", "", Direction.MAX)], "means Positive predictive"),
    ],
)
def test_unusable_criteria_are_refused(admin, first, criteria, message):
    close_round(admin, first.id)
    with pytest.raises(ChestrankError, match=message):
        open_round(admin, BINARY, criteria())


def test_a_table_in_clinical_names_is_read_back_counted_and_withdrawn(any_database, admin, first):
    blank = Upload("blank.csv", template(admin, BINARY, "pairwise.csv"))
    with pytest.raises(ChestrankError, match="15 to go"):
        ballots.import_table(admin, first.id, "Test expert", blank)
    with pytest.raises(ChestrankError, match="differ in their criteria"):
        ballots.read_table_for(list_rounds(TaskKind.MULTI_CLASS)[0], blank)

    names = {criterion.key: criterion.name for criterion in first.criteria}
    answers = {(names[a], names[b]): r for (a, b), r in favouring(first, "recall").items()}
    table = Upload("filled.csv", judgement_csv(Judgement(tuple(names.values()), answers)))
    read_back = answers_section("", ballots.read_table_for(first, table))
    assert ["Sensitivity matters extremely more than Accuracy (9 times)."] in read_back.rows
    ballots.import_table(admin, first.id, "Test expert", table)
    assert weighing(admin, first.id).weights["recall"] == pytest.approx(9 / 14)
    with pytest.raises(ChestrankError, match="already on the panel"):
        ballots.import_table(admin, first.id, "Test expert", table)

    submit(expert := account(), "recall")
    for name in "Test expert (imported)", expert.name:
        ballots.withdraw_table(admin, first.id, name)
    assert list(weighing(admin, first.id).submitted) == [expert.name]


@pytest.mark.parametrize("role", [Role.EXPERT, Role.RADIOLOGIST])
def test_only_the_admin_runs_a_round(role, first):
    actor = account(role)
    for operation, *arguments in [
        (close_round, first.id),
        (open_round, BINARY, TWO),
        (roll_call, first),
        (rounds.add_expert, first.id, actor),
        (rounds.choose_methods, first.id, Method.EIGENVECTOR, Merge.WEIGHTS),
        (ballots.import_table, first.id, "Test expert", Upload("", b"")),
        (ballots.withdraw_table, first.id, "Test expert"),
    ]:
        with pytest.raises(NotAllowedError, match="admin role"):
            operation(actor, *arguments)


def test_a_radiologist_cannot_answer(first):
    with pytest.raises(NotAllowedError):
        ballots.answer(account(Role.RADIOLOGIST), first.id, PAIR, 3)
