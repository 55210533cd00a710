"""An expert says which criteria matter most, one pair at a time."""

import streamlit as st

from core.assets import ASSETS
from core.decision.ahp import MAX_CR
from core.decision.questionnaire import Provisional, provisional
from core.evaluation.catalogue import criterion_name, note_for
from pages.session import current_account
from pages.text import md
from pages.weigh.finish import show_answers, show_finish
from pages.weigh.question import ask, next_pair
from pages.widgets import begin, show
from services.panel.ballots import own_ballot, unfinished_task
from services.panel.rounds import Round, list_rounds
from services.sections import weights_section


def render() -> None:
    st.html(ASSETS / "weigh.css")
    expert = current_account()
    # A phone that slept starts a new session, which must open where the expert left off.
    if "task" not in st.session_state and (unfinished := unfinished_task(expert)):
        st.session_state["task"] = unfinished
    kind = begin("Weigh criteria")
    round_ = list_rounds(kind)[0]
    ballot = own_ballot(expert, round_)
    so_far = provisional(ballot.draft, round_.method)
    main, side = st.columns([7, 3], gap="large")
    with main:
        if not round_.asks(expert):
            _say_why_not(round_)
        elif pair := next_pair(round_, ballot.draft):
            progress = f"{so_far.answered} of {so_far.pairs} answered. Each answer is saved."
            st.progress(so_far.answered / so_far.pairs, progress)
            ask(expert, round_, ballot.draft, pair)
        else:
            show_finish(expert, round_, ballot, so_far)
        if note := note_for(kind):
            st.caption(md(note))
        show_answers(expert, round_, ballot.draft)
    with side:
        _show_weights(so_far)


def _say_why_not(round_: Round) -> None:
    if round_.closed_at:
        st.info(f"Round {round_.number} is closed. Answers are kept, and can no longer change.")
    else:
        st.info(f"You are not on the panel of round {round_.number}. The admin can add you.")


def _show_weights(so_far: Provisional) -> None:
    if not so_far.weights:
        st.caption("Your weights appear here with your first answer.")
        return
    waiting = ", ".join(map(criterion_name, so_far.unweighed))
    title = "Your weights" if so_far.complete else "Your weights (provisional)"
    show(weights_section(title, so_far.weights, waiting and f"Not weighed yet: {waiting}."))
    if so_far.cr is not None:
        st.badge(
            "Consistent" if so_far.acceptable else "Some answers conflict",
            icon=":material/check:" if so_far.acceptable else ":material/warning:",
            color="blue" if so_far.acceptable else "orange",
        )
        st.caption(f"Consistency ratio {so_far.cr:.3f}. Up to {MAX_CR} is acceptable.")
