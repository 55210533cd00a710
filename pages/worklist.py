"""A radiologist's own studies: find, open, read in a batch, export and delete."""

import re
from collections.abc import Mapping, Sequence

import streamlit as st

from core.addresses import app_path
from models.card import ModelCard
from models.reading import percent
from models.suitability import models_for
from pages import read
from pages.reading.model_card import offer_withdrawal
from pages.reading.open_study import open_study
from pages.session import current_account
from services.model_shelf import list_models
from services.readings import StoredReading, list_readings, read_study
from services.roles import Account, Role
from services.studies import Study, delete_studies, list_studies

Readings = Mapping[tuple[str, str], StoredReading]


def render() -> None:
    user = current_account()
    st.title("Worklist")
    studies, cards = list_studies(user), list_models()
    current = {(card.name, card.weights_hash) for card in cards}
    readings = {
        (each.study_id, each.model): each
        for each in list_readings(user)
        if (each.model, each.weights_hash) in current
    }
    if studies:
        shown, ticked = _show_table(studies, readings, _fitting_any(studies, cards))
        _offer_actions(user, ticked, _unread(ticked or shown, readings, cards))
    else:
        st.info("The scans you upload under Read a scan are listed here. Only you can see them.")
    if user.acts_as(Role.ADMIN):
        offer_withdrawal(user, cards)


def _summary(reading: StoredReading | None) -> str:
    if reading is None or reading.call is None:
        return "No call" if reading else ""
    agreement = {True: ", you agree", False: ", you disagree", None: ""}[reading.agreed]
    calls = ", ".join(f"{label} {percent(reading.scores[label])}" for label in reading.called)
    return f"{calls or reading.call}{agreement}"


def _fitting_any(studies: Sequence[Study], cards: Sequence[ModelCard]) -> list[ModelCard]:
    inputs = {study.input for study in studies}
    return [card for card in cards if any(card in models_for(each, cards) for each in inputs)]


def search_pattern(search: str) -> re.Pattern[str]:
    """Each word must start a word, so "normal" is not in "abnormality", nor "2" in a date."""
    words = (re.escape(word) + r"(?![\d%])" * word[-1].isdigit() for word in search.split())
    return re.compile("".join(rf"(?=.*(?<!\w)(?<!\d[:-]){word})" for word in words), re.IGNORECASE)


def _show_table(
    studies: Sequence[Study], readings: Readings, cards: Sequence[ModelCard]
) -> tuple[list[Study], list[Study]]:
    """The studies that match the search, and those of them that are ticked."""
    search = st.text_input("Search", placeholder="Name, date, kind, call or label")
    models = [card.name for card in cards]
    header = ["Study", "Added (UTC)", "Kind", *models, "Your label", "Shared"]
    rows, wanted = {}, search_pattern(search)
    for study in studies:
        calls = [_summary(readings.get((study.id, model))) for model in models]
        own = (study.own_label or "", "shared" * study.shared)
        row = (study.name, study.created_at.isoformat(" ", "minutes"), study.kind, *calls, *own)
        if wanted.match(" ".join(row)):
            rows[study] = row
    shown = list(rows)
    if not shown:
        st.caption("No study matches.")
        return [], []
    table = st.dataframe(
        dict(zip(header, zip(*rows.values(), strict=True), strict=True)),
        # Ticks are positions, so they must not outlive the list that they were made on.
        key=f"worklist-{hash(tuple(study.id for study in shown))}",
        on_select="rerun",
        selection_mode="multi-row",
    )
    st.caption(f"{len(shown):,} of {len(studies):,} studies. Tick one to open it.")
    return shown, [shown[row] for row in table.selection.rows]


def _unread(
    studies: Sequence[Study], readings: Readings, cards: Sequence[ModelCard]
) -> list[tuple[Study, ModelCard]]:
    fitting = {given: models_for(given, cards) for given in {study.input for study in studies}}
    return [(s, c) for s in studies for c in fitting[s.input] if (s.id, c.name) not in readings]


def _offer_actions(
    user: Account, ticked: Sequence[Study], unread: Sequence[tuple[Study, ModelCard]]
) -> None:
    with st.container(horizontal=True):
        if st.button("Open", type="primary", disabled=len(ticked) != 1):
            open_study(ticked[0].id)
            st.switch_page(st.Page(read.render, url_path="read"))
        waiting = len({study.id for study, _ in unread})
        batch = st.button(f"Read {waiting:,} unread", disabled=not unread)
        st.link_button("Export CSV", app_path("/worklist.csv"))
        with st.popover("Delete", disabled=not ticked):
            st.caption("The images, readings and labels are removed for good.")
            if st.button(f"Delete {len(ticked):,} ticked", type="primary"):
                delete_studies(user, [study.id for study in ticked])
                open_study(None)
                st.rerun()
    if batch:
        bar = st.progress(0)
        for done, (study, card) in enumerate(unread):
            bar.progress(done / len(unread), f"Reading {done + 1:,} of {len(unread):,}")
            read_study(user, study.id, card)
        st.rerun()
