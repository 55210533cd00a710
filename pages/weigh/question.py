"""One pair of criteria, answered with one tap or one key."""

from itertools import count

import streamlit as st

from core.decision.judgement import STRENGTHS, Judgement, Pair, pair_order
from pages.refusals import attempt
from pages.text import md
from services.panel.ballots import answer
from services.panel.results import said
from services.panel.rounds import Round
from services.roles import Account
from services.templates import render_html


def next_pair(round_: Round, draft: Judgement) -> Pair | None:
    revisited: Pair | None = st.session_state.get(f"revisit-{round_.id}")
    return revisited or next(iter(draft.unanswered), None)


def revisit(round_: Round, pair: Pair | None) -> None:
    st.session_state[f"revisit-{round_.id}"] = pair


def save(expert: Account, round_: Round, pair: Pair, ratio: float) -> None:
    answer(expert, round_.id, pair, ratio)
    revisit(round_, None)


def ask(expert: Account, round_: Round, draft: Judgement, pair: Pair) -> None:
    given, keys = draft.ratio(*pair), count(1)
    criteria = {criterion.key: criterion for criterion in round_.criteria}
    number = pair_order(draft.criteria).index(pair)

    def offer(label: str, ratio: float) -> None:
        shortcut = str(next(keys))
        st.button(
            label,
            # A key for each pair, so that a double tap cannot answer a question unseen.
            key=f"answer-{round_.id}-{number}-{shortcut}",
            on_click=attempt(save, expert, round_, pair, ratio),
            type="primary" if ratio == given else "secondary",
            width="stretch",
            shortcut=shortcut,
        )

    def card(side: int) -> None:
        with st.container(border=True, key=f"criterion-{side}"):
            st.html(render_html("criterion.html", criterion=criteria[pair[side]]))
            with st.container(key=f"strengths-{side}"):
                for times, word in list(STRENGTHS.items())[1:]:
                    offer(f"{word.capitalize()} more", 1 / times if side else times)

    with st.container(key="question"):
        st.markdown("**Which matters more, and by how much?**")
        first, middle, second = st.columns([3, 1, 3], gap="xsmall", vertical_alignment="center")
        with first:
            card(0)
        with middle:
            offer("Equally", 1)
        with second:
            card(1)
    if given:
        keep = md(f"Keep: {said(*pair, given)}")
        st.button(keep, icon=":material/check:", on_click=revisit, args=(round_, None), wrap=True)
    if number:
        _offer_back(round_, draft, pair_order(draft.criteria)[number - 1])


def _offer_back(round_: Round, draft: Judgement, previous: Pair) -> None:
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        st.button("Back", icon=":material/undo:", on_click=revisit, args=(round_, previous))
        if ratio := draft.ratio(*previous):
            st.caption(f"Before this: {md(said(*previous, ratio))}")
