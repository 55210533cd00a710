"""The admin reads who did what."""

from urllib.parse import urlencode

import streamlit as st

from core.addresses import app_path
from pages.session import current_account
from pages.widgets import show
from services.people import list_people
from services.roles import Account
from services.sections import Section
from services.trail import Action
from services.trail_reading import Entry, Sieve, read_trail

_ROWS_A_PAGE = 12


def render() -> None:
    admin = current_account()
    st.title("Audit trail")
    sieve = _ask_sieve(admin)
    if st.session_state.get("trail-sieve") != sieve:
        st.session_state.update({"trail-sieve": sieve, "trail-turns": []})
    turns: list[Entry] = st.session_state["trail-turns"]  # the last entry of each newer page
    found = read_trail(admin, sieve, _ROWS_A_PAGE + 1, turns[-1] if turns else None)
    entries = found[:_ROWS_A_PAGE]
    rows = [
        (f"{each.at:%Y-%m-%d %H:%M:%S}", each.actor or None, each.role, each.action, each.subject)
        for each in entries
    ]
    header = ("Time (UTC)", "Who", "Role", "Did", "What")
    show(Section("Audit trail", header, rows, "" if rows else "No entry matches."), titled=False)
    with st.container(horizontal=True):
        st.button("Newer", disabled=not turns, on_click=_turn_to, args=[turns[:-1]])
        st.button(
            "Older", disabled=found == entries, on_click=_turn_to, args=[turns + entries[-1:]]
        )
        query = urlencode({key: value for key, value in vars(sieve).items() if value is not None})
        st.link_button("Export CSV", app_path(f"/trail.csv?{query}"), icon=":material/download:")
    st.caption("The export holds every entry that matches. Studies appear by id, never by name.")


def _turn_to(turns: list[Entry]) -> None:
    st.session_state["trail-turns"] = turns


def _ask_sieve(admin: Account) -> Sieve:
    who, did, first, last, what = st.columns([3, 3, 2, 2, 3])
    names = ["", *(person.account.name for person in list_people(admin))]
    return Sieve(
        who.selectbox(
            "Who", names, None, lambda name: name or "Command line, visitors", placeholder="Anyone"
        ),
        did.selectbox("Did", list(Action), None, placeholder="Anything"),
        first.date_input("From", None, format="YYYY-MM-DD"),
        last.date_input("Until", None, format="YYYY-MM-DD"),
        what.text_input("What", max_chars=200, placeholder="A word or an id", type="search"),
    )
