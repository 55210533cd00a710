"""The evidence behind a ranking, one tab each."""

import numpy as np
import streamlit as st

from core.decision.sensitivity import over_v
from core.decision.verdict import listed
from core.evaluation.breakdown import confusion, mistakes
from core.evaluation.catalogue import criterion_name
from core.evaluation.curves import calibration_curve, roc_curve
from core.evaluation.optional import has_scores
from core.evaluation.predictions import Predictions
from core.evaluation.task import TaskKind
from pages import charts
from pages.refusals import refusals_shown
from pages.text import md, plotly_text
from pages.widgets import show
from services.leaderboard.errors import class_section, source_section
from services.leaderboard.results import criteria_section
from services.leaderboard.robustness import robustness_sections
from services.leaderboard.standing import Standing


def show_criteria(ranked: Standing) -> None:
    show(criteria_section(ranked), titled=False)
    matrix, rows = ranked.ranking.matrix, ranked.ranking.order
    key = st.selectbox("Plot a criterion", matrix.criteria, format_func=criterion_name, width=400)
    column = matrix.criteria.index(key)
    values = matrix.values[rows, column]
    bounds = np.column_stack([values, values])
    if ranked.uncertainty:
        bounds = ranked.uncertainty.criterion_intervals[rows, column]
    charts.intervals(ranked.order, values, bounds, plotly_text(criterion_name(key)))


def show_robustness(ranked: Standing) -> None:
    sections = robustness_sections(ranked)
    if not sections:
        st.info("With one technique, there is no first place to lose.")
        return
    st.caption("These checks change the method, on the same figures. They do not measure chance.")
    left, right = st.columns(2, gap="large")
    with left:
        show(*sections[:3])
    with right:
        show(*sections[3:])
    rankings = over_v(ranked.ranking)
    v, q = [other.v for other in rankings], np.array([other.q for other in rankings]).T
    best = ranked.ranking.order[: charts.MOST_NAMED]
    lines = {ranked.ranking.matrix.techniques[row]: (v, q[row]) for row in best}
    charts.curves(lines, ranked.order[: charts.MOST_HIGHLIGHTED], "v", "Q (lower is better)")
    if len(best) < len(q):
        st.caption(f"The first {len(best)} of {len(q)} techniques.")


def show_curves(ranked: Standing, predictions: Predictions) -> None:
    task = predictions.task
    if predictions.scores is None:
        st.info("Curves need scores, and these predictions hold only calls.")
        return
    left, right = st.columns([1, 3])
    label = left.selectbox("Diagnosis", [task.positive] if task.positive else task.labels)
    scored = [name for name in ranked.order if has_scores(predictions, name, label)]
    most = charts.MOST_HIGHLIGHTED
    chosen = right.multiselect("Highlight", scored, scored[:3], max_selections=most)
    if unscored := sorted(set(ranked.order) - set(scored)):
        st.caption(md(f"Scores are missing, so no curves: {listed(unscored)}."))
    roc, calibration = st.columns(2, gap="large")
    with roc, refusals_shown():
        st.subheader("ROC curve", anchor=False)
        rocs = {name: roc_curve(predictions, name, label) for name in scored}
        lines = {name: (own.false_positive_rate, own.sensitivity) for name, own in rocs.items()}
        charts.curves(lines, chosen, "False alarm rate", "Sensitivity", diagonal=True)
        areas = ", ".join(f"{rocs[name].area:.3f} for {name}" for name in chosen)
        st.caption(md(f"Nearer the top left is better. Area under the curve: {areas or '–'}."))
    with calibration, refusals_shown():
        st.subheader("Calibration", anchor=False)
        bins = {name: calibration_curve(predictions, name, label, bins=5) for name in chosen}
        lines = {name: (own.stated, own.observed) for name, own in bins.items()}
        charts.curves(lines, chosen, "Stated probability", "Share that had it", diagonal=True)
        fewest = min((own.cases.min() for own in bins.values()), default=0)
        st.caption(
            "On the diagonal, a stated 80% proves true 80% of the time. "
            f"The fewest cases behind a point: {fewest:,}."
        )


def show_errors(ranked: Standing, predictions: Predictions) -> None:
    technique = st.selectbox("Technique", ranked.order)
    left, right = st.columns(2, gap="large")
    with left:
        if predictions.task.kind is TaskKind.MULTI_LABEL:
            show(class_section(predictions, technique))
        else:
            st.subheader("Confusion matrix", anchor=False)
            charts.confusion_matrix(confusion(predictions, technique))
    with right:
        wrong = mistakes(predictions, technique)
        st.subheader(f"Wrong on {len(wrong):,} of {len(predictions.cases):,} cases", anchor=False)
        if wrong:
            rows = [{"Case": own.case, "Truth": own.truth, "Called": own.call} for own in wrong]
            st.dataframe(rows, height=320 if len(wrong) > 8 else "auto", hide_index=True)
    if predictions.task.kind is not TaskKind.MULTI_LABEL:
        show(class_section(predictions, technique))
    show(source_section(predictions, technique, ranked.choice.beta))
