"""The cohorts that an admin makes from the labelled studies that their owners have shared.

X-rays, CT slices and CT volumes each have their own, as no technique learns from a mixture.
"""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from filelock import BaseFileLock, FileLock
from sqlalchemy import select

from core.disk import PARTIAL_SUFFIX, exists
from core.home import home
from core.store.database import transaction
from core.store.files import open_scan, writing
from core.store.tables import StudyRow
from core.tables.write import csv_bytes
from models.form import Input
from services.cohorts.cache import discard
from services.cohorts.stored import SHARED_PREFIX, SUFFIX, cohorts_folder, store_scan
from services.roles import Account, Role
from services.trail import Action, note_alone


def _changing() -> BaseFileLock:
    return FileLock(home() / "shared.lock")


_OFFERED = select(StudyRow).where(StudyRow.shared, StudyRow.own_label.is_not(None))


def cohort_folder(kind: Input) -> Path:
    return cohorts_folder() / f"{SHARED_PREFIX}{kind}s".lower().replace(" ", "-")


def _image(kind: Input, study_id: str) -> Path:
    return cohort_folder(kind) / f"{study_id}{SUFFIX}"


def _offered(kind: Input) -> Sequence[StudyRow]:
    query = _OFFERED.filter_by(input=kind).order_by(StudyRow.created_at, StudyRow.id)
    with transaction() as database:
        return database.scalars(query).all()


def _write_labels(kind: Input) -> None:
    rows = [
        (image.name, study.own_label, study.scan["patient_hash"])
        for study in _offered(kind)
        if exists(image := _image(kind, study.id))
    ]
    with writing(cohort_folder(kind) / "labels.csv") as file:
        file.write(csv_bytes(("image", "label", "patient"), rows))


def count_offered(actor: Account) -> dict[Input, Counter[str]]:
    actor.require(Role.ADMIN)
    query = _OFFERED.with_only_columns(StudyRow.own_label).order_by(StudyRow.own_label)
    with transaction() as database:
        found = {kind: database.scalars(query.filter_by(input=kind)) for kind in Input}
        counts = {kind: Counter(map(str, labels)) for kind, labels in found.items()}
    return {kind: labels for kind, labels in counts.items() if labels}


def make_cohort(actor: Account, kind: Input) -> Path:
    actor.require(Role.ADMIN)
    with _changing():
        for study in _offered(kind):
            if not exists(image := _image(kind, study.id)):
                store_scan(image, open_scan(study.id, study.scan))
        _write_labels(kind)
    note_alone(actor, Action.CHANGED, f"cohort {cohort_folder(kind).name}")
    return cohort_folder(kind)


def withdraw(study_ids: Sequence[str]) -> None:
    """A study that is deleted, relabelled or no longer shared leaves its cohort at once."""
    with _changing():
        for kind in Input:
            copies = [image for each in study_ids if exists(image := _image(kind, each))]
            if copies:
                discard(copies)
                _write_labels(kind)


def finish_withdrawals() -> None:
    """Those that a kill cut short, after the study's row had changed."""
    with _changing():
        for kind in Input:
            if exists(folder := cohort_folder(kind)):
                listed = exists(folder / "labels.csv")
                kept = {study.id for study in _offered(kind)} if listed else set()
                for file in folder.glob(f"*{PARTIAL_SUFFIX}"):
                    file.unlink()
                held = {file.stem for file in folder.iterdir()} - {"labels"}
                discard([_image(kind, study_id) for study_id in held - kept])
                if listed:
                    _write_labels(kind)
