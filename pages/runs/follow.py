"""One run: how far it has got, what each technique learnt, and its models."""

import streamlit as st

from pages import charts
from pages.refusals import attempt, refusals_shown
from pages.session import current_account
from pages.text import md
from pages.widgets import open_leaderboard, show
from services.roles import Account
from services.runs import control
from services.runs.keeping import model_name
from services.runs.records import ACTIVE, RunRecord, State
from services.runs.sections import jobs_section, technique_sections


def show_run(admin: Account, run_id: str) -> None:
    run = control.see_run(admin, run_id)
    if run.state in ACTIVE:
        st.button(
            "Cancel", icon=":material/stop:", on_click=attempt(control.cancel_run, admin, run_id)
        )
        _follow(run_id, run.state)
        return
    _show_end(admin, run)
    _show_jobs(run)
    if run.state is State.FINISHED:
        _show_model(admin, run)


@st.fragment(run_every=1)
@refusals_shown()
def _follow(run_id: str, state: State) -> None:
    run = control.see_run(current_account(), run_id)
    if run.state is not state:
        st.rerun()
    st.progress(run.share_done, md("Waiting its turn" if state is State.WAITING else run.status))
    st.caption("You can leave this page. If the server is restarted, the run goes on from here.")
    _show_jobs(run)
    if drawn := [job for job in (*run.jobs, *reversed(run.under_way)) if job.curves]:
        fold = f", fold {drawn[-1].fold + 1}" * (run.plan.selection.folds > 1)
        st.markdown(md(f"Learning curve of {drawn[-1].technique}{fold}"))
        charts.learning_curve(drawn[-1].curves[-1], "now")


def _show_end(admin: Account, run: RunRecord) -> None:
    if run.state is State.FINISHED:
        ranked = len(run.models)
        st.success(f"Finished. {ranked} of {ranked + len(run.failures)} techniques are ranked.")
    elif run.state is State.FAILED:
        st.error(md(run.message))
    else:
        st.info("Cancelled. The work that was done is kept, so resuming goes on from there.")
    with st.container(horizontal=True, vertical_alignment="center"):
        if run.state is State.FINISHED and st.button("See the leaderboard", type="primary"):
            open_leaderboard(run.plan.selection.kind, run.id)
        if not run.is_complete:
            title = "Try the failed ones again" if run.state is State.FINISHED else "Resume"
            st.button(title, on_click=attempt(control.resume_run, admin, run.id))
        with st.popover("Remove", key=f"remove-{run.id}", type="tertiary"):
            st.markdown("Its trained models go. Leaderboards and models in the reading room stay.")
            remove = attempt(control.remove_run, admin, run.id)
            st.button("Remove for good", type="primary", on_click=remove)


def _show_jobs(run: RunRecord) -> None:
    for technique, cause in run.failures.items():
        st.warning(md(f"{technique} failed. {cause}"))
    if run.jobs:
        show(jobs_section(run), titled=False)


def _show_model(admin: Account, run: RunRecord) -> None:
    st.subheader("Trained models", anchor=False)
    technique = st.selectbox("Technique", list(run.models))
    with st.form("keep", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("Name for radiologists", model_name(run.plan.name, technique))
        offered = st.form_submit_button("Offer it in the reading room")
    if offered:
        with refusals_shown():
            card = control.keep_model(admin, run.id, technique, name.strip())
            st.success(md(f"{card.name} is in the reading room. {card.figures}"))
    if curves := run.models[technique].curves:
        for number, (column, curve) in enumerate(zip(st.columns(len(curves)), curves, strict=True)):
            with column:
                charts.learning_curve(curve, str(number))
    show(*technique_sections(run, technique))
