"""Find a study in the PACS, and open it in the reading room."""

import streamlit as st

from pages.pacs.matches import show_matches
from pages.pacs.pulling import follow_pull
from pages.refusals import refusals_shown
from pages.session import current_account
from pages.widgets import link_to
from services.pacs.connection import is_connected
from services.pacs.search import Query, find_studies
from services.roles import Account, Role

_KINDS = {"Any": (), "X-ray": ("CR", "DX"), "CT": ("CT",)}


def render() -> None:
    user = current_account()
    st.title("Find in PACS", anchor=False)
    if not is_connected(user):
        st.info("No PACS is connected yet. Once an admin connects one, you can search it here.")
        if user.acts_as(Role.ADMIN):
            link_to("pacs-connection", "Connect the PACS")
        return
    if query := _ask():
        _search(user, query)
    with st.container():
        follow_pull()
    if matches := st.session_state.get("pacs-matches"):
        show_matches(user, matches)
    st.caption(
        "What you search for and the names shown here are not kept. A study that you open is "
        "stored like an upload: its pixels, under a neutral name, for you alone."
    )


def _term(label: str, hint: str) -> str:
    return st.text_input(
        label,
        max_chars=64,
        key=f"pacs-{label}",
        autocomplete="off",
        placeholder=hint,
        persist_state="session",
    )


def _ask() -> Query | None:
    with st.form("pacs-search"):
        with st.container(horizontal=True):
            name = _term("Patient name", "Family name first; its start will do")
            patient_id = _term("Patient id", "")
            accession = _term("Accession number", "")
        with st.container(horizontal=True, vertical_alignment="bottom"):
            days = st.date_input(
                "Study dates",
                [],
                "1980-01-01",
                key="pacs-days",
                format="YYYY-MM-DD",
                width=280,
                persist_state="session",
            )
            kind = st.segmented_control(
                "Modality",
                _KINDS,
                default="Any",
                required=True,
                key="pacs-kind",
                persist_state="session",
            )
            st.space("stretch")
            asked = st.form_submit_button("Search", type="primary", icon=":material/search:")
    return Query(name, patient_id, accession, tuple(days), _KINDS[kind]) if asked else None


def _search(user: Account, query: Query) -> None:
    # An earlier patient's studies must not stand under a search that failed.
    for key in "pacs-matches", "pacs-page":
        st.session_state.pop(key, None)
    with refusals_shown(), st.spinner("Searching…"):
        st.session_state["pacs-matches"] = find_studies(user, query)
