"""The upload."""

from concurrent.futures import ThreadPoolExecutor, wait

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from core.upload import Upload
from pages.reading.open_study import open_study
from pages.refusals import refusals_shown
from pages.session import current_account
from services.uploads import Arrival, add_studies, sample_upload

_background = ThreadPoolExecutor()


def _start(files: list[Upload]) -> None:
    """Apart from the page's own run, which any click would cut short."""
    st.session_state.opening = _background.submit(add_studies, current_account(), files)


def _uploader_key() -> str:
    return f"upload-{st.session_state.get('uploads', 0)}"


def _accept_files() -> None:
    """Takes the files from Streamlit, which would otherwise hold them until the tab is closed."""
    files, context = st.session_state[_uploader_key()], get_script_run_ctx()
    uploads = [Upload(file.name, file.getvalue()) for file in files]
    st.session_state.uploads = st.session_state.get("uploads", 0) + 1
    assert context
    for file in files:
        file.close()
        context.uploaded_file_mgr.remove_file(context.session_id, file.file_id)  # type: ignore[attr-defined]
    if uploads:
        _start(uploads)


def _accept_sample() -> None:
    _start([sample_upload()])


def offer_upload() -> None:
    with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
        st.title("Read a scan", width="content", anchor=False)
        st.file_uploader(
            "Scans",
            accept_multiple_files="directory" if st.session_state.get("folder") else True,
            key=_uploader_key(),
            on_change=_accept_files,
            label_visibility="collapsed",
        )
        st.toggle("Whole folder", key="folder")
        st.button("Try a sample", on_click=_accept_sample)


def await_upload() -> None:
    if opening := st.session_state.get("opening"):
        with st.spinner("Opening…"):
            wait([opening])
        with refusals_shown():
            if not opening.exception():
                _open_largest(opening.result())
            del st.session_state.opening
            opening.result()


def _open_largest(arrival: Arrival) -> None:
    st.session_state.arrival = arrival
    if arrival.studies:
        open_study(max(arrival.studies, key=lambda each: each.slices).study_id)
