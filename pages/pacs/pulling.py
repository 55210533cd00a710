"""A study on its way from the PACS to the reading room."""

from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import NoReturn

import streamlit as st

from pages import read
from pages.refusals import refusals_shown
from services.pacs.pull import Progress, pull_series
from services.pacs.records import PacsSeries, PacsStudy
from services.roles import Account
from services.uploads import Arrival

# Each pull holds its files in memory, so the others wait their turn.
_background = ThreadPoolExecutor(4)


@dataclass(frozen=True)
class _Pull:
    arrival: Future[Arrival]
    progress: Progress
    images: int


def is_pulling() -> bool:
    return "pacs-pull" in st.session_state


def start_pull(user: Account, study: PacsStudy, series: list[PacsSeries]) -> NoReturn:
    """Apart from the page's own run, so that it goes on when the user looks elsewhere."""
    progress = Progress()
    arrival = _background.submit(pull_series, user, study, series, progress)
    images = sum(each.images or 0 for each in series)
    st.session_state["pacs-pull"] = _Pull(arrival, progress, images)
    st.rerun()


def follow_pull() -> None:
    if refusal := st.session_state.pop("pacs-refusal", None):
        with refusals_shown():
            raise refusal
    if is_pulling():
        _watch()


@st.fragment(run_every=0.3)
def _watch() -> None:
    if (pull := st.session_state.get("pacs-pull")) is None:
        st.rerun()
    if pull.arrival.done():
        _finish(pull)
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        st.progress(min(pull.progress.files / pull.images, 1) if pull.images else 0, _status(pull))
        st.button("Cancel", on_click=_cancel, args=[pull], disabled=pull.progress.is_received)


def _cancel(pull: _Pull) -> None:
    if not pull.progress.is_received:
        pull.progress.is_cancelled = True
        st.session_state.pop("pacs-pull", None)


def _finish(pull: _Pull) -> NoReturn:
    del st.session_state["pacs-pull"]
    if refusal := pull.arrival.exception():
        st.session_state["pacs-refusal"] = refusal
        st.rerun()
    st.session_state.opening = pull.arrival
    st.switch_page(st.Page(read.render, url_path="read"))


def _status(pull: _Pull) -> str:
    progress = pull.progress
    if progress.is_received:
        return "Opening…"
    total = f" of {pull.images:,}" * bool(pull.images)
    return f"Fetched {progress.files:,}{total} images · {progress.received_bytes / 1e6:,.1f} MB"
