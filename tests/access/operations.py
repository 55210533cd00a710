"""Who may do each operation of `services`, and what it leaves in the audit trail."""

from collections.abc import Callable
from dataclasses import dataclass

from core.decision.choices import Merge, Method
from core.decision.pairwise_table import judgement_csv
from core.store.database import transaction
from core.upload import Upload
from models.form import Input
from services.cohorts.selection import Selection
from services.heat_maps import request_heat
from services.leaderboard.standing import Choice
from services.leaderboard.uploads import read_typed
from services.pacs.search import Query
from services.panel.ballots import answer, import_table
from services.panel.rounds import open_round
from services.panel.weighing import close_round
from services.roles import Role
from services.runs.records import ACTIVE, State, move_run
from services.study_exports import View
from services.throttle import Visitor
from services.trail import Action
from services.trail_reading import Sieve
from tests.access.world import (
    ADMIN,
    EVERYONE,
    MAY_SEE_RESULTS,
    OWNER,
    PANEL,
    PATIENT,
    READERS,
    film,
)
from tests.panels import BINARY, vendor_file


@dataclass(frozen=True)
class Row:
    """`given` makes the arguments that follow the actor, from the world.

    Where the real thing would train or call out, the arguments are wrong on purpose, and `fails`
    is the complaint that only someone who has passed the role check can get.
    """

    allowed: set[str]
    given: Callable = lambda w: ()
    noted: Action | None = None
    fails: str = ""
    call: Callable = lambda operation, actor, *given: operation(actor, *given)


def _study(w):
    return (w.study,)


def _reading(w):
    return w.study, w.card


def _run(w):
    return (w.run,)


def _stopped_run(w):
    move_run(w.run, ACTIVE, State.CANCELLED)
    return (w.run,)


def _with_heat(w):
    return w.study, w.card, request_heat(w.people["radiologist"], w.study, w.card).result()


def _viewing(operation, *view):
    return operation(View(*view))


def _in_a_transaction(operation, *arguments):
    with transaction() as database:
        return operation(database, *arguments)


def _matrix(_w):
    table = Upload(f"{PATIENT}.csv", b"technique,accuracy,recall\nA,0.9,0.7\nB,0.8,0.9\n")
    return PATIENT, BINARY, read_typed(BINARY, table)


def _table(w):
    return w.round.id, "Test absent", Upload(f"{PATIENT}.csv", judgement_csv(w.judgement))


def _imported(w):
    import_table(w.people["admin"], *_table(w))
    return w.round.id, "Test absent (imported)"


def _answered(w):
    """Two criteria make one question, which each of the panel has answered."""
    round_ = open_round(w.people["admin"], *_closed(w))
    for who in PANEL:
        answer(w.people[who], round_.id, round_.blank.unanswered[0], 3)
    return (round_.id,)


def _closed(w):
    close_round(w.people["admin"], w.round.id)
    return BINARY, w.round.criteria[:2]


def _with_one_expert(w):
    return open_round(w.people["admin"], *_closed(w), [w.expert]).id, w.people["other expert"]


def _cohort(_w):
    return "Ward 3", [Upload(f"{label}/{PATIENT}.png", film().data) for label in ("ill", "well")]


_VIEW = Row(OWNER, _with_heat, Action.EXPORTED, call=_viewing)
_NO_PACS = "No PACS is connected"
# They take an account without acting for it.
NOT_OPERATIONS = {
    *("trail.note", "trail.note_alone", "benchmarks.store_run", "benchmarks.store_matrix"),
    *(f"runs.records.{verb}_run" for verb in ("add", "stop", "reopen", "delete")),
}
ROWS = {
    "accounts.invite": Row(ADMIN, lambda w: [Role.EXPERT], Action.INVITED),
    "accounts.list_accounts": Row(ADMIN),
    "people.list_links": Row(ADMIN),
    "people.list_people": Row(ADMIN),
    "people.password_link": Row(ADMIN, lambda w: [w.expert.id], Action.RESET),
    "people.restore": Row(ADMIN, lambda w: [w.revoked.id], Action.RESTORED),
    "people.revoke": Row(ADMIN, lambda w: [w.expert.id], Action.REVOKED),
    "people.withdraw_link": Row(ADMIN, lambda w: [w.link_id], Action.REVOKED),
    "single_sign_on.begin_connecting": Row(
        EVERYONE, lambda w: ["", "wrong", Visitor()], Action.FAILED_SIGN_IN, "password is wrong"
    ),
    "single_sign_on.finish": Row(
        EVERYONE, fails="Start again", call=lambda finish, actor: finish("", "made up", "", actor)
    ),
    "single_sign_on.may_connect": Row(EVERYONE),
    "trail_reading.read_trail": Row(ADMIN, lambda w: [Sieve(), 5]),
    "trail_reading.trail_csv": Row(ADMIN, lambda w: [Sieve()], Action.EXPORTED),
    # The reading room
    "uploads.add_studies": Row(READERS, lambda w: [[film()]], Action.UPLOADED),
    "studies.delete_studies": Row(OWNER, lambda w: [[w.study]], Action.DELETED),
    "studies.get_study": Row(OWNER, _study),
    "studies.list_studies": Row(READERS),
    "studies.load_scan": Row(OWNER, _study),
    "studies.owned": Row(OWNER, _study, call=_in_a_transaction),
    "studies.rename": Row(OWNER, lambda w: [w.study, f"Mx {PATIENT}"], Action.CHANGED),
    "studies.set_label": Row(OWNER, lambda w: [w.study, f"Mx {PATIENT}"], Action.CHANGED),
    "studies.set_shared": Row(OWNER, lambda w: [w.study, False], Action.CHANGED),
    "readings.find_reading": Row(OWNER, _reading),
    "readings.list_readings": Row(READERS),
    "readings.read_study": Row(OWNER, _reading),
    "readings.set_agreement": Row(OWNER, lambda w: [*_reading(w), True], Action.ANSWERED),
    "heat_maps.request_heat": Row(OWNER, _reading),
    "modes.mode_png": Row(OWNER, lambda w: [w.study, 0], fails="they run from 1"),
    "resampling.scan_nifti": Row(OWNER, _study, Action.EXPORTED),
    "study_exports.heat_nifti": _VIEW,
    "study_exports.slices_csv": Row(OWNER, _reading, Action.EXPORTED),
    "study_exports.study_overlay": _VIEW,
    "study_exports.study_report": _VIEW,
    "study_exports.worklist_csv": Row(READERS, noted=Action.EXPORTED),
    "model_shelf.unshelve": Row(ADMIN, lambda w: ["kept"], Action.DELETED),
    # The PACS
    "pacs.connection.check_connection": Row(ADMIN, fails=_NO_PACS),
    "pacs.connection.get_connection": Row(ADMIN),
    "pacs.connection.is_connected": Row(READERS),
    "pacs.connection.open_client": Row(READERS, fails=_NO_PACS),
    "pacs.connection.remove_connection": Row(ADMIN),
    "pacs.connection.set_connection": Row(ADMIN, lambda w: ["no address"], fails="http"),
    "pacs.pull.pull_series": Row(READERS, lambda w: [None, [], None], fails=_NO_PACS),
    "pacs.search.find_studies": Row(READERS, lambda w: [Query()], fails=_NO_PACS),
    "pacs.search.list_series": Row(READERS, lambda w: [None], fails=_NO_PACS),
    # Panels
    "panel.ballots.answer": Row(PANEL, lambda w: [w.round.id, w.pair, 3], Action.ANSWERED),
    "panel.ballots.import_table": Row(ADMIN, _table, Action.UPLOADED),
    "panel.ballots.may_see_results": Row(EVERYONE, lambda w: [BINARY]),
    "panel.ballots.own_ballot": Row(PANEL, lambda w: [w.round]),
    "panel.ballots.require_sight": Row(MAY_SEE_RESULTS, lambda w: [BINARY]),
    "panel.ballots.submit": Row(PANEL, _answered, Action.SUBMITTED),
    "panel.ballots.unfinished_task": Row(EVERYONE),
    "panel.ballots.withdraw_table": Row(ADMIN, _imported, Action.DELETED),
    "panel.rounds.add_expert": Row(ADMIN, _with_one_expert, Action.INVITED),
    "panel.rounds.choose_methods": Row(
        ADMIN, lambda w: [w.round.id, Method.EIGENVECTOR, Merge.WEIGHTS], Action.CHANGED
    ),
    "panel.rounds.open_round": Row(ADMIN, _closed, Action.STARTED),
    "panel.weighing.close_round": Row(ADMIN, lambda w: [w.round.id], Action.STOPPED),
    "panel.weighing.roll_call": Row(ADMIN, lambda w: [w.round]),
    "panel.weighing.weighing": Row(MAY_SEE_RESULTS, lambda w: [w.round.id]),
    # Leaderboards
    "benchmarks.remove_benchmark": Row(ADMIN, lambda w: [w.benchmark], Action.DELETED),
    "leaderboard.exports.export": Row(
        MAY_SEE_RESULTS, lambda w: [Choice(w.benchmark), "ranking.html"], Action.EXPORTED
    ),
    "leaderboard.exports.list_publications": Row(MAY_SEE_RESULTS, lambda w: [BINARY]),
    "leaderboard.exports.publish": Row(ADMIN, lambda w: [w.standing], Action.PUBLISHED),
    "leaderboard.exports.published_file": Row(
        MAY_SEE_RESULTS, lambda w: [w.publication, "ranking.xlsx"], Action.EXPORTED
    ),
    "leaderboard.figures.type_in": Row(
        ADMIN, lambda w: [w.benchmark, "Price", {"Finds all": 1}], Action.CHANGED
    ),
    "leaderboard.standing.standing": Row(MAY_SEE_RESULTS, lambda w: [Choice(w.benchmark)]),
    "leaderboard.uploads.add_matrix": Row(ADMIN, _matrix, Action.UPLOADED),
    "leaderboard.uploads.add_predictions": Row(
        ADMIN, lambda w: [PATIENT, BINARY, [vendor_file(PATIENT, 5)], "ill"], Action.UPLOADED
    ),
    "leaderboard.uploads.template": Row(ADMIN, lambda w: [BINARY, "matrix.csv"]),
    "leaderboard.validation.give_opinion": Row(
        PANEL & MAY_SEE_RESULTS, lambda w: [w.standing, True, PATIENT], Action.ANSWERED
    ),
    # Cohorts, techniques and runs
    "cohorts.adding.add_cohort": Row(ADMIN, _cohort, Action.UPLOADED),
    "cohorts.library.list_cohorts": Row(ADMIN),
    "cohorts.library.preview_jpeg": Row(ADMIN, lambda w: [w.cohort.name, w.study]),
    "cohorts.library.remove_cohort": Row(ADMIN, lambda w: [w.cohort.name], Action.DELETED),
    "cohorts.library.start_audit": Row(
        ADMIN,
        lambda w: [Selection((w.home / "absent",), BINARY)],
        fails="absent",
        call=lambda start, *given: start(*given).result(),
    ),
    "shared_cohort.count_offered": Row(ADMIN),
    "shared_cohort.make_cohort": Row(ADMIN, lambda w: [Input.XRAY], Action.CHANGED),
    "own_techniques.add_onnx": Row(ADMIN, lambda w: ["own", film(), None], fails="already"),
    "own_techniques.add_weights": Row(
        ADMIN, lambda w: ["own", film(), "resnet50"], fails="already"
    ),
    "own_techniques.list_techniques": Row(ADMIN),
    "own_techniques.remove_technique": Row(ADMIN, lambda w: ["own"], Action.DELETED),
    "runs.control.cancel_run": Row(ADMIN, _run, Action.STOPPED),
    "runs.control.keep_model": Row(ADMIN, lambda w: [w.run, "own", "a"], fails="no finished model"),
    "runs.control.list_runs": Row(ADMIN),
    "runs.control.remove_run": Row(ADMIN, _run, Action.DELETED),
    "runs.control.resume_run": Row(ADMIN, _stopped_run, Action.STARTED),
    "runs.control.see_run": Row(ADMIN, _run),
    "runs.control.submit_run": Row(ADMIN, lambda w: [w.plan], Action.STARTED),
}
