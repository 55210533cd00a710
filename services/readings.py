"""What models say about a user's studies, and whether the user agrees."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sqlalchemy import select

from core.store.database import transaction
from core.store.files import heat_file, open_scan, save_array
from core.store.tables import ReadingRow, StudyRow
from models.card import ModelCard
from models.reading import Reading, load_shipped_model, read_with
from services.roles import Account, NotAllowedError, Role
from services.studies import owned
from services.workers import READER


@dataclass(frozen=True)
class StoredReading(Reading):
    agreed: bool | None = None


def _read(card: ModelCard, study_id: str, record: dict[str, Any]) -> Reading:
    """Runs in the reader's process."""
    return read_with(card, open_scan(study_id, record))


def warm_up() -> None:
    READER.warm_up(load_shipped_model)


def read_study(actor: Account, study_id: str, card: ModelCard) -> StoredReading:
    """The stored reading. The model runs only if these weights have not read the study yet."""
    with transaction() as database:
        record = owned(database, actor, study_id).scan
        row = database.get(ReadingRow, (study_id, card.name))
    if row is None or row.weights_hash != card.weights_hash:
        reading = READER.call(_read, card, study_id, record)
        row = ReadingRow(
            study_id=study_id,
            model=card.name,
            weights_hash=card.weights_hash,
            scores=reading.scores,
            call=reading.call,
            reason=reading.reason,
            agreed=None,
        )
        with transaction() as database:
            # Writing first takes the lock, so a deletion or another tab's reading comes wholly
            # before or after this one.
            database.query(ReadingRow).filter_by(study_id=study_id, model=card.name).delete()
            owned(database, actor, study_id)
            if reading.heat_czyx is not None:
                save_array(heat_file(study_id, card.name), reading.heat_czyx)
            database.add(row)
    heat = np.load(heat_file(study_id, card.name)) if row.scores else None
    return StoredReading(row.model, row.scores, row.call, row.reason, heat, row.agreed)


def list_readings(actor: Account) -> dict[tuple[str, str], StoredReading]:
    """By study and model, without heat maps."""
    actor.require(Role.RADIOLOGIST)
    row = ReadingRow
    query = select(row.study_id, row.model, row.scores, row.call, row.reason, row.agreed)
    with transaction() as database:
        rows = database.execute(query.join(StudyRow).where(StudyRow.owner_id == actor.id))
        return {
            (study_id, model): StoredReading(model, scores, call, reason, None, agreed)
            for study_id, model, scores, call, reason, agreed in rows
        }


def set_agreement(actor: Account, study_id: str, model: str, agreed: bool | None) -> None:
    with transaction() as database:
        owned(database, actor, study_id)
        row = database.get(ReadingRow, (study_id, model))
        if row is None:
            raise NotAllowedError("That model has not read this study.")
        row.agreed = agreed
