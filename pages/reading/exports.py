"""Links to a study's exports."""

from collections.abc import Mapping
from urllib.parse import urlencode

import streamlit as st

from core.addresses import app_path
from core.imaging.limits import MAX_SIDE
from core.imaging.scan import Scan
from models.card import ModelCard
from models.explain.methods import TITLES
from models.reading import Reading
from pages.text import md
from services.studies import Study


def offer_exports(study: Study, scan: Scan, readings: Mapping[ModelCard, Reading]) -> None:
    url = app_path(f"/studies/{study.id}")
    with st.expander("Export", icon=":material/download:"):
        for reading in readings.values():
            _offer_reading(f"{url}/{reading.model}", reading)
        grid = _choose_grid(study, scan)
        st.link_button("Scan as NIfTI", f"{url}/scan.nii.gz?{urlencode(grid)}")


def _offer_reading(url: str, reading: Reading) -> None:
    files = {"One-page report": "report.html"}
    query = ""
    if reading.scores:
        files |= {"Overlay PNG": "overlay.png", "Heat map NIfTI": "heat.nii.gz"}
        with st.container(horizontal=True, gap="xsmall", vertical_alignment="bottom"):
            about = md(f"Heat map of {reading.model}")
            method = st.selectbox(
                about, reading.methods, format_func=TITLES.__getitem__, key=f"by-{url}"
            )
            label = st.selectbox("For", reading.ranked, key=f"for-{url}")
        query = f"?{urlencode({'label': label, 'method': method})}"
    if reading.curves:
        files |= {"Slice scores CSV": "slices.csv"}
    with st.container(horizontal=True, gap="xsmall"):
        for title, file in files.items():
            st.link_button(title, f"{url}/{file}{query}")


def _choose_grid(study: Study, scan: Scan) -> dict[str, str]:
    axes = range(0 if scan.is_volume else 1, 3)
    spacing_mm = scan.geometry.spacing_mm
    ways = ["As stored", "Shape", *(["Spacing"] if all(spacing_mm[a] for a in axes) else [])]
    way = st.radio("Resample the scan", ways, horizontal=True, key=f"grid-{study.id}")
    if way == "As stored":
        return {}
    values: list[float] = [1, 1, 1]
    for axis, column in zip(axes, st.columns(len(axes)), strict=True):
        name, key = "zyx"[axis], f"{way}-{axis}-{study.id}"
        if way == "Shape":
            side = scan.pixels_zyx.shape[axis]
            values[axis] = column.number_input(f"{name}, pixels", 1, MAX_SIDE, side, key=key)
        else:
            step = spacing_mm[axis] or 1.0
            values[axis] = column.number_input(f"{name}, mm", 0.0, None, step, 0.5, key=key)
    return {way.lower(): ",".join(map(str, values))}
