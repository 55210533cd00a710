"""The admin brings results that were made elsewhere."""

from functools import partial

import streamlit as st

from core.evaluation.task import TaskKind
from pages.refusals import attempt
from pages.results.upload import show_matrix_upload, show_predictions_upload
from pages.session import current_account
from pages.text import md
from pages.widgets import begin, choose_benchmark, link_to, show_tabs
from services.benchmarks import list_benchmarks, remove_benchmark
from services.leaderboard.figures import open_columns, type_in, typed_figures
from services.panel.rounds import list_rounds
from services.roles import Account


def render() -> None:
    kind, admin = begin("Add results"), current_account()
    with st.container():
        if added := st.session_state.pop("added", None):
            st.success(md(f"{added} is on the leaderboard."))
            link_to("leaderboard", "See the leaderboard")
    tabs = {
        "Per-case predictions": show_predictions_upload,
        "Finished matrix": show_matrix_upload,
        "Type in figures": _show_figures,
        "Remove": _show_removal,
    }
    show_tabs("results", {title: partial(draw, admin, kind) for title, draw in tabs.items()})


def _show_figures(admin: Account, kind: TaskKind) -> None:
    st.markdown("Figures that predictions cannot give, such as price. They are marked as typed in.")
    if not (benchmarks := list_benchmarks(kind)):
        return
    benchmark = choose_benchmark(benchmarks)
    columns = {c.name: c.key for c in open_columns(benchmark, list_rounds(kind)[0])}
    if not columns:
        st.info("The current round needs none here. Add such a criterion when you open a round.")
        return
    key = columns[st.selectbox("Criterion", list(columns))]
    stored = typed_figures(benchmark.id).get(key, {})
    with st.form("figures"):
        st.caption("Use one unit for all techniques.")
        with st.container(horizontal=True):
            figures = {
                name: st.number_input(
                    md(name),
                    value=stored.get(name),
                    format="%g",
                    key=f"{benchmark.id}-{key}-{name}",
                    width=200,
                )
                for name in benchmark.techniques
            }
        if st.form_submit_button("Save figures", type="primary"):
            type_in(admin, benchmark.id, key, figures)
            st.success("Saved.")


def _show_removal(admin: Account, kind: TaskKind) -> None:
    own = [benchmark for benchmark in list_benchmarks(kind) if not benchmark.is_example]
    if not own:
        st.info("You have added nothing for this task.")
        return
    benchmark = choose_benchmark(own)
    st.caption(md(benchmark.about))
    with st.popover("Remove it", key=f"remove-{benchmark.id}"):
        st.markdown("Its figures and the experts' views of it go. Published rankings stay.")
        remove = attempt(remove_benchmark, admin, benchmark.id)
        st.button("Remove for good", type="primary", on_click=remove)
