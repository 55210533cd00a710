"""Synthetic contests, and test experts with known priorities."""

from core.decision.judgement import pair_order
from core.evaluation.predictions import predictions_from_texts
from core.evaluation.task import TaskKind, build_task
from core.upload import Upload
from services import accounts
from services.benchmarks import Run, store_run
from services.panel import ballots
from services.panel.rounds import list_rounds, open_round
from services.panel.weighing import close_round
from services.roles import Role
from tests.browser.site import sign_up

BINARY = TaskKind.BINARY


def account(role=Role.EXPERT, name=None):
    return accounts.signed_in(sign_up(role, name))


def store_trade_off(names=("Finds all", "Clears all"), figures=None):
    """Of 100 ill and 100 well, the first has 40 false alarms and the second 38 misses."""
    truth = ["ill"] * 100 + ["well"] * 100
    calls = (["ill"] * 140 + ["well"] * 60, ["well"] * 38 + ["ill"] * 62 + ["well"] * 100)
    calls = dict(zip(names, calls, strict=True))
    scores = {n: [[0.8, 0.2] if c == "ill" else [0.3, 0.7] for c in calls[n]] for n in names}
    predictions = predictions_from_texts(
        build_task(BINARY, truth, positive="ill"),
        [f"case {number:03}" for number in range(200)],
        truth,
        calls,
        scores,
        source=["North", "South"] * 100,
    )
    return store_run(Run("Synthetic trade-off", "Synthetic.", predictions, {}, figures or {}))


def favouring(round_, favourite, times=9):
    """Consistent answers in which one criterion outweighs all the others, which are equal."""
    return {
        pair: times if pair[0] == favourite else 1 / times if pair[1] == favourite else 1
        for pair in pair_order(round_.blank.criteria)
    }


def contradicting(round_):
    """Each criterion far outweighs the next, yet the last far outweighs the first."""
    first, *_, last = round_.blank.criteria
    return dict.fromkeys(pair_order(round_.blank.criteria), 9) | {(first, last): 1 / 9}


def submit(expert, favourite=None, kind=BINARY):
    """With no favourite, the answers contradict each other."""
    round_ = list_rounds(kind)[0]
    answers = favouring(round_, favourite) if favourite else contradicting(round_)
    for pair, ratio in answers.items():
        ballots.answer(expert, round_.id, pair, ratio)
    ballots.submit(expert, round_.id)
    return round_


def next_round(admin, *criteria):
    close_round(admin, list_rounds(BINARY)[0].id)
    return open_round(admin, BINARY, criteria)


def vendor_file(technique, wrong_every, cases=100):
    """Synthetic calls with made-up identifiers: two scans a patient, and every other one ill."""
    lines = ["case,technique,truth,prediction,patient"]
    for n in range(1, cases + 1):
        truth, other = ("ill", "well") if n % 2 else ("well", "ill")
        call = truth if n % wrong_every else other
        lines.append(f"ACC-{n:03},{technique},{truth},{call},MRN-{(n + 1) // 2}")
    return Upload(f"{technique}.csv", "\n".join([*lines, ""]).encode())
