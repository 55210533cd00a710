"""Fills a home folder with synthetic records, most of them written straight to the store."""

import json
import shutil

import numpy as np

from benchmarks.serving import sign_up
from benchmarks.width import synthetic
from core.imaging.scan import Scan
from core.store.database import transaction
from core.store.files import writing
from core.store.panel_tables import BallotRow, FiguresRow, OpinionRow, RoundRow
from core.store.run_tables import JobRow, RunRow
from core.store.tables import ReadingRow, StudyRow, UserRow
from models.card import SHIPPED_XRAY_MODEL
from models.form import Input
from models.own_techniques import RECORD_FILE, own_folder
from services import accounts
from services.benchmarks import EXAMPLES, Run, read_exported, store_run
from services.cohorts.selection import Selection
from services.cohorts.stored import SUFFIX, cohorts_folder, preview_file, store_scan
from services.model_shelf import model_named
from services.panel.rounds import list_rounds
from services.roles import Role
from services.runs.plan import Plan
from services.runs.records import State

BENCHMARK = "synthetic"
_FOLDS, _EPOCHS = 5, 15
_FILM = Scan(np.array(next(synthetic.pictures(1)))[None])


def _add_leaderboard(techniques: int) -> tuple[str, ...]:
    """Every technique has the audit and the heat-map figures of an example."""
    predictions, example = synthetic.predictions(techniques), read_exported(EXAMPLES / "binary")
    heat = dict.fromkeys(predictions.techniques, example.explanations["resnet18"])
    store_run(Run("Synthetic", "Synthetic.", predictions, {}, {}, example.audit, heat), BENCHMARK)
    return predictions.techniques


def _add_panel(experts: int, techniques: tuple[str, ...]) -> None:
    round_id = list_rounds(synthetic.KIND)[0].id
    sizes = {name: 10 + number % 50 for number, name in enumerate(techniques)}
    with transaction() as database:
        database.get_one(RoundRow, round_id).criteria = list(synthetic.KEYS)
        database.add(
            FiguresRow(benchmark_id=BENCHMARK, criterion=synthetic.TYPED_IN, by_technique=sizes)
        )
        for number in range(experts):
            name, given = f"Test expert {number}", synthetic.judgement(number).answers
            user = UserRow(name=name, folded_name=name.lower(), role=Role.EXPERT, password_hash="")
            database.add(user)
            database.flush()
            whose = {"round_id": round_id, "user_id": user.id}
            answers = [[*pair, ratio] for pair, ratio in given.items()]
            view = {"seen": techniques, "agrees": True, "reason": "A synthetic reason."}
            database.add(BallotRow(**whose, name=name, draft=answers, submitted=answers))
            database.add(OpinionRow(**whose, benchmark_id=BENCHMARK, **view))


def _add_studies(count: int, owner_id: int) -> None:
    """All are read, labelled and shared. They have no pixels, as no list of them opens one."""
    card, scan = model_named(SHIPPED_XRAY_MODEL), _FILM.to_dict()
    study = {"owner_id": owner_id, "kind": "X-ray", "input": Input.XRAY, "scan": scan}
    reading = {"model": card.name, "weights_hash": card.weights_hash, "curves": {}, "methods": []}
    shares = np.random.default_rng(0).dirichlet([0.3] * 3, count).tolist()
    scores = {f"{n:032}": dict(zip(synthetic.LABELS, x, strict=True)) for n, x in enumerate(shares)}
    calls = {key: max(own, key=own.__getitem__) for key, own in scores.items()}
    with transaction() as database:
        database.add_all(
            StudyRow(id=key, name=f"Study {int(key) + 1}", own_label=call, shared=True, **study)
            for key, call in calls.items()
        )
        database.flush()
        database.add_all(
            ReadingRow(study_id=key, scores=scores[key], call=call, **reading)
            for key, call in calls.items()
        )


def _add_cohort(images: int) -> Selection:
    """One picture stands for all, as the pages only list them."""
    first, *others = synthetic.write_labels(cohorts_folder() / "Synthetic", images, SUFFIX)
    store_scan(first, _FILM)
    for number, image in enumerate(others):
        image.symlink_to(first.name)
        if number < 100:
            shutil.copy(preview_file(first), preview_file(image))
    return Selection((first.parent,), synthetic.KIND, folds=_FOLDS)


def _add_own_techniques(count: int) -> None:
    facts = {"reads": "X-ray", "labels": synthetic.LABELS, "outputs": "logits"}
    record = {"file": "absent.onnx", "description": facts | {"range": (0, 1), "size": (224, 224)}}
    for number in range(count):
        with writing(own_folder() / f"vendor-{number}" / RECORD_FILE) as file:
            file.write(json.dumps(record).encode())


def _add_run(selection: Selection, techniques: tuple[str, ...]) -> None:
    curves = [[[1 / epoch, 1.2 / epoch] for epoch in range(1, _EPOCHS + 1)]]
    jobs = [
        JobRow(technique=name, fold=fold, state=State.FINISHED, curves=curves)
        for name in techniques
        for fold in range(_FOLDS)
    ]
    folds = [{"Fold": fold + 1, "Test cases": 200, "Wholly right": 0.8} for fold in range(_FOLDS)]
    plan = Plan("Synthetic", selection, techniques).to_dict()
    tables = {name: {"Folds": folds} for name in techniques}
    with transaction() as database:
        database.add(
            RunRow(id=BENCHMARK, plan=plan, state=State.FINISHED, tables=tables, jobs=jobs)
        )


def fill_rankings(size: synthetic.Size) -> tuple[str, ...]:
    techniques = _add_leaderboard(size.techniques)
    _add_panel(size.experts, techniques)
    return techniques


def fill(size: synthetic.Size) -> str:
    """Returns the sign-in token of the admin, who sees every screen."""
    [token] = sign_up(experts=0)
    admin = accounts.signed_in(token)
    assert admin
    _add_studies(size.studies, admin.id)
    _add_own_techniques(size.techniques)
    _add_run(_add_cohort(size.images), fill_rankings(size))
    return token
