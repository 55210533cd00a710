"""Joins vendors' prediction files on their cases, and removes what could identify a patient."""

from collections.abc import Sequence
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from core.decision.matrix import check_names
from core.errors import ChestrankError
from core.evaluation.predictions import CASE_DETAILS, Predictions
from core.evaluation.predictions_table import REQUIRED_COLUMNS, read_predictions
from core.evaluation.task import TaskKind, build_task, label_key
from core.tables.read import read_table
from core.upload import Upload


def read_vendors(
    uploads: Sequence[Upload], kind: TaskKind, positive: str | None, shared_only: bool
) -> tuple[Predictions, int]:
    """The predictions, and how many cases were left out because not every file has them."""
    parts = [read_predictions(upload, kind, positive) for upload in uploads]
    labels = [label for part in parts for label in part.task.labels]
    task = build_task(kind, labels, positive=positive)
    parts = [
        part if part.task == task else read_predictions(upload, kind, positive, task.labels)
        for upload, part in zip(uploads, parts, strict=True)
    ]
    shared = reduce(np.intersect1d, (part.cases for part in parts))
    every = reduce(np.union1d, (part.cases for part in parts))
    if not (shared_only and len(shared)):
        _require_same_cases(uploads, parts, every)
    parts = [part.select(cases=np.isin(part.cases, shared)) for part in parts]
    for upload, part in zip(uploads, parts, strict=True):
        for case in shared[(part.truth != parts[0].truth).any(1)].tolist():
            raise ChestrankError(
                f"{upload.name} and {uploads[0].name} give case {case!r} different truths. "
                "Make them agree."
            )
    techniques = tuple(name for part in parts for name in part.techniques)
    check_names("technique", list(map(label_key, techniques)))
    scores = [np.full(p.calls.shape, np.nan) if p.scores is None else p.scores for p in parts]
    patient, group, source = (_first_given(parts, detail) for detail in CASE_DETAILS)
    joined = Predictions(
        task,
        _row_names(uploads[0], shared),
        techniques,
        parts[0].truth,
        np.concatenate([part.calls for part in parts]),
        None if all(part.scores is None for part in parts) else np.concatenate(scores),
        _numbered(patient),
        _numbered(group),
        source,
    )
    return joined, len(every) - len(shared)


def _require_same_cases(
    uploads: Sequence[Upload], parts: Sequence[Predictions], every: NDArray[np.str_]
) -> None:
    for upload, part in zip(uploads, parts, strict=True):
        if absent := np.setdiff1d(every, part.cases).tolist():
            raise ChestrankError(
                f"{upload.name} lacks {len(absent):,} of {len(every):,} cases, such as "
                f"{absent[0]!r}. Techniques can be compared only on the same cases: "
                "add them, or choose to keep only the cases that every file has."
            )


def _first_given(parts: Sequence[Predictions], detail: str) -> NDArray[np.str_] | None:
    """From one file only, since each vendor may number the patients in its own way."""
    given = [names for part in parts if (names := getattr(part, detail)) is not None]
    return max(given, key=np.count_nonzero, default=None)


def _row_names(upload: Upload, cases: NDArray[np.str_]) -> NDArray[np.str_]:
    """The row leads the uploader back to the case; the number keeps the cases' order."""
    table = read_table(upload, REQUIRED_COLUMNS)
    first_row = dict(zip(table.text("case")[::-1], table.row_numbers[::-1], strict=True))
    digits = len(str(len(cases)))
    return np.array([f"{n:0{digits}} (row {first_row[case]})" for n, case in enumerate(cases, 1)])


def _numbered(names: NDArray[np.str_] | None) -> NDArray[np.str_] | None:
    if names is None:
        return None
    numbers = {name: str(number) for number, name in enumerate(dict.fromkeys(names), 1)}
    return np.array([numbers[name] if name else "" for name in names])
