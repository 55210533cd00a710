"""The admin picks a new round's criteria and experts."""

import streamlit as st

from core.decision.matrix import Direction
from core.evaluation.catalogue import Criterion, criteria_for, optional_criteria
from pages.refusals import refusals_shown
from services.accounts import list_accounts
from services.panel.rounds import Round, open_round, own_criterion
from services.roles import Account, Role

_BETTER = {"Lower": Direction.MIN, "Higher": Direction.MAX}


def show_next_round(admin: Account, last: Round) -> None:
    kind, title = last.kind, f"Open round {last.number + 1}"
    offered = {c.name: c for c in (*criteria_for(kind), *optional_criteria(), *last.criteria)}
    experts = {own.name: own for own in list_accounts(admin) if own.role is Role.EXPERT}
    with st.container(border=True), refusals_shown():
        st.subheader("The next round", anchor=False)
        names = st.multiselect("Criteria", list(offered), [c.name for c in criteria_for(kind)])
        criteria = [offered[name] for name in names] + _ask_own_criteria()
        chosen = st.multiselect("Experts", list(experts), placeholder="Every expert")
        pairs = len(criteria) * (len(criteria) - 1) // 2
        st.caption(f"{len(criteria)} criteria make {pairs} questions for each expert.")
        if st.button(title, type="primary"):
            open_round(admin, kind, criteria, [experts[name] for name in chosen])
            st.rerun()


def _ask_own_criteria() -> list[Criterion]:
    """Each named criterion brings up an empty row for one more."""
    own: list[Criterion] = []
    while True:
        left, middle, right = st.columns([2, 3, 1])
        key = f"own-{len(own)}"
        name = left.text_input("A criterion of your own", key=key, placeholder="such as Price")
        if not name.strip():
            return own
        meaning = middle.text_input("What it means, for the experts", key=f"{key}-meaning")
        better = right.selectbox("Better is", list(_BETTER), key=f"{key}-better")
        own.append(own_criterion(name, meaning, _BETTER[better]))
