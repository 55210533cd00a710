"""The cohort that an admin makes from the labelled studies that their owners have shared."""

import threading
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from sqlalchemy import select

from core.home import home
from core.store.database import transaction
from core.store.files import open_scan, writing
from core.store.tables import StudyRow
from core.tables.write import csv_bytes
from services.roles import Account, Role

_changing = threading.Lock()


def cohort_folder() -> Path:
    return home() / "cohorts" / "shared-studies"


def _image(study_id: str) -> Path:
    return cohort_folder() / f"{study_id}.nii"


def _offered() -> Sequence[StudyRow]:
    """Volumes are left out, as no technique can learn from them."""
    query = select(StudyRow).where(StudyRow.shared, StudyRow.own_label.is_not(None))
    with transaction() as database:
        return database.scalars(query.filter_by(slices=1).order_by(StudyRow.created_at)).all()


def _write_labels() -> None:
    rows = [
        (_image(study.id).name, study.own_label, study.scan["patient_hash"])
        for study in _offered()
        if _image(study.id).exists()
    ]
    with writing(cohort_folder() / "labels.csv") as file:
        file.write(csv_bytes(("image", "label", "patient"), rows))


def count_offered(actor: Account) -> Counter[str]:
    actor.require(Role.ADMIN)
    return Counter(str(study.own_label) for study in _offered())


def make_cohort(actor: Account) -> Path:
    from core.imaging.nifti import nifti_bytes

    actor.require(Role.ADMIN)
    with _changing:
        for study in _offered():
            if not _image(study.id).exists():
                scan = open_scan(study.id, study.scan)
                with writing(_image(study.id)) as file:
                    file.write(nifti_bytes(scan, compress=False))
        _write_labels()
    return cohort_folder()


def withdraw(study_ids: Sequence[str]) -> None:
    """A study that is deleted, relabelled or no longer shared leaves the cohort at once."""
    with _changing:
        copies = [image for image in map(_image, study_ids) if image.exists()]
        for image in copies:
            image.unlink()
        if copies:
            _write_labels()
