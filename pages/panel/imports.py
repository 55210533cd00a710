"""A pairwise table filled in elsewhere joins the panel, once it has been read back."""

import streamlit as st

from pages.refusals import attempt
from pages.table_uploads import release_uploads, upload_tables
from pages.text import md
from pages.widgets import offer_template, show
from services.panel.ballots import import_table, read_table_for, withdraw_table
from services.panel.results import answers_section
from services.panel.rounds import Round
from services.panel.weighing import roll_call
from services.roles import Account


def show_import(admin: Account, round_: Round) -> None:
    st.markdown("A cell says how many times its row outweighs its column, from 1/9 to 9.")
    with st.container(horizontal=True):
        offer_template("Blank table", round_.kind, "pairwise.csv")
        for ballot in roll_call(admin, round_):
            if ballot.user_id is None:
                withdraw = attempt(withdraw_table, admin, round_.id, ballot.name)
                st.button(md(f"Withdraw {ballot.name}"), type="tertiary", on_click=withdraw)
    for upload in upload_tables("One expert's table"):
        judgement = read_table_for(round_, upload)
        st.info("Read these back first. A table with rows and columns swapped says the opposite.")
        with st.container(height=320):
            show(answers_section("Read back", judgement), titled=False)
        with st.form("import", border=False):
            expert = st.text_input("Whose answers are these?")
            if st.form_submit_button("Add to the panel", type="primary"):
                import_table(admin, round_.id, expert, upload)
                release_uploads()
