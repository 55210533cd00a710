"""Pictures of cases, alone or in pairs, a page at a time."""

from collections.abc import Sequence
from urllib.parse import quote

import streamlit as st

from core.addresses import app_path
from core.assets import ASSETS
from core.cohorts.cohort import Case
from core.evaluation.task import label_key
from services.cohorts.report import Copies, Shown
from services.templates import render_html

_CASES_A_PAGE, _PAIRS_A_PAGE = 20, 6


def _page_of[T](items: Sequence[T], size: int, key: str) -> Sequence[T]:
    pages = -(-len(items) // size)
    page = st.number_input(f"Page, of {pages:,}", 1, pages, key=key, width=150) if pages > 1 else 1
    return items[(page - 1) * size : page * size]


def _tile(case: Case | Shown) -> dict[str, str]:
    url = app_path(f"/cohort-pictures/{quote(case.image.parent.name)}/{case.image.stem}.jpg")
    return {"url": url, "id": case.id, "label": case.label.replace("|", ", ")}


def _draw(sets: Sequence[tuple[list[dict[str, str]], str]], paired: bool) -> None:
    st.html(ASSETS / "gallery.css")
    st.html(render_html("gallery.html", sets=sets, paired=paired))


def show_cases(cases: Sequence[Case], key: str) -> None:
    pictures = st.container()
    sets = [([_tile(case)], "") for case in _page_of(cases, _CASES_A_PAGE, key)]
    with pictures:
        _draw(sets, paired=False)


def _disagree(pair: Copies) -> bool:
    first, second = (set(map(label_key, case.label.split("|"))) for case in pair[:2])
    return first != second


def show_copies(copies: Sequence[Copies]) -> None:
    """Those whose labels disagree come first."""
    pictures = st.container()
    sets = [
        (
            [_tile(pair.first), _tile(pair.second)],
            ("Identical" if pair.exact else f"Near copy: likeness {pair.likeness:.2f}")
            + ". The labels differ" * _disagree(pair),
        )
        for pair in _page_of(sorted(copies, key=_disagree, reverse=True), _PAIRS_A_PAGE, "pairs")
    ]
    with pictures:
        _draw(sets, paired=True)
