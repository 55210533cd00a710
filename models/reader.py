"""Gives a scan to the model that a card names. Torch loads only once a scan gets that far.

Models read the stored values, so no window chosen in the viewer can change a prediction.
"""

from dataclasses import replace
from functools import cache, lru_cache
from typing import TYPE_CHECKING

import numpy as np

from core.assets import ASSETS
from core.errors import ChestrankError
from core.imaging.scan import Scan
from models.card import SHIPPED_CT_MODEL, SHIPPED_XRAY_MODEL, ModelCard
from models.explain.methods import Method
from models.film import FILM_SIDE, prepare_film
from models.form import Input
from models.opinion import LEAST_PROBABILITY_FOR_A_CALL, as_heat
from models.reading import UNSURE, Heat, Reading
from models.suitability import refusal_by_header, refusal_by_pixels

if TYPE_CHECKING:
    from models.ct.model import CtModel
    from models.kept import KeptModel
    from models.xray.graph import XrayGraph
    from models.xray.model import XrayModel


@cache
def _xray() -> XrayModel:
    from models.xray.model import load

    return load(ASSETS / "models" / SHIPPED_XRAY_MODEL)


@cache
def _xray_graph() -> XrayGraph:
    from models.xray.graph import XrayGraph

    return XrayGraph(ASSETS / "models" / SHIPPED_XRAY_MODEL)


@cache
def _ct() -> CtModel:
    from models.ct.model import load

    return load(ASSETS / "models" / SHIPPED_CT_MODEL)


@lru_cache(maxsize=4)
def _kept(card: ModelCard) -> KeptModel:
    from models.kept import KeptModel

    try:
        return KeptModel(card)
    except FileNotFoundError:
        raise ChestrankError(f"{card.name} has been withdrawn. Choose another model.") from None


def load_xray_model() -> None:
    _xray().read(np.zeros((FILM_SIDE, FILM_SIDE), np.uint8))


def _xray_reading(card: ModelCard, scores: dict[str, float]) -> Reading:
    calls = [x for x, score in scores.items() if score >= LEAST_PROBABILITY_FOR_A_CALL]
    return Reading(card.name, scores, *((calls[0], None) if calls else (None, UNSURE)))


def _read_xray(card: ModelCard, scan: Scan, heat: bool) -> Reading | None:
    film = prepare_film(scan.pixels_zyx[0])
    if not heat:
        scores = _xray_graph().probabilities(film)
        return _xray_reading(card, dict(zip(card.labels, scores, strict=True))) if scores else None
    opinion = _xray().read(film)
    if not opinion.is_chest:
        return None
    maps = Heat(Method.GRAD_CAM, card.labels, opinion.heat_czyx)
    return replace(_xray_reading(card, opinion.scores), methods=tuple(Method), heat=maps)


def _read_ct(card: ModelCard, scan: Scan, heat: bool) -> Reading | None:
    opinion = _ct().read(scan)
    if not opinion.is_chest:
        return None
    return Reading(
        card.name,
        opinion.scores,
        next(iter(opinion.calls), None),
        opinion.reason,
        curves={card.labels[0]: list(opinion.curve)} if scan.is_volume else {},
        methods=(Method.GRAD_CAM,),
        heat=Heat(Method.GRAD_CAM, card.labels, opinion.heat_czyx) if heat else None,
    )


def _chest_slabs(reads: Input, scan: Scan) -> list[int]:
    """The shipped models' check alone: the slabs that show a chest. A film is one slab."""
    if reads is not Input.XRAY:
        return list(_ct().chest_crops(scan))
    return [0] if _xray_graph().probabilities(prepare_film(scan.pixels_zyx[0])) else []


def _read_kept(card: ModelCard, scan: Scan, heat: bool) -> Reading | None:
    slabs = _chest_slabs(card.reads, scan)
    return _kept(card).read(scan, slabs, heat=heat) if slabs else None


def read_with(card: ModelCard, scan: Scan, *, heat: bool = True) -> Reading:
    """Without `heat` it is quicker, and the reading is not for explaining."""
    read = {SHIPPED_XRAY_MODEL: _read_xray, SHIPPED_CT_MODEL: _read_ct}.get(card.name, _read_kept)
    return refusal_by_header(card, scan) or read(card, scan, heat) or refusal_by_pixels(card)


def explain_with(card: ModelCard, scan: Scan, reading: Reading, method: Method) -> Heat:
    """By one of the reading's methods. Those that need no gradients run the model 200 times."""
    if reading.heat and method is reading.heat.method:
        return reading.heat
    if card.name == SHIPPED_XRAY_MODEL:
        from models.shipped_maps import explain_film

        maps = explain_film(_xray(), prepare_film(scan.pixels_zyx[0]), method)
        return Heat(method, card.labels, as_heat(maps))
    heat = _kept(card).explain(scan, reading, method)
    assert heat
    return heat
