"""The admin says where the PACS is."""

import streamlit as st

from pages.refusals import refusals_shown
from pages.session import current_account
from services.pacs.connection import (
    Connection,
    check_connection,
    get_connection,
    remove_connection,
    set_connection,
)
from services.pacs.endpoint import basic, bearer
from services.roles import Account

_KEEP, _PASSWORD, _TOKEN, _NONE = "As saved", "User name and password", "Token", "None"


def render() -> None:
    admin = current_account()
    st.title("PACS connection", anchor=False)
    st.caption("Every radiologist here can search and fetch all that this connection may see.")
    saved = get_connection(admin)
    with st.container(width=760):
        if saved:
            _show_saved(admin, saved)
        _ask(admin, saved)


def _show_saved(admin: Account, saved: Connection) -> None:
    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.text(saved.address, width="stretch")
            asked = st.button("Test the connection", icon=":material/network_check:")
            if st.button("Disconnect", type="tertiary"):
                remove_connection(admin)
                _redraw_empty()
        if saved.address.lower().startswith("http:"):
            st.caption("With http, scans and credentials cross the network unencrypted.")
        if st.session_state.pop("pacs-untested", False) or asked:
            with refusals_shown():
                with st.spinner("Asking the PACS…"):
                    has_studies = check_connection(admin)
                found = "lists studies" if has_studies else "lists no studies for this account"
                st.success(f"Connected. The PACS answers in DICOMweb and {found}.")


def _ask(admin: Account, saved: Connection | None) -> None:
    turn = st.session_state.get("pacs-saves", 0)
    address = st.text_input(
        "DICOMweb address",
        saved.address if saved else "",
        placeholder="https://pacs.example.org/dicom-web",
        key=f"pacs-address-{turn}",
    )
    ways = [_KEEP] * bool(saved and saved.has_credentials) + [_PASSWORD, _TOKEN, _NONE]
    usual = _NONE if saved and not saved.has_credentials else ways[0]
    way = st.radio("Credentials", ways, ways.index(usual), key=f"pacs-way-{turn}", horizontal=True)
    user = secret = ""
    with st.container(horizontal=True):
        if way == _PASSWORD:
            user = st.text_input("User name", key=f"pacs-user-{turn}", autocomplete="off")
        if way in (_PASSWORD, _TOKEN):
            label = "Password" if way == _PASSWORD else "Bearer token"
            secret = st.text_input(label, type="password", key=f"pacs-{label}-{turn}")
    with st.expander("The hospital's own certificate authority"):
        authority = st.text_area(
            "Its certificate, as PEM text",
            saved.authority_pem if saved else "",
            placeholder="-----BEGIN CERTIFICATE-----",
            key=f"pacs-authority-{turn}",
        )
    if st.button("Save and test", type="primary"):
        with refusals_shown():
            set_connection(admin, address, _authorization(way, user, secret), authority)
            st.session_state["pacs-untested"] = True
            _redraw_empty()
    st.caption("Credentials are sent to this address alone, and are never shown again.")


def _authorization(way: str, user: str, secret: str) -> str | None:
    if way == _PASSWORD:
        return basic(user, secret)
    if way == _TOKEN:
        return bearer(secret)
    return None if way == _KEEP else ""


def _redraw_empty() -> None:
    """New keys make the browser and the session forget what was typed."""
    st.session_state["pacs-saves"] = st.session_state.get("pacs-saves", 0) + 1
    st.rerun()
