"""The studies that a search found, a page at a time."""

import math
from datetime import date

import streamlit as st

from pages.pacs.pulling import is_pulling, start_pull
from pages.refusals import refusals_shown
from pages.text import md
from services.pacs.records import PacsSeries, PacsStudy
from services.pacs.search import Matches, list_series
from services.roles import Account

_PER_PAGE = 8


def show_matches(user: Account, matches: Matches) -> None:
    studies = matches.studies
    if not studies:
        st.info("No study matches. Try fewer letters of the name, capitals, or wider dates.")
        return
    summary, pager = st.columns([3, 2], vertical_alignment="center")
    count = "1 study" if len(studies) == 1 else f"{len(studies)} studies, newest first"
    more = " :orange[The PACS may hold more, and newer. Narrow the search to be sure.]"
    summary.markdown(f"**{count}.**{more * matches.may_be_more}")
    with pager.container(horizontal_alignment="right"):
        pages = math.ceil(len(studies) / _PER_PAGE)
        page = st.pagination(pages, key="pacs-page", persist_state="session") if pages > 1 else 1
    with st.container(gap="xsmall"):
        for study in studies[(page - 1) * _PER_PAGE : page * _PER_PAGE]:
            _show_study(user, study)


def _line(*parts: str | None) -> str:
    return md(" · ".join(filter(None, parts)))


def _day(day: date | None) -> str | None:
    return f"{day.day} {day:%b %Y}" if day else None


def _images(count: int | None) -> str | None:
    return None if count is None else f"{count:,} image{'s' * (count != 1)}"


def _show_study(user: Account, study: PacsStudy) -> None:
    with st.container(border=True):
        who, what, actions = st.columns([3, 4, 2], vertical_alignment="center")
        with who.container(gap=None):
            st.markdown(f"**{md(study.patient_name or 'No name')}**")
            born = f"born {_day(study.born)}" if study.born else None
            st.caption(_line(study.patient_id, born, study.sex))
        with what.container(gap=None):
            when = f"{_day(study.day)} {study.time}" if study.day else "No date"
            st.markdown(_line(when, study.description))
            accession = study.accession and f"accession {study.accession}"
            st.caption(_line(study.modalities, _images(study.images), accession))
        with actions.container(horizontal=True, horizontal_alignment="right"):
            # Keyed by the study, so that a late click cannot land on another patient's row.
            row, busy = hash(study.uid), is_pulling()
            choose = st.button("Series…", key=f"pacs-series-{row}", type="tertiary", disabled=busy)
            whole = st.button("Open", key=f"pacs-open-{row}", disabled=busy)
        if choose or whole:
            with refusals_shown():
                with st.spinner("Asking the PACS…"):
                    series = list_series(user, study)
                if whole:
                    start_pull(user, study, [each for each in series if each.holds_images])
                _choose_series(user, study, series)


@st.dialog("Choose series")
def _choose_series(user: Account, study: PacsStudy, series: list[PacsSeries]) -> None:
    st.caption(_line(study.patient_name, study.patient_id, _day(study.day), study.description))
    chosen = [
        each
        for each in series
        if st.checkbox(
            _line(
                "Series" if each.number is None else f"Series {each.number}",
                each.description,
                each.modality,
                _images(each.images) if each.holds_images else "not images",
            ),
            key=f"pacs-tick-{hash(each.uid)}",
            disabled=not each.holds_images,
        )
    ]
    label = f"Open {len(chosen)} series" if chosen else "Open"
    if st.button(label, type="primary", disabled=not chosen):
        start_pull(user, study, chosen)
