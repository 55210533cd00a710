"""Mounts the canvas viewer. Only addresses go through Streamlit; pixels come by our route."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import cache
from typing import Any
from urllib.parse import urlencode

import streamlit as st

from core.assets import ASSETS
from core.imaging.scan import Scan
from core.imaging.window import windows_for
from models.reading import Reading
from services.overlay import FADE_LEVELS, OPACITY, PALETTE, THRESHOLD


@cache
def _component() -> Any:
    html, css, js = (
        (ASSETS / "viewer" / f"viewer.{ending}").read_text(encoding="utf-8")
        for ending in ("html", "css", "js")
    )
    return st.components.v2.component("viewer", html=html, css=css, js=js)


def show_viewer(study_id: str, scan: Scan, readings: Sequence[Reading]) -> None:
    url = f"/studies/{study_id}"
    overlays = [
        {
            "name": f"{label} · {reading.model}" if len(readings) > 1 else label,
            "url": f"{url}/{reading.model}/heat?{urlencode({'label': label})}",
            "shape": reading.heat_czyx.shape[1:],
        }
        for reading in readings
        if reading.heat_czyx is not None
        for label in reading.ranked
    ]
    data = {
        "url": url,
        "shape": scan.pixels_zyx.shape,
        "dtype": scan.pixels_zyx.dtype.name,
        "unit": scan.unit,
        "spacing": scan.geometry.spacing_mm,
        "letters": scan.geometry.letters_zyx,
        "windows": [asdict(window) for window in windows_for(scan)],
        "overlays": overlays,
        "palette": PALETTE.ravel().tolist(),
        "fade": FADE_LEVELS,
        "opacity": OPACITY,
        "threshold": THRESHOLD,
    }
    _component()(key=f"viewer-{study_id}", data=data)
