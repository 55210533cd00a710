"""Experts judge the ranking, and the admin publishes it."""

from urllib.parse import quote

import streamlit as st

from core.addresses import app_path
from core.evaluation.task import TaskKind
from pages.refusals import attempt
from pages.text import md
from pages.widgets import show
from services.leaderboard.exports import REPORT, WORKBOOK, list_publications, publish
from services.leaderboard.standing import Standing
from services.leaderboard.validation import (
    LONGEST_REASON,
    give_opinion,
    objective_section,
    subjective_section,
)
from services.roles import Account, Role


def show_validation(account: Account, ranked: Standing) -> None:
    left, right = st.columns(2, gap="large")
    with left:
        show(objective_section(ranked))
    with right:
        if account.acts_as(Role.EXPERT):
            _ask_opinion(account, ranked)
        show(subjective_section(ranked))


def _ask_opinion(expert: Account, ranked: Standing) -> None:
    def give(agrees: bool) -> None:
        give_opinion(expert, ranked, agrees, st.session_state.reason)

    with st.form("opinion"):
        question = "Given the figures under Criteria, do you agree with this ranking? Say why."
        st.text_area(question, max_chars=LONGEST_REASON, key="reason")
        with st.container(horizontal=True):
            st.form_submit_button("I agree", on_click=attempt(give, True))
            st.form_submit_button("I disagree", on_click=attempt(give, False))


def _offer_files(folder: str, query: str = "") -> None:
    st.link_button("Report", app_path(f"{folder}/{REPORT}{query}"), icon=":material/description:")
    st.link_button("Workbook", app_path(f"{folder}/{WORKBOOK}{query}"), icon=":material/table:")


def show_export(account: Account, ranked: Standing) -> None:
    choice, round_ = ranked.choice, ranked.weighing.round
    st.markdown(
        "The report is one HTML file for a committee to read or print. The workbook holds every "
        "input, and `chestrank recompute ranking.xlsx` checks its numbers against them."
    )
    query = f"?heat_maps={quote(ranked.heat_maps)}" if ranked.heat_maps else ""
    with st.container(horizontal=True, key="current-files"):
        _offer_files(f"/rankings/{choice.benchmark_id}/{round_.id}/{choice.v}/{choice.beta}", query)
        if account.role is Role.ADMIN:
            st.button(
                "Publish this ranking", type="primary", on_click=attempt(publish, account, ranked)
            )
    show_publications(account, round_.kind)


def show_publications(account: Account, kind: TaskKind) -> None:
    publications = list_publications(account, kind)
    if publications:
        st.subheader("Published", anchor=False)
        st.caption("Each stays as it was, whatever happens to the answers and results later.")
    for published in publications:
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            title = f"**{md(published.name)}** · {published.created_at:%d %b %Y, %H:%M} UTC"
            st.markdown(f"{title}  \n{md(published.verdict)}", width="stretch")
            _offer_files(f"/published/{published.id}")
