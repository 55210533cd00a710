"""The admin's labelled cohorts: what is in them, and whether scores on them can be believed."""

from concurrent.futures import wait
from functools import partial

import streamlit as st

from core.cohorts.baseline import written
from core.cohorts.findings import counted
from core.evaluation.task import TaskKind
from pages.cohorts import gallery
from pages.cohorts.add import show_adding
from pages.cohorts.choose import choose_selection
from pages.refusals import attempt
from pages.session import current_account
from pages.text import md
from pages.widgets import link_to, show, show_tabs
from services.cohorts.library import StoredCohort, list_cohorts, remove_cohort, start_audit
from services.cohorts.report import Report
from services.leaderboard.audit import findings_section
from services.roles import Account
from services.sections import Cell, Figure, Section

_BROWSE = "Browse"


def render() -> None:
    admin = current_account()
    st.title("Cohorts", anchor=False)
    cohorts = {cohort.name: cohort for cohort in list_cohorts(admin)}
    with st.container():
        if (added := st.session_state.pop("cohort_added", None)) in cohorts:
            st.success(md(f"{added} is added. Audit it before you believe a score on it."))
            st.session_state.update({"cohorts-tab": _BROWSE, "browsed": added})
    if not cohorts:
        show_adding(admin)
        return
    tabs = {
        _BROWSE: partial(_browse, admin, cohorts),
        "Audit": partial(_audit, admin),
        "Add": partial(show_adding, admin),
    }
    show_tabs("cohorts-tab", tabs)


def _classes(cohort: StoredCohort) -> Section:
    most = max(cohort.counts.values())
    rows: list[list[Cell]] = [
        [
            label,
            Figure(len(cases), f"{len(cases):,}", bar=(0, len(cases) / most)),
            f"{named:,}" if (named := len({case.patient for case in cases} - {""})) else None,
        ]
        for label, cases in cohort.by_label.items()
    ]
    size = counted(len(cohort.cases), "volume" if cohort.of_volumes else "image")
    unnamed = sum(not case.patient for case in cohort.cases)
    about = f"{size}." + f" No patient is named for {unnamed:,}." * bool(unnamed)
    return Section("Classes", ["Label", "Cases", "Patients"], rows, about)


def _browse(admin: Account, cohorts: dict[str, StoredCohort]) -> None:
    counts, pictures = st.columns([1, 2], gap="large")
    with counts:
        cohort = cohorts[st.selectbox("Cohort", list(cohorts), key="browsed")]
        show(_classes(cohort), titled=False)
        with st.popover("Remove it", key=f"remove-{cohort.name}"):
            st.markdown("Its images go. Leaderboards and models that came from it stay.")
            remove = attempt(remove_cohort, admin, cohort.name)
            st.button("Remove for good", type="primary", on_click=remove)
    with pictures:
        label = st.selectbox("Show", list(cohort.by_label))
        gallery.show_cases(cohort.by_label[label], f"page {cohort.name} {label}")
        if cohort.of_volumes:
            st.caption("Each volume is shown by its middle slice.")


def _audit(admin: Account) -> None:
    if (selection := choose_selection(admin)) is None:
        return
    # Cohorts compare by identity, so one that has changed since is audited anew.
    asked = selection, list_cohorts(admin)
    if st.button("Start the audit", type="primary"):
        st.session_state.auditing = asked, start_audit(admin, selection)
    begun, report = st.session_state.get("auditing", (None, None))
    if begun == asked:
        with st.spinner("Looking for leaks and shortcuts…", show_time=True):
            wait([report])
        _show_report(report.result(), selection.kind)


def _show_report(report: Report, kind: TaskKind) -> None:
    severities = [finding["severity"] for finding in report.audit["findings"]]
    with st.container(border=True, key="audit"):
        if "blocks" in severities:
            st.subheader("This cannot be run until it is mended", anchor=False)
        elif severities:
            st.subheader(f"Ready to run, with {counted(len(severities), 'warning')}", anchor=False)
        else:
            st.subheader("Ready to run", anchor=False)
        if frame := report.audit["frame_only"]:
            st.markdown(
                f"The frame of the image alone scores **{written(kind, frame['score'])}** "
                f"({frame['measure']}) on the test cases, and chance "
                f"{written(kind, frame['chance'])}. A technique has to beat both."
            )
        show(findings_section(report.audit), titled=False)
        st.caption(md(report.about))
        if "blocks" not in severities:
            link_to("runs", "Run techniques")
    if report.copies:
        st.subheader(f"Copies: {counted(len(report.copies), 'pair')}", anchor=False)
        gallery.show_copies(report.copies)
