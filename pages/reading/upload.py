"""The upload, and the only place where a file name or a patient id is ever shown."""

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from core.upload import Upload
from pages.text import md
from services.roles import Account
from services.uploads import Arrival, Arrived, add_studies, sample_upload


def _uploader_key() -> str:
    return f"upload-{st.session_state.get('uploads', 0)}"


def _accept_files() -> None:
    """Takes the files from Streamlit, which would otherwise hold them until the tab is closed."""
    files, context = st.session_state[_uploader_key()], get_script_run_ctx()
    st.session_state.waiting = [Upload(file.name, file.getvalue()) for file in files]
    st.session_state.uploads = st.session_state.get("uploads", 0) + 1
    assert context
    for file in files:
        file.close()
        context.uploaded_file_mgr.remove_file(context.session_id, file.file_id)  # type: ignore[attr-defined]


def _accept_sample() -> None:
    st.session_state.waiting = [sample_upload()]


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


def take_upload(user: Account) -> None:
    if files := st.session_state.pop("waiting", None):
        with st.spinner("Opening…"):
            arrival = st.session_state.arrival = add_studies(user, files)
        st.query_params.clear()
        if arrival.studies:
            st.query_params["study"] = max(arrival.studies, key=lambda each: each.slices).study_id


def forget_arrival() -> None:
    st.session_state.pop("arrival", None)


def _describe(each: Arrived) -> str:
    patient = each.patient_id and f"patient {each.patient_id}"
    return " · ".join(filter(None, (each.kind, each.series, patient, each.file)))


def show_arrival(open_study: str | None) -> None:
    arrival: Arrival | None = st.session_state.get("arrival")
    if arrival is None:
        return
    described = {each.study_id: _describe(each) for each in arrival.studies}
    with st.container(border=True, gap="xsmall"):
        if open_study in described:
            if len(described) > 1:
                _pick_series(described, open_study)
            else:
                st.text(described[open_study])
            st.caption(
                "File name and patient id are not kept, so name the study, without naming the "
                "patient. Text burned into the image stays."
            )
        if arrival.skipped:
            _list_skipped(arrival)
        st.button("Done", on_click=forget_arrival, type="tertiary", icon=":material/check:")


def _pick_series(described: dict[str, str], open_study: str) -> None:
    ids = list(described)
    st.selectbox(
        f"{len(ids)} scans were added to your worklist",
        ids,
        index=ids.index(open_study),
        # Numbered, as two series can have one description.
        format_func=lambda study: f"{ids.index(study) + 1}. {described[study]}",
        key=(key := f"series-{ids[0]}"),
        on_change=lambda: st.query_params.update(study=st.session_state[key]),
    )


def _list_skipped(arrival: Arrival) -> None:
    if len(arrival.skipped) == 1:
        st.warning(md(f"Set aside {arrival.skipped[0].file}: {arrival.skipped[0].reason}"))
        return
    with st.expander(f"{len(arrival.skipped)} files were set aside", expanded=not arrival.studies):
        st.text("\n".join(f"{each.file}: {each.reason}" for each in arrival.skipped))
