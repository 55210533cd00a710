"""The predictions table: one row for each technique and case."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from core.decision.matrix import positions
from core.errors import ChestrankError
from core.evaluation.predictions import (
    CASE_DETAILS,
    Predictions,
    Provenance,
    predictions_from_texts,
)
from core.evaluation.task import LabelError, Task, TaskKind, build_task, label_key
from core.tables.numbers import read_numbers
from core.tables.read import read_table
from core.tables.rows import Source
from core.tables.table import Table
from core.tables.write import csv_bytes

REQUIRED_COLUMNS = ("case", "technique", "truth", "prediction")

_Rows = NDArray[np.intp]


def read_predictions(
    source: Source, kind: TaskKind, positive: str | None = None, labels: Sequence[str] = ()
) -> Predictions:
    """Cases come back sorted by name, so that the order of rows changes no resample."""
    table = read_table(source, REQUIRED_COLUMNS)
    techniques, cases, rows = _arrange(table)
    task = _task(table, kind, positive, labels)
    truth = _per_case(table, "truth", rows, lambda text: task.encode([text]).tobytes())
    patient, group, origin = (_per_case(table, name, rows, str) for name in CASE_DETAILS)
    calls = np.array(table.text("prediction"), dtype=object)
    scores = _scores(table, task)
    each = dict(zip(techniques, rows, strict=True))
    return predictions_from_texts(
        task,
        cases,
        truth,
        {name: calls[own].tolist() for name, own in each.items()},
        None if scores is None else {name: scores[own] for name, own in each.items()},
        patient=patient,
        group=group,
        source=origin,
        provenance=_provenance(table, each),
    )


def predictions_rows(predictions: Predictions) -> Iterator[Sequence[object]]:
    """The headings, then the rows, with provenance on each technique's first row."""
    task, origin = predictions.task, predictions.provenance
    details = [name for name in CASE_DETAILS if getattr(predictions, name) is not None]
    header = [*REQUIRED_COLUMNS, *details]
    if predictions.scores is not None:
        header += [f"score:{label}" for label in task.labels]
    traced = origin != Provenance()
    yield header + ["model_hash", "cohort_hash", "seed"] * traced
    truth = task.decode(predictions.truth)
    for index, name in enumerate(predictions.techniques):
        columns = [predictions.cases.tolist(), [name] * len(truth), truth]
        columns.append(task.decode(predictions.calls[index]))
        columns += [getattr(predictions, detail).tolist() for detail in details]
        if predictions.scores is not None:
            scores = predictions.scores[index].T
            columns += np.where(np.isnan(scores), "", scores.astype(object)).tolist()
        if traced:
            for value in origin.model_hashes.get(name), origin.cohort_hash, origin.seed:
                columns.append([value] + [None] * (len(truth) - 1))
        yield from zip(*columns, strict=True)


def predictions_csv(predictions: Predictions) -> bytes:
    """The table that `read_predictions` reads."""
    rows = predictions_rows(predictions)
    return csv_bytes(list(map(str, next(rows))), rows)


def _arrange(table: Table) -> tuple[tuple[str, ...], list[str], _Rows]:
    """The techniques, the cases, and the row of each technique and case."""
    names, case_names = table.filled("technique"), table.filled("case")
    spellings: dict[str, str] = {}
    spelt = {name: spellings.setdefault(label_key(name), name) for name in dict.fromkeys(names)}
    techniques, cases = tuple(spellings.values()), sorted(set(case_names))
    technique_at = dict(
        zip(spelt, positions("technique", [*spelt.values()], techniques), strict=True)
    )
    case_at = {case: position for position, case in enumerate(cases)}
    technique = np.array([technique_at[name] for name in names])
    slots = technique * len(cases) + np.array([case_at[case] for case in case_names])
    order = np.argsort(slots, kind="stable")
    if len(repeats := np.flatnonzero(np.diff(slots[order]) == 0)):
        first, again = order[repeats[0] : repeats[0] + 2].tolist()
        raise table.error(
            again,
            None,
            f"{names[again]!r} already has a prediction for case {case_names[again]!r}, "
            f"in row {table.row_numbers[first]}. Keep one of them.",
        )
    if len(table) < len(techniques) * len(cases):
        short = np.bincount(technique).argmin()
        absent = sorted(
            set(cases) - {case_names[row] for row in np.flatnonzero(technique == short)}
        )
        raise ChestrankError(
            f"{table.name}: {techniques[short]!r} has no prediction for {len(absent)} of "
            f"{len(cases)} cases, such as {absent[0]!r} "
            f"(row {table.row_numbers[case_names.index(absent[0])]}). "
            "Techniques can be compared only on the same cases: add or remove rows."
        )
    return techniques, cases, order.reshape(len(techniques), len(cases))


def _task(table: Table, kind: TaskKind, positive: str | None, labels: Sequence[str]) -> Task:
    # Only a multi-label truth may be blank: there it means no finding.
    truth = table.text("truth") if kind is TaskKind.MULTI_LABEL else table.filled("truth")
    columns = {"truth": truth, "prediction": table.text("prediction")}
    seen = truth + columns["prediction"]
    try:
        return build_task(kind, seen, labels, positive)
    except ChestrankError as error:
        fault = error.text if isinstance(error, LabelError) else None
        if fault is None and kind is TaskKind.BINARY and not labels:
            uses = Counter(map(label_key, seen))
            # Of three labels, the rarest is most likely the slip.
            fault = min(seen, key=lambda text: uses[label_key(text)]) if len(uses) > 2 else None
        for heading, texts in columns.items():
            if fault is not None and fault in texts:
                raise table.error(texts.index(fault), heading, str(error)) from None
        raise ChestrankError(f"{table.name}: {error}") from None


def _per_case(
    table: Table, heading: str, rows: _Rows, meaning: Callable[[str], object]
) -> list[str]:
    """A column that describes the case, and so must agree between techniques."""
    texts = np.array(table.text(heading), dtype=object)
    # A patient, group or source may be given for one technique only.
    given = rows[(texts[rows] != "").argmax(axis=0), np.arange(rows.shape[1])]
    differs = (texts[rows] != texts[given]) & ((texts[rows] != "") | (heading == "truth"))
    same: set[tuple[str, str]] = set()
    for technique, case in np.argwhere(differs):
        row, other = rows[technique, case], given[case]
        if (pair := (texts[row], texts[other])) not in same and meaning(pair[0]) != meaning(
            pair[1]
        ):
            raise table.error(
                row,
                heading,
                f"case {table.text('case')[row]!r} has the {heading} {pair[0]!r} here but "
                f"{pair[1]!r} in row {table.row_numbers[other]}. Make them agree.",
            )
        same.add(pair)
    return list(texts[given])


def _scores(table: Table, task: Task) -> NDArray[np.float64] | None:
    # Scores for labels that the task lacks are ignored: vendors' models often know more findings.
    found = (table.find(f"score:{label}") for label in task.labels)
    columns = {position: column for position, column in enumerate(found) if column is not None}
    if not columns:
        return None
    scores = np.full((len(table), len(task.labels)), np.nan)
    scores[:, list(columns)] = read_numbers(table, list(columns.values()))
    return scores


def _provenance(table: Table, rows: dict[str, _Rows]) -> Provenance:
    def sole(heading: str, among: _Rows | slice = slice(None)) -> str | None:
        column = table.find(heading)
        texts = set() if column is None else set(table.cells[among, column].tolist()) - {""}
        return texts.pop() if len(texts) == 1 else None

    seed = re.fullmatch(r"\d{1,40}", sole("seed") or "")
    hashes = {name: found for name, own in rows.items() if (found := sole("model_hash", own))}
    return Provenance(sole("cohort_hash"), int(seed[0]) if seed else None, hashes)
