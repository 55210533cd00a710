"""The admin adds a cohort."""

from concurrent.futures import ThreadPoolExecutor, wait

import streamlit as st

from core.upload import Upload
from pages.refusals import refusals_shown
from pages.table_uploads import release_uploads, uploader_key
from pages.text import md
from services.cohorts.adding import add_cohort
from services.roles import Account
from services.shared_cohort import count_offered, make_cohort

_background = ThreadPoolExecutor()
_LAYOUT = (
    "Give a folder of images for each class, or a `labels.csv` with the columns `image` and "
    "`label`, and if you can `patient` and `source`. A case is an X-ray, a CT slice or a CT volume."
)


def show_adding(admin: Account) -> None:
    st.markdown(_LAYOUT)
    whole_folder = st.radio("Upload", ("A zip", "A folder"), horizontal=True) == "A folder"
    if whole_folder:
        st.caption("A folder of more than 500 files arrives much sooner as one zip.")
    with st.form("cohort", border=False, width=640):
        chosen = st.file_uploader(
            "Cohort",
            accept_multiple_files="directory" if whole_folder else False,
            key=uploader_key(f"cohort-{whole_folder}"),
            label_visibility="collapsed",
        )
        name = st.text_input("Name", max_chars=60, placeholder="Ward 3 winter")
        nested = st.checkbox("Folders inside a class are its subtypes, as in Pneumonia/Viral")
        st.caption("File names are not kept. Patient ids are kept only as keyed hashes.")
        if st.form_submit_button("Add cohort", type="primary"):
            files = chosen if isinstance(chosen, list) else [chosen]
            if uploads := [Upload(file.name, file.getvalue()) for file in files if file]:
                # Apart from the page's own run, which any click would cut short.
                adding = _background.submit(add_cohort, admin, name, uploads, nested)
                st.session_state.adding = adding
            else:
                st.error("Choose a zip or a folder first.")
    _await_adding()
    _offer_shared(admin)


def _offer_shared(admin: Account) -> None:
    st.subheader("From the studies that radiologists shared", anchor=False)
    if not (offered := count_offered(admin)):
        st.caption("None is labelled and shared yet. Radiologists do that beside a reading.")
    for kind, counts in offered.items():
        labels = ", ".join(f"{label} {count:,}" for label, count in counts.most_common())
        st.markdown(f"**{kind}s:** {md(labels)}")
        if st.button(f"Make a cohort of the {kind}s"):
            with st.spinner("Copying…"):
                st.session_state.cohort_added = make_cohort(admin, kind).name
            st.rerun()


def _await_adding() -> None:
    if adding := st.session_state.get("adding"):
        with st.spinner("Reading every image…", show_time=True):
            wait([adding])
        del st.session_state.adding
        with refusals_shown():
            st.session_state.cohort_added = adding.result()
            release_uploads()
