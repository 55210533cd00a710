"""After the last pair: the answers worth a second look, and submitting."""

import streamlit as st

from core.decision.judgement import Judgement, Pair, pair_order
from core.decision.questionnaire import SCALE, Provisional, suggestions
from core.evaluation.catalogue import criterion_name
from pages.refusals import attempt
from pages.text import md
from pages.weigh.question import revisit, save
from pages.widgets import link_to
from services.panel.ballots import Ballot, submit
from services.panel.results import said
from services.panel.rounds import Round
from services.roles import Account


def show_finish(expert: Account, round_: Round, ballot: Ballot, so_far: Provisional) -> None:
    is_submitted = ballot.submitted == ballot.draft
    if not so_far.acceptable:
        st.warning(
            "Submitted. "
            * is_submitted
            + "Some of your answers contradict each other, so the panel cannot count them yet. "
            "These are the ones most worth a second look."
        )
        _suggest(expert, round_, ballot.draft)
    elif is_submitted:
        st.success("Submitted, thank you. Your answers count on the leaderboard.")
    else:
        st.info(f"All {so_far.pairs} pairs are answered, and they agree with each other.")
    if is_submitted:
        link_to("leaderboard", "See the leaderboard")
        return
    if ballot.submitted:
        st.caption("Your earlier submission stands until you submit these changes.")
    st.button(
        "Submit answers" if so_far.acceptable else "Submit as they are",
        type="primary" if so_far.acceptable else "secondary",
        on_click=attempt(submit, expert, round_.id),
    )


def _suggest(expert: Account, round_: Round, draft: Judgement) -> None:
    for number, change in enumerate(suggestions(draft)):
        with st.container(border=True):
            st.markdown(f"**You said:** {md(said(*change.pair, change.given))}")
            st.markdown(f"**Your other answers imply:** {md(said(*change.pair, change.suggested))}")
            with st.container(horizontal=True, vertical_alignment="center"):
                accept = attempt(save, expert, round_, change.pair, change.suggested)
                st.button("Use this", key=f"use-{change.pair}", on_click=accept)
                again = (round_, change.pair)
                st.button("Answer again", key=f"again-{number}", on_click=revisit, args=again)
                st.caption(f"The consistency ratio would be {change.cr:.3f}.")


def show_answers(expert: Account, round_: Round, draft: Judgement) -> None:
    """Every answer in words, on the whole scale, with the steps that the buttons leave out."""
    if not draft.answers:
        return
    answers = st.expander("Your answers", key="answers", on_change="rerun")
    if answers.open:
        with answers:
            for pair in pair_order(draft.criteria):
                if ratio := draft.ratio(*pair):
                    _offer_scale(expert, round_, pair, ratio)


def _offer_scale(expert: Account, round_: Round, pair: Pair, given: float) -> None:
    key, scale = f"scale-{round_.id}-{pair}-{given}", sorted({*SCALE, given}, reverse=True)
    st.selectbox(
        md(" against ".join(map(criterion_name, pair))),
        scale,
        scale.index(given),
        lambda ratio: said(*pair, ratio),
        key=key,
        on_change=attempt(lambda: save(expert, round_, pair, st.session_state[key])),
        disabled=not round_.asks(expert),
        label_visibility="collapsed",
        filter_mode=None,
    )
