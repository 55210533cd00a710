"""Which study is open. The address only mirrors it, since a click can bring an old address."""

import streamlit as st

from services.roles import Account, NotAllowedError
from services.studies import Study, get_study


def open_study(study_id: str | None) -> None:
    st.session_state.open_study = study_id


def opened_study(user: Account) -> Study | None:
    """After a reload, it is the one in the address."""
    study_id = st.session_state.setdefault("open_study", st.query_params.get("study"))
    if study_id is None:
        return None
    try:
        study = get_study(user, study_id)
    except NotAllowedError:
        open_study(None)
        raise
    if st.query_params.get("study") != study_id:
        st.query_params["study"] = study_id
    return study
