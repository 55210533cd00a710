"""What several screens share."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence

import streamlit as st

from core.addresses import app_path
from core.evaluation.task import TaskKind
from pages.refusals import refusals_shown
from services.benchmarks import Benchmark
from services.sections import Section
from services.templates import render_html

ROWS_A_PAGE = 10
KINDS = {
    TaskKind.BINARY: "Binary: one disease, present or not",
    TaskKind.MULTI_CLASS: "Multi-class: one diagnosis out of several",
    TaskKind.MULTI_LABEL: "Multi-label: any number of findings",
    TaskKind.HIERARCHICAL: "Hierarchical: a disease and its subtype",
}


def begin(title: str) -> TaskKind:
    """The heading, and the task, which stays chosen from screen to screen."""
    heading, task = st.columns([3, 2], vertical_alignment="bottom")
    heading.title(title, anchor=False)
    return task.selectbox(
        "Task",
        list(KINDS),
        format_func=KINDS.__getitem__,
        key="task",
        label_visibility="collapsed",
        filter_mode=None,
        persist_state="session",
    )


def _screen(path: str, title: str) -> st.Page:
    """Streamlit knows a screen by its path, so this stands for the shell's own page."""
    return st.Page(lambda: None, title=title, url_path=path)


def link_to(screen: str, label: str) -> None:
    st.page_link(_screen(screen, label), icon=":material/arrow_forward:")


def open_leaderboard(kind: TaskKind, benchmark_id: str) -> None:
    st.session_state.update({"task": kind, "first-benchmark": benchmark_id})
    st.switch_page(_screen("leaderboard", "Leaderboard"))


def offer_template(label: str, kind: TaskKind, file_name: str) -> None:
    st.link_button(label, app_path(f"/templates/{kind}/{file_name}"), icon=":material/download:")


def choose_benchmark(benchmarks: Sequence[Benchmark]) -> Benchmark:
    uses = Counter(benchmark.name for benchmark in benchmarks)
    titles = {
        b.name + (" (example)" if b.is_example else f" ({b.id[:4]})" * (uses[b.name] > 1)): b
        for b in sorted(benchmarks, key=lambda b: b.id != st.session_state.get("first-benchmark"))
    }
    return titles[st.selectbox("Test cohort", list(titles))]


def show(*sections: Section, titled: bool = True) -> None:
    for section in sections:
        st.html(render_html("section.html", section=section, titled=titled))


def one_page[T](rows: Sequence[T], key: str) -> Sequence[T]:
    pages = math.ceil(len(rows) / ROWS_A_PAGE)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(f"{len(rows):,} found." if rows else "None found.")
        page = st.pagination(pages, key=f"page of {key}") if pages > 1 else 1
    return rows[(page - 1) * ROWS_A_PAGE : page * ROWS_A_PAGE]


def show_tabs(key: str, tabs: Mapping[str, Callable[[], None]]) -> None:
    """Only the open tab is computed."""
    for tab, draw in zip(
        st.tabs(list(tabs), key=key, on_change="rerun"), tabs.values(), strict=True
    ):
        if tab.open:
            with tab, refusals_shown():
                draw()
