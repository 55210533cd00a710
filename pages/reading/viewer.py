"""Mounts the canvas viewer. Only addresses go through Streamlit; pixels come by our route."""

import time
from collections.abc import Mapping
from dataclasses import asdict
from functools import cache
from typing import Any

import streamlit as st

from core.addresses import app_path
from core.assets import ASSETS
from core.imaging.scan import Scan
from core.imaging.window import windows_for
from models.card import ModelCard
from models.explain.methods import TITLES
from models.form import Input
from models.reading import Reading, percent
from services.overlay import FADE_LEVELS, OPACITY, PALETTE, THRESHOLD
from services.studies import Study
from services.wording import curve_label


@cache
def _component() -> Any:
    html, css, *scripts = (
        (ASSETS / "viewer" / name).read_text(encoding="utf-8")
        for name in ("viewer.html", "viewer.css", "curve.js", "overlay.js", "viewer.js")
    )
    return st.components.v2.component("viewer", html=html, css=css, js="\n".join(scripts))


def _curve(card: ModelCard, reading: Reading, label: str) -> dict[str, Any] | None:
    curved = curve_label(card, reading, label)
    scores = enumerate(reading.curves.get(curved, ()))
    points = [(level, score, percent(score)) for level, score in scores if score is not None]
    return {"label": curved, "points": points} if points else None


def show_viewer(study: Study, scan: Scan, readings: Mapping[ModelCard, Reading]) -> None:
    url = app_path(f"/studies/{study.id}")
    overlays = [
        {
            "name": f"{label} · {card.name}" if len(readings) > 1 else label,
            "url": f"{url}/{card.name}/heat",
            "label": label,
            "methods": [(method, TITLES[method]) for method in reading.methods],
            "curve": _curve(card, reading, label),
        }
        for card, reading in readings.items()
        for label in reading.ranked
    ]
    # For a list here, Streamlit would import pandas while the first picture waits.
    data = {
        "url": url,
        "shape": scan.pixels_zyx.shape,
        "dtype": scan.pixels_zyx.dtype.name,
        "unit": scan.unit,
        "spacing": scan.geometry.spacing_mm,
        "letters": scan.geometry.letters_zyx,
        "windows": tuple(map(asdict, windows_for(scan))),
        "overlays": tuple(overlays),
        "sent": time.time(),
        "hasModes": study.input is Input.XRAY,
        "palette": tuple(PALETTE.ravel().tolist()),
        "fade": FADE_LEVELS,
        "opacity": OPACITY,
        "threshold": THRESHOLD,
    }
    _component()(key=f"viewer-{study.id}", data=data)
