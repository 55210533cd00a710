"""Ranks again from an exported workbook's inputs, and compares with the results it states."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
from pydantic import FiniteFloat, TypeAdapter, ValidationError

from core.decision.choices import Merge, Method
from core.decision.judgement import Judgement, Pair
from core.decision.matrix import DecisionMatrix
from core.decision.panel import panel
from core.decision.uncertainty import Resamples, StandardErrors, Uncertainty, uncertainty
from core.decision.verdict import verdict
from core.decision.vikor import TIE, Ranking, vikor
from core.decision.weights_table import read_weights
from core.errors import ChestrankError
from core.evaluation.bootstrap import bootstrap
from core.evaluation.catalogue import spelt_as
from core.evaluation.criteria import decision_matrix
from core.evaluation.predictions_table import REQUIRED_COLUMNS, read_predictions
from core.evaluation.task import TaskKind
from core.tables.read import read_table
from core.tables.rows import Source, sheets, source_name
from core.tables.write import csv_bytes
from core.upload import Upload
from services.leaderboard.workbook import ANSWERS, ERRORS, SETTINGS, result_sheets

_LABELS = TypeAdapter(list[str])
_FINITE = TypeAdapter(FiniteFloat)


@dataclass(frozen=True)
class Recomputed:
    """`differences` names each stated result that the inputs do not give."""

    ranking: Ranking
    uncertainty: Uncertainty | None
    differences: tuple[str, ...]


def recompute(source: Source) -> Recomputed:
    try:
        settings = {row[0]: row[1] for row in _rows(source, SETTINGS)}
        matrix, resamples = _matrix(source, settings)
        ranking = vikor(matrix, _weights(source, settings, matrix), float(settings["v"]))
        errors = _errors(source) if "heat maps" in settings else {}
        spread = uncertainty(ranking, resamples, errors) if resamples else None
        differences = list(_differences(source, ranking, spread))
        if settings["verdict"] != verdict(ranking, spread):
            differences.append(f"The stated verdict is not “{verdict(ranking, spread)}”")
    except ValidationError:
        raise ChestrankError(
            f"{source_name(source)} garbles its labels or errors. Export it again."
        ) from None
    except (KeyError, ValueError) as error:
        raise ChestrankError(
            f"{source_name(source)} lacks or garbles a value ({error}). Export it again."
        ) from None
    return Recomputed(ranking, spread, tuple(differences))


def _rows(source: Source, headings: Sequence[str]) -> Iterator[tuple[str, ...]]:
    return zip(*map(read_table(source, headings).text, headings), strict=True)


def _errors(source: Source) -> StandardErrors:
    errors: dict[str, dict[str, float]] = {}
    for criterion, technique, error in _rows(source, ERRORS):
        errors.setdefault(criterion, {})[technique] = _FINITE.validate_strings(error)
    return errors


def _joined_predictions(source: Source) -> Upload:
    """Many predictions run on over several sheets, each with the headings."""

    def rows() -> Iterator[list[str]]:
        for _, sheet in sheets(source):
            if (header := next(sheet, []))[: len(REQUIRED_COLUMNS)] == list(REQUIRED_COLUMNS):
                yield from chain([header], sheet)

    joined = rows()
    return Upload(f"{source_name(source)}, its predictions", csv_bytes(next(joined, []), joined))


def _matrix(source: Source, settings: dict[str, str]) -> tuple[DecisionMatrix, Resamples | None]:
    directions = {row.criterion: row.direction for row in read_weights(source) if row.direction}
    rows = list(_rows(source, ("technique", "criterion", "from predictions", "figure")))
    figures = {(name, key): float(figure) for name, key, _, figure in rows}
    techniques = tuple(dict.fromkeys(name for name, _ in figures))
    measured = list(dict.fromkeys(key for _, key, is_measured, _ in rows if is_measured == "yes"))
    resamples = None
    if measured:
        kind, beta = TaskKind(settings["task"]), float(settings["beta"])
        labels, positive = _LABELS.validate_json(settings["labels"]), settings["positive"] or None
        predictions = read_predictions(_joined_predictions(source), kind, positive, labels)
        techniques = predictions.techniques
        for name, own in decision_matrix(predictions, beta, measured).by_technique().items():
            figures |= {(name, key): figure for key, figure in own.items()}
        resamples = bootstrap(predictions, beta, measured, seed=int(settings["seed"]))
    values = np.array([[figures[name, key] for key in directions] for name in techniques])
    matrix = DecisionMatrix(techniques, tuple(directions), tuple(directions.values()), values)
    return replace(matrix, measured=frozenset(measured)), resamples


def _weights(source: Source, settings: dict[str, str], matrix: DecisionMatrix) -> dict[str, float]:
    if "method" not in settings:
        return {row.criterion: row.weight for row in read_weights(source)}
    answers: dict[str, dict[Pair, float]] = {}
    for expert, first, second, ratio in _rows(source, ANSWERS):
        answers.setdefault(expert, {})[first, second] = float(ratio)
    keys = tuple(sorted({key for own in answers.values() for pair in own for key in pair}))
    judgements = {expert: Judgement(keys, own) for expert, own in answers.items()}
    weights = panel(judgements, Method(settings["method"]), Merge(settings["merge"])).weights
    return {column: weights[[*spelt_as(column, keys), column][0]] for column in matrix.criteria}


def _differences(source: Source, ranking: Ranking, spread: Uncertainty | None) -> Iterator[str]:
    for header, *rows in result_sheets(ranking, spread).values():
        table = read_table(source, list(map(str, header)))
        if len(table) != len(rows):
            yield f"{table.name} has {len(table)} rows, and the inputs give {len(rows)}."
        for row, (stated, found) in enumerate(zip(table.cells.tolist(), rows, strict=False)):
            for column, (text, value) in enumerate(zip(stated, found, strict=False)):
                if not _same(text, value):
                    yield f"{table.place(row, column)} states {text}, and the inputs give {value}."


def _same(text: str, value: object) -> bool:
    if isinstance(value, float):
        return math.isclose(float(text), value, rel_tol=TIE, abs_tol=TIE)
    return text == str(value)
