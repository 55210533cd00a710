"""The two kinds of upload."""

from collections.abc import Callable

import streamlit as st

from core.decision.matrix_table import MissingCellsError, TypedMatrix
from core.evaluation.task import TaskKind
from core.upload import Upload
from pages.table_uploads import release_uploads, upload_tables
from pages.text import md
from pages.widgets import offer_template
from services.leaderboard.uploads import add_matrix, add_predictions, read_typed, true_labels
from services.roles import Account


def show_predictions_upload(admin: Account, kind: TaskKind) -> None:
    st.markdown(
        "One row for each technique and case, with the columns `case`, `technique`, `truth` and "
        "`prediction`. Add `patient` if patients have several scans, `source` to compare sites, "
        "and `score:<label>` for curves. Case and patient ids are stored only as numbers."
    )
    offer_template("Predictions template", kind, "predictions.csv")
    uploads = upload_tables("Predictions as CSV or xlsx: one file, or one for each vendor", True)
    if not uploads:
        return
    positive = None
    if kind is TaskKind.BINARY:
        # A long table would otherwise be read again at every click.
        labels = st.cache_data(max_entries=4, show_spinner=False)(true_labels)(uploads[0])
        positive = st.selectbox("Which label is the disease?", labels, None)
        if positive is None:
            return
    shared_only = len(uploads) > 1 and st.checkbox("Keep only the cases that every file has")
    _name_and_add(lambda name: add_predictions(admin, name, kind, uploads, positive, shared_only))


def show_matrix_upload(admin: Account, kind: TaskKind) -> None:
    st.markdown(
        "A technique a row and a criterion a column, such as a table from a paper. "
        "It has no cases, so its ranking cannot say how much is chance."
    )
    with st.container(horizontal=True):
        offer_template("Matrix template", kind, "matrix.csv")
        offer_template("Weights template", kind, "weights.csv")
    left, right = st.columns(2)
    with left:
        uploads = upload_tables("Matrix as CSV or xlsx")
    with right:
        weights = next(iter(upload_tables("Weights, if not the panel's")), None)
    if not uploads:
        return
    typed, dropped = _read_choosing_drops(kind, uploads[0], weights)
    if typed is None:
        return
    matrix = typed.matrix
    st.markdown(md(f"{len(matrix.techniques)} techniques on {', '.join(matrix.criteria)}."))
    if unused := [name for name in typed.unused if name not in dropped]:
        st.caption(md(f"Not used: {', '.join(unused)}. A weights table can make them count."))
    for note in typed.notes:
        st.warning(md(note))
    _name_and_add(lambda name: add_matrix(admin, name, kind, typed, dropped))


def _read_choosing_drops(
    kind: TaskKind, upload: Upload, weights: Upload | None
) -> tuple[TypedMatrix | None, list[str]]:
    try:
        return read_typed(kind, upload, weights), []
    except MissingCellsError as error:
        cells = error.cells
    st.warning("  \n".join(md(f"{name} has no figure for {column}.") for name, column in cells))
    options = list(dict.fromkeys(name for names in zip(*cells, strict=True) for name in names))
    drop = st.pills(
        "For each missing figure, drop its technique or its criterion",
        options,
        selection_mode="multi",
        format_func=md,
    )
    if any(set(cell).isdisjoint(drop) for cell in cells):
        return None, drop
    return read_typed(kind, upload, weights, drop), drop


def _name_and_add(add: Callable[[str], object]) -> None:
    with st.form("add", border=False):
        name = st.text_input("Name of the test cohort")
        if st.form_submit_button("Add to the leaderboard", type="primary"):
            add(name)
            st.session_state["added"] = name
            release_uploads()
