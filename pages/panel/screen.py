"""The admin follows a round, settles its weights, and closes it."""

from collections.abc import Mapping

import streamlit as st

from pages.panel.imports import show_import
from pages.panel.next_round import show_next_round
from pages.panel.views import show_answers, show_differences
from pages.people import show_link
from pages.refusals import attempt
from pages.session import current_account
from pages.text import md
from pages.widgets import begin, show, show_tabs
from services import accounts
from services.panel.results import agreement, methods_section, progress_section
from services.panel.rounds import Round, add_expert, choose_methods, list_rounds
from services.panel.weighing import (
    MERGE_NAMES,
    METHOD_NAMES,
    Weighing,
    close_round,
    roll_call,
    weighing,
)
from services.roles import Account, Role
from services.sections import weights_section


def render() -> None:
    rounds, admin = list_rounds(begin("Panel")), current_account()
    if rounds[0].closed_at:
        show_next_round(admin, rounds[0])
    round_ = _choose_round(admin, rounds)
    found = weighing(admin, round_.id)
    st.markdown(md(found.summary))
    show(progress_section(found, roll_call(admin, round_)))
    tabs = {"Weights": lambda: _show_weights(found)}
    if found.submitted:
        tabs["Answers"] = lambda: show_answers(found)
    tabs["Methods"] = lambda: _show_methods(admin, found)
    if round_.closed_at is None:
        tabs["Import a table"] = lambda: show_import(admin, round_)
    show_tabs("panel", tabs)


def _choose_round(admin: Account, rounds: list[Round]) -> Round:
    titles = {f"Round {r.number}, {'closed' if r.closed_at else 'open'}": r for r in rounds}
    with st.container(horizontal=True):
        chosen = st.selectbox("Round", list(titles), label_visibility="collapsed", width=200)
        round_ = titles[chosen]
        if round_.closed_at is None:
            with st.popover("Invite", icon=":material/person_add:"):
                _invite(admin, round_)
            with st.popover("Close the round", icon=":material/lock:"):
                st.markdown("Its weights freeze, and answers not yet submitted never count.")
                close = attempt(close_round, admin, round_.id)
                st.button("Close and freeze", type="primary", on_click=close)
    return round_


def _invite(admin: Account, round_: Round) -> None:
    for expert in accounts.list_accounts(admin):
        if expert.role is Role.EXPERT and not round_.invites(expert):
            st.button(
                md(f"Add {expert.name}"), on_click=attempt(add_expert, admin, round_.id, expert)
            )
    if st.button("Make a link for a new expert"):
        show_link(accounts.invite(admin, Role.EXPERT))
        if round_.invited:
            st.caption("Once they have joined, add them to this round here.")


def _show_weights(found: Weighing) -> None:
    if found.weights is None:
        names = ", ".join(criterion.name for criterion in found.round.criteria)
        st.markdown(md(f"The criteria are {names}."))
        if found.round.closed_at is None:
            st.caption("To pick other criteria or experts, close this round and open the next.")
        return
    left, right = st.columns([2, 3], gap="large")
    with left:
        show(weights_section("The panel's weights", found.weights, agreement(found)))
    with right:
        show_differences(found)


def _show_methods(admin: Account, found: Weighing) -> None:
    round_ = found.round

    def pick[Way](label: str, names: Mapping[Way, str], now: Way) -> Way:
        ways, key, frozen = list(names), f"{label}-{round_.id}-{now}", bool(round_.closed_at)
        return st.radio(label, ways, ways.index(now), names.__getitem__, key, disabled=frozen)

    with st.container(horizontal=True, gap="large"):
        method = pick("Derive weights by the", METHOD_NAMES, round_.method)
        merge = pick("Merge experts by the", MERGE_NAMES, round_.merge)
    if (method, merge) != (round_.method, round_.merge):
        choose_methods(admin, round_.id, method, merge)
        st.rerun()
    if found.counted:
        show(methods_section(found))
