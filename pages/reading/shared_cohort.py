"""The admin turns shared, labelled studies into a cohort."""

import shlex

import streamlit as st

from core.home import home
from pages.text import md
from services.roles import Account
from services.shared_cohort import count_offered, make_cohort


def offer_cohort(admin: Account) -> None:
    counts = count_offered(admin)
    with st.expander(f"Labelled studies shared by their owners: {counts.total():,}"):
        st.markdown(md(", ".join(f"{label}: {count:,}" for label, count in counts.most_common())))
        st.caption("Volumes are left out, since the techniques take single images.")
        if st.button("Make a cohort of them", disabled=not counts):
            with st.spinner("Copying…"):
                folder = make_cohort(admin)
            st.success("The cohort is ready. Benchmark it where chestrank runs:")
            task = "multi-label" if any("|" in label for label in counts) else "multi-class"
            command = ["chestrank", "benchmark", folder, "--task", task, "--home", home()]
            st.code(shlex.join(map(str, command)), "bash", wrap_lines=True)
