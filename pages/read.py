"""Read a scan: upload it, look at it, and see what the models say."""

import streamlit as st

from models.card import ModelCard
from models.suitability import models_for
from pages.reading.arrival import show_arrival
from pages.reading.exports import offer_exports
from pages.reading.open_study import opened_study
from pages.reading.result import show_result
from pages.reading.upload import await_upload, offer_upload
from pages.reading.verdict import ask_name, ask_own_label
from pages.reading.viewer import show_viewer
from pages.session import current_account
from pages.text import md
from services.model_shelf import list_models
from services.readings import find_reading, read_study
from services.roles import Account
from services.studies import Study, load_scan


def render() -> None:
    user = current_account()
    offer_upload()
    with st.container():
        await_upload()
    study = opened_study(user)
    if study is None:
        show_arrival(user, None)
        _show_welcome()
        return
    scan, models = load_scan(user, study.id), models_for(study.input, list_models())
    picker = f"models-{study.input}"
    cards = [card for card in models if card.name in st.session_state.get(picker, ())] or models[:1]
    picture, panel = st.columns([3, 2] if len(cards) > 1 else [7, 3], gap="medium")
    ready = {card: reading for card in cards if (reading := find_reading(user, study.id, card))}
    with picture:
        show_viewer(study, scan, ready)
    with panel:
        with st.container():
            show_arrival(user, study.id)
        ask_name(user, study)
        st.caption(md(" ".join([f"{study.kind}.", *scan.notes])))
        _offer_models(models, picker)
        if len(ready) < len(cards):
            _read_and_redraw(user, study, cards)
        with st.container(horizontal=True):
            for card, reading in ready.items():
                show_result(user, study, card, reading)
        ask_own_label(user, study, cards)
        offer_exports(study, scan, ready)


def _read_and_redraw(user: Account, study: Study, cards: list[ModelCard]) -> None:
    """The picture is already on screen, so it never waits for a model."""
    with st.spinner("Reading…"):
        for card in cards:
            read_study(user, study.id, card)
    st.rerun()


def _show_welcome() -> None:
    st.info(
        "Drop in what your PACS exported: DICOM files, a folder or a zip, NIfTI, PNG or JPEG. "
        "A frontal chest X-ray gets class probabilities and a heat map. A chest CT opens in "
        "three planes, with a result for the study and a score for each slice. "
        "A series of more than 500 files arrives much sooner as one zip."
    )
    st.caption(
        "Only the pixels and a few technical tags are kept, and only you can see them. "
        "Text that is burned into an image stays in it."
    )


def _offer_models(cards: list[ModelCard], key: str) -> None:
    names = [card.name for card in cards]
    if len(names) > 1:
        st.pills("Models", names, selection_mode="multi", default=names[0], key=key)
