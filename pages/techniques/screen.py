"""What can be benchmarked: the admin's own models, and those built in."""

from collections.abc import Sequence
from functools import partial

import streamlit as st

from models.technique import Technique
from pages.refusals import attempt
from pages.session import current_account
from pages.techniques.add import show_onnx_form, show_weights_form
from pages.text import md
from pages.widgets import ROWS_A_PAGE, link_to, one_page, show_tabs
from services.own_techniques import list_techniques, remove_technique
from services.roles import Account


def render() -> None:
    admin = current_account()
    own, built_in = list_techniques(admin)
    st.title("Techniques", anchor=False)
    with st.container():
        if added := st.session_state.pop("technique-added", None):
            st.success(md(f"{added} passed its check, and can be ticked for a run."))
            link_to("runs", "Start a run")
        for technique in one_page(own, "techniques") if len(own) > ROWS_A_PAGE else own:
            _show_own(admin, technique)
    tabs = {
        f"Built in ({len(built_in)})": partial(_show_built_in, built_in),
        "Add a vendor's model": partial(show_onnx_form, admin),
        "Add your own weights": partial(show_weights_form, admin, built_in),
    }
    show_tabs("techniques", tabs)


def _purpose(technique: Technique) -> str:
    return f"Reads: {', '.join(technique.inputs)}. Tasks: {', '.join(technique.tasks)}."


def _show_own(admin: Account, technique: Technique) -> None:
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        with st.container(gap=None):
            st.markdown(f"**{md(technique.title)}**")
            st.caption(md(f"{_purpose(technique)} {technique.departures}"))
        with st.popover("Remove", key=f"remove-{technique.name}"):
            st.markdown("Its file goes. Its leaderboards and reading-room models stay.")
            remove = attempt(remove_technique, admin, technique.name)
            st.button("Remove for good", f"gone-{technique.name}", on_click=remove, type="primary")


def _show_built_in(techniques: Sequence[Technique]) -> None:
    for technique in techniques:
        with st.expander(f"**{md(technique.title)}** · {md(', '.join(technique.inputs))}"):
            st.markdown(f"**Source:** {md(technique.citation)}")
            st.markdown(f"**How ours differs:** {md(technique.departures)}")
            options = "".join(f" `+{option}`" for option in technique.offers)
            st.caption(f"On the command line: `{technique.name}`{options}")
