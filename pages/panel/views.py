"""What the experts said, for the admin and for colleagues who have submitted."""

import streamlit as st

from pages import charts
from pages.widgets import show
from services.panel.results import answers_section, panel_section
from services.panel.weighing import Weighing


def show_differences(found: Weighing) -> None:
    if (weights := found.weights) is None:
        return
    criteria = sorted(found.round.criteria, key=lambda c: -round(weights[c.key], 6))
    st.subheader("Where experts differ", anchor=False)
    charts.spread_of_weights(
        [criterion.name for criterion in criteria],
        {name: [own[c.key] for c in criteria] for name, own in found.counted.items()},
        [weights[criterion.key] for criterion in criteria],
    )


def show_answers(found: Weighing) -> None:
    if name := st.selectbox("Read an expert's answers", list(found.submitted), None):
        show(answers_section(name, found.submitted[name]), titled=False)


def show_colleagues(found: Weighing) -> None:
    show(panel_section(found), titled=False)
    if found.submitted:
        show_differences(found)
        show_answers(found)
