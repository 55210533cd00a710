"""Which technique to trust, and how far."""

from collections import Counter

import streamlit as st

from core.evaluation.task import TaskKind
from pages.session import current_account
from pages.text import md
from pages.widgets import begin, link_to, refusals_shown, show, show_tabs
from services.benchmarks import Benchmark, list_benchmarks
from services.leaderboard.results import criteria_section, ranking_section, vikor_section
from services.leaderboard.standing import EXAMPLE_WARNING, Choice, Standing, standing
from services.panel.ballots import may_see_results
from services.panel.rounds import list_rounds
from services.sections import weights_section


def render() -> None:
    kind, account = begin("Leaderboard"), current_account()
    if not may_see_results(account, kind):
        st.info(
            "You see this ranking once you have submitted your answers, so it cannot sway them."
        )
        link_to("weigh", "Answer the questions")
        return
    benchmarks = [benchmark for benchmark in list_benchmarks() if benchmark.kind is kind]
    if not benchmarks:
        st.info("Nothing is ranked for this task yet. The admin can add results.")
        return
    with refusals_shown():
        ranked = standing(account, _choose(kind, benchmarks))
        _show_verdict(ranked)
        _show_ranking(ranked)
        tabs = {
            "Criteria": lambda: show(criteria_section(ranked), vikor_section(ranked)),
        }
        show_tabs("detail", tabs)


def _choose(kind: TaskKind, benchmarks: list[Benchmark]) -> Choice:
    uses = Counter(benchmark.name for benchmark in benchmarks)
    titles = {
        b.id: b.name + (" (example)" if b.is_example else f" ({b.id[:4]})" * (uses[b.name] > 1))
        for b in benchmarks
    }
    rounds = {round_.id: f"Round {round_.number}" for round_ in list_rounds(kind)}
    with st.container(horizontal=True, vertical_alignment="bottom", wrap=False):
        chosen = st.selectbox("Test cohort", list(titles), format_func=titles.__getitem__)
        with st.popover("Adjust", icon=":material/tune:"):
            round_id = st.selectbox("Weights", list(rounds), format_func=rounds.__getitem__)
            v = st.slider("v: from the weakest criterion (0) to the sum (1)", 0.0, 1.0, 0.5, 0.05)
            beta = st.select_slider(
                "β: sensitivity against predictive value in F scores",
                (0.25, 0.5, 1.0, 2.0, 4.0),
                1.0,
            )
    return Choice(chosen, round_id, v, beta)


def _show_verdict(ranked: Standing) -> None:
    with st.container(border=True, key="verdict"):
        st.subheader(md(ranked.verdict), anchor=False)
        st.markdown(md(ranked.weights_source))
        if ranked.benchmark.is_example:
            st.markdown(f":orange[:material/science: {EXAMPLE_WARNING}]")
    if ranked.notes:
        st.warning("  \n".join(map(md, ranked.notes)))


def _show_ranking(ranked: Standing) -> None:
    main, side = st.columns([2, 1], gap="large")
    with main:
        show(ranking_section(ranked))
        st.caption(md(ranked.benchmark.about))
    with side:
        show(weights_section("Weights", ranked.ranking.weights))
