"""What models say about a user's studies, and whether the user agrees.

A reading belongs to the weights that made it. New weights read afresh, and the old reading stays
in the export with the user's verdict on it.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sqlalchemy import delete, select

from core.store.database import transaction
from core.store.files import heat_file, open_scan, save_array
from core.store.tables import ReadingRow, StudyRow
from models.card import ModelCard
from models.reading import Reading, load_shipped_model, read_with, refusal_by_header
from services.roles import Account, NotAllowedError, Role
from services.studies import load_scan, owned
from services.workers import READER

_COLUMNS = ("model", "scores", "call", "reason", "study_id", "weights_hash", "agreed")


@dataclass(frozen=True, kw_only=True)
class StoredReading(Reading):
    study_id: str
    weights_hash: str
    agreed: bool | None


def _key(study_id: str, card: ModelCard) -> dict[str, str]:
    return {"study_id": study_id, "model": card.name, "weights_hash": card.weights_hash}


def _stored(row: ReadingRow) -> StoredReading:
    return StoredReading(**{column: getattr(row, column) for column in _COLUMNS})


def _read(card: ModelCard, study_id: str, record: dict[str, Any]) -> Reading:
    """Runs in the reader's process."""
    return read_with(card, open_scan(study_id, record))


def warm_up() -> None:
    READER.warm_up(load_shipped_model)


def find_reading(actor: Account, study_id: str, card: ModelCard) -> StoredReading | None:
    with transaction() as database:
        owned(database, actor, study_id)
        row = database.get(ReadingRow, _key(study_id, card))
    if row is None:
        return None
    heat = np.load(heat_file(study_id, card.weights_hash)) if row.scores else None
    return replace(_stored(row), heat_czyx=heat)


def read_study(actor: Account, study_id: str, card: ModelCard) -> StoredReading:
    """The model runs only if it has not read the study yet."""
    if found := find_reading(actor, study_id, card):
        return found
    scan, key = load_scan(actor, study_id), _key(study_id, card)
    reading = refusal_by_header(card, scan) or READER.call(_read, card, study_id, scan.to_dict())
    row = ReadingRow(**key, scores=reading.scores, call=reading.call, reason=reading.reason)
    with transaction() as database:
        # Writing first takes the lock, so a deletion or another tab's reading comes wholly
        # before or after this one.
        database.execute(delete(ReadingRow).filter_by(**key))
        owned(database, actor, study_id)
        if reading.heat_czyx is not None:
            save_array(heat_file(study_id, card.weights_hash), reading.heat_czyx)
        database.add(row)
    return replace(_stored(row), heat_czyx=reading.heat_czyx)


def list_readings(actor: Account) -> list[StoredReading]:
    """Without heat maps."""
    actor.require(Role.RADIOLOGIST)
    query = select(*(getattr(ReadingRow, column) for column in _COLUMNS)).join(StudyRow)
    with transaction() as database:
        rows = database.execute(query.where(StudyRow.owner_id == actor.id))
        return [StoredReading(**row) for row in rows.mappings()]


def set_agreement(actor: Account, study_id: str, card: ModelCard, agreed: bool | None) -> None:
    with transaction() as database:
        owned(database, actor, study_id)
        row = database.get(ReadingRow, _key(study_id, card))
        if row is None:
            raise NotAllowedError("That model has not read this study.")
        row.agreed = agreed
