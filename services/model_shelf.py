"""The models that can read scans: those shipped, then those kept from benchmarks."""

from pathlib import Path

from core.assets import ASSETS
from core.errors import ChestrankError
from core.home import home
from models.card import CARD_FILE, ModelCard, load_card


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
