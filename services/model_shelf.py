"""The models that can read scans: those shipped, then those kept from benchmarks."""

import hashlib
import re
import shutil
from dataclasses import replace
from pathlib import Path

from core.assets import ASSETS
from core.errors import ChestrankError
from core.home import home
from core.store.files import move, sync_tree
from core.store.scratch import discard_folder, scratch
from models.card import (
    CARD_FILE,
    SHIPPED_CT_MODEL,
    SHIPPED_XRAY_MODEL,
    ModelCard,
    TestRecord,
    load_card,
)
from models.tally import sure_calls, tally
from models.trained import purpose_of
from services.roles import Account, Role
from services.trail import Action, note_alone

_SHIPPED = (SHIPPED_XRAY_MODEL, SHIPPED_CT_MODEL)
_NAME = re.compile(r"[a-z0-9][a-z0-9-]{0,79}")
_CAVEAT = "It may do worse on scans from elsewhere."


def kept_models_folder() -> Path:
    return home() / "models"


def list_models() -> list[ModelCard]:
    return [
        load_card(file.parent)
        for folder in (ASSETS / "models", kept_models_folder())
        for file in sorted(folder.glob(f"*/{CARD_FILE}"))
    ]


def model_named(name: str) -> ModelCard:
    cards = {card.name: card for card in list_models()}
    if name.casefold() not in cards:
        raise ChestrankError(f"There is no model {name!r}. Choose from {', '.join(cards)}.")
    return cards[name.casefold()]


def check_free(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise ChestrankError(
            f"A model's name takes up to 80 small letters, digits and hyphens, unlike {name!r}."
        )
    if name in _SHIPPED or (kept_models_folder() / name).exists():
        raise ChestrankError(f"There is a model {name} already. Choose another name.")


def _hash_files(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(each for each in folder.rglob("*") if each.is_file()):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:16]


def _card_for(folder: Path, record: TestRecord) -> ModelCard:
    reads, task, thresholds = purpose_of(folder)
    calls = sure_calls(task, record.scores, record.calls)
    tested = tally(task, f"test {reads}s of {record.cohort}", record.truth, calls)
    title = f"{record.technique}, benchmarked on {record.cohort}"
    return ModelCard(
        folder, title, _hash_files(folder), {reads: tested}, _CAVEAT, record.findings, thresholds
    )


def shelve(name: str, trained_folder: Path, record: TestRecord) -> ModelCard:
    """Copies what `Trained.save` wrote. The model appears whole, in one rename, or not at all."""
    check_free(name)
    place = kept_models_folder() / name
    with scratch() as folder:
        # copytree would gather a full disk's errors into one that has no number.
        for file in filter(Path.is_file, trained_folder.rglob("*")):
            copy = folder / name / file.relative_to(trained_folder)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
        card = _card_for(folder / name, record)
        card.save()
        sync_tree(card.folder)
        move(card.folder, place)
    return replace(card, folder=place)


def unshelve(actor: Account, name: str) -> None:
    """The readings that it made stay in their owners' exports."""
    actor.require(Role.ADMIN)
    card = model_named(name)
    if card.is_shipped:
        raise ChestrankError(f"{card.name} is part of chestrank, and cannot be withdrawn.")
    discard_folder(card.folder)
    note_alone(actor, Action.DELETED, f"model {card.name}")
