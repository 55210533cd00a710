"""What models say about a user's studies, and whether the user agrees.

A reading belongs to the weights that made it. New weights read afresh, and the old reading stays
in the export with the user's verdict on it.
"""

import threading
from dataclasses import dataclass
from typing import Any
from weakref import WeakValueDictionary

from sqlalchemy import delete, select

from core.store.database import transaction
from core.store.files import heat_file, open_scan, save_array
from core.store.tables import ReadingRow, StudyRow
from models.card import ModelCard
from models.explain.methods import Method
from models.reader import load_xray_model, read_with
from models.reading import Reading
from models.suitability import refusal_by_header
from services.roles import Account, NotAllowedError, Role
from services.studies import load_scan, owned
from services.trail import Action, note
from services.workers import READER, Worker

_ANSWER = ("scores", "call", "reason", "curves", "methods")
_LISTED = ("model", "scores", "call", "reason", "study_id", "weights_hash", "agreed")
# A volume takes the shipped model seconds and a kept one minutes. Neither may hold up the quicker.
_SHIPPED_ON_VOLUMES, _KEPT_ON_VOLUMES = Worker(), Worker(background=True)
_under_way: WeakValueDictionary[tuple[str, ...], threading.Lock] = WeakValueDictionary()


@dataclass(frozen=True, kw_only=True)
class StoredReading(Reading):
    """Its heat maps are fetched apart, from `services.heat_maps`."""

    study_id: str
    weights_hash: str
    agreed: bool | None


def _key(study_id: str, card: ModelCard) -> dict[str, str]:
    return {"study_id": study_id, "model": card.name, "weights_hash": card.weights_hash}


def _stored(row: ReadingRow) -> StoredReading:
    listed = {column: getattr(row, column) for column in _LISTED}
    return StoredReading(**listed, curves=row.curves, methods=tuple(map(Method, row.methods)))


def _read(card: ModelCard, study_id: str, record: dict[str, Any]) -> Reading:
    """Runs in a reader's process."""
    return read_with(card, open_scan(study_id, record))


def _load_reader() -> None:
    """Called from here, so that the worker also imports this module before anyone waits."""
    load_xray_model()


def warm_up() -> None:
    READER.warm_up(_load_reader)


def find_reading(actor: Account, study_id: str, card: ModelCard) -> StoredReading | None:
    with transaction() as database:
        owned(database, actor, study_id)
        row = database.get(ReadingRow, _key(study_id, card))
    return None if row is None else _stored(row)


def read_study(actor: Account, study_id: str, card: ModelCard) -> StoredReading:
    """The model runs once, however often the study is asked for meanwhile."""
    with _under_way.setdefault((study_id, card.name), threading.Lock()):
        return find_reading(actor, study_id, card) or _read_afresh(actor, study_id, card)


def _read_afresh(actor: Account, study_id: str, card: ModelCard) -> StoredReading:
    scan, key = load_scan(actor, study_id), _key(study_id, card)
    on_volumes = _SHIPPED_ON_VOLUMES if card.is_shipped else _KEPT_ON_VOLUMES
    worker = on_volumes if scan.is_volume else READER
    reading = refusal_by_header(card, scan) or worker.call(_read, card, study_id, scan.to_dict())
    row = ReadingRow(**key, **{column: getattr(reading, column) for column in _ANSWER})
    with transaction(write=True) as database:  # so a deletion comes wholly before or after
        database.execute(delete(ReadingRow).filter_by(**key))
        owned(database, actor, study_id)
        if heat := reading.heat:
            save_array(heat_file(study_id, card.weights_hash, heat.method), heat.maps_czyx)
        database.add(row)
    return _stored(row)


def list_readings(actor: Account) -> list[StoredReading]:
    """Without their curves and methods."""
    actor.require(Role.RADIOLOGIST)
    query = select(*(getattr(ReadingRow, column) for column in _LISTED)).join(StudyRow)
    query = query.order_by(ReadingRow.study_id, ReadingRow.model, ReadingRow.weights_hash)
    with transaction() as database:
        rows = database.execute(query.where(StudyRow.owner_id == actor.id))
        return [StoredReading(**row) for row in rows.mappings()]


def set_agreement(actor: Account, study_id: str, card: ModelCard, agreed: bool | None) -> None:
    with transaction(write=True) as database:
        owned(database, actor, study_id)
        row = database.get(ReadingRow, _key(study_id, card))
        if row is None:
            raise NotAllowedError("That model has not read this study.")
        row.agreed = agreed
        note(database, actor, Action.ANSWERED, f"on the reading of study {study_id}")
