"""Each user's studies. Nobody else can reach them, not even the admin."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from core.imaging.scan import Scan
from core.store.database import transaction
from core.store.files import open_scan, study_folder
from core.store.scratch import pending
from core.store.tables import StudyRow
from models.form import Input
from services.names import clean_name
from services.roles import Account, NotAllowedError, Role
from services.shared_cohort import withdraw
from services.trail import Action, note


@dataclass(frozen=True)
class Study:
    id: str
    name: str
    kind: str
    input: Input | None
    own_label: str | None
    shared: bool
    created_at: datetime


def owned(database: Session, actor: Account, study_id: str) -> StudyRow:
    actor.require(Role.RADIOLOGIST)
    row = database.get(StudyRow, study_id)
    if row is None or row.owner_id != actor.id:
        raise NotAllowedError("That study is not in your worklist.")
    return row


def _study(row: Any) -> Study:
    given = Input(row.input) if row.input else None
    return Study(row.id, row.name, row.kind, given, row.own_label, row.shared, row.created_at)


def get_study(actor: Account, study_id: str) -> Study:
    with transaction() as database:
        return _study(owned(database, actor, study_id))


def list_studies(actor: Account, among: Collection[str] | None = None) -> list[Study]:
    """The newest first."""
    actor.require(Role.RADIOLOGIST)
    columns = [getattr(StudyRow, name) for name in Study.__annotations__]
    query = select(*columns).filter_by(owner_id=actor.id)
    query = query.order_by(StudyRow.created_at.desc(), StudyRow.id.desc())
    if among is not None:
        query = query.where(StudyRow.id.in_(among))
    with transaction() as database:
        return [_study(row) for row in database.execute(query)]


def load_scan(actor: Account, study_id: str) -> Scan:
    with transaction() as database:
        record = owned(database, actor, study_id).scan
    return open_scan(study_id, record)


def rename(actor: Account, study_id: str, name: str) -> None:
    with transaction(write=True) as database:
        owned(database, actor, study_id).name = clean_name(name)
        note(database, actor, Action.CHANGED, f"the name of study {study_id}")


def set_label(actor: Account, study_id: str, label: str | None) -> None:
    with transaction(write=True) as database:
        owned(database, actor, study_id).own_label = clean_name(label) if label else None
        note(database, actor, Action.CHANGED, f"the label of study {study_id}")
    withdraw([study_id])


def set_shared(actor: Account, study_id: str, shared: bool) -> None:
    with transaction(write=True) as database:
        owned(database, actor, study_id).shared = shared
        note(database, actor, Action.CHANGED, f"study {study_id} to {'un' * (not shared)}shared")
    if not shared:
        withdraw([study_id])


def delete_studies(actor: Account, study_ids: list[str]) -> None:
    with transaction() as database:
        folders = [study_folder(owned(database, actor, each).id) for each in study_ids]
    with pending(*folders), transaction(write=True) as database:
        for study_id in study_ids:
            database.delete(owned(database, actor, study_id))
            note(database, actor, Action.DELETED, f"study {study_id}")
    withdraw(study_ids)
