"""A reading's heat maps. Each method's are drawn when first asked for, and kept.

That can take minutes, so it has a worker and a queue of its own and holds up no reading.
"""

from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np

from core.errors import ChestrankError
from core.store.database import transaction
from core.store.files import heat_file, open_scan, save_array
from models.card import ModelCard
from models.explain.methods import TITLES, Method
from models.reader import explain_with
from models.reading import Heat, Reading
from services.readings import read_study
from services.roles import Account
from services.studies import load_scan, owned
from services.workers import Worker

_EXPLAINER = Worker(background=True)
_queue = ThreadPoolExecutor(1)


def _explain(
    card: ModelCard, study_id: str, record: dict[str, Any], reading: Reading, method: Method
) -> Heat:
    """Runs in the explainer's process."""
    return explain_with(card, open_scan(study_id, record), reading, method)


def _find(study_id: str, card: ModelCard, method: Method) -> Heat | None:
    file = heat_file(study_id, card.weights_hash, method)
    return Heat(method, card.labels, np.load(file, mmap_mode="r")) if file.exists() else None


def _draw(actor: Account, study_id: str, card: ModelCard, reading: Reading, method: Method) -> Heat:
    if drawn_meanwhile := _find(study_id, card, method):
        return drawn_meanwhile
    record = load_scan(actor, study_id).to_dict()
    heat = _EXPLAINER.call(_explain, card, study_id, record, reading, method)
    with transaction(write=True) as database:  # so a deletion comes wholly before or after
        owned(database, actor, study_id)
        save_array(heat_file(study_id, card.weights_hash, method), heat.maps_czyx)
    return heat


def stop() -> None:
    """Or else the server's exit would wait for the whole queue."""
    _queue.shutdown(wait=False, cancel_futures=True)
    _EXPLAINER.stop()


def request_heat(
    actor: Account, study_id: str, card: ModelCard, method: str | None = None
) -> Future[Heat | None]:
    """By the reading's default method unless one is named. A refused scan has no heat."""
    reading, ready = read_study(actor, study_id, card), Future[Heat | None]()
    if method and method not in reading.methods:
        offered = ", ".join(TITLES[each] for each in reading.methods) or "none"
        raise ChestrankError(f"That method cannot explain this reading. These can: {offered}.")
    heat = None
    if reading.methods:
        chosen = Method(method or reading.methods[0])
        if (heat := _find(study_id, card, chosen)) is None:
            return _queue.submit(_draw, actor, study_id, card, reading, chosen)
    ready.set_result(heat)
    return ready
