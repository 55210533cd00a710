"""A ranking with all its inputs, as an xlsx workbook that `recompute` reads back."""

import io
import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

import xlsxwriter

from core.decision.uncertainty import Uncertainty
from core.decision.vikor import Ranking
from core.errors import ChestrankError
from core.evaluation.predictions import Predictions
from core.evaluation.predictions_table import predictions_rows
from services.leaderboard.report import cautions, chapters, origin
from services.leaderboard.standing import SEED, Standing
from services.sections import Figure

SETTINGS = ("setting", "value")
ANSWERS = ("expert", "first", "second", "ratio")
ERRORS = ("criterion", "technique", "standard error")
_PREDICTIONS_A_SHEET, _MOST_PREDICTIONS = 1_000_000, 2_000_000
_MOST_CELLS = 20_000_000  # of up to 50 bytes unpacked, so that `recompute` can read them back
_CONTROL_CODES = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")
_COLUMN_WIDTH = 24

Rows = list[Sequence[object]]


class _Heading(str):
    """Is set in bold."""


def result_sheets(ranking: Ranking, spread: Uncertainty | None) -> dict[str, Rows]:
    """Everything that a recomputation must reproduce. Each sheet starts with its headings."""
    matrix = ranking.matrix
    places: Rows = [("technique", "rank", "S", "R", "Q", "chance of first", "best", "worst")]
    figures: Rows = [("technique", "criterion", "from predictions", "figure", "low", "high")]
    for row in ranking.order:
        name = matrix.techniques[row]
        scores = [score[row].item() for score in (ranking.rank, ranking.s, ranking.r, ranking.q)]
        if spread:
            scores += [spread.chance_first[row].item(), *spread.rank_intervals[row].tolist()]
        places.append([name, *scores])
        for column, key in enumerate(matrix.criteria):
            measured = key in matrix.measured
            interval = spread.criterion_intervals[row, column] if spread and measured else ()
            figure = matrix.values[row, column]
            figures.append(
                [name, key, "yes" if measured else "no", *map(float, [figure, *interval])]
            )
    weights = zip(matrix.criteria, matrix.directions, ranking.weights.values(), strict=True)
    return {
        "Ranking": places,
        "Weights": [("criterion", "direction", "weight"), *weights],
        "Figures": figures,
    }


def workbook_xlsx(standing: Standing) -> bytes:
    sheets: dict[str, Iterable[Sequence[object]]] = {
        "Summary": _summary(standing),
        **result_sheets(standing.ranking, standing.uncertainty),
    }
    if _panel_decided(standing):
        sheets["Answers"] = [ANSWERS] + [
            (name, *pair, ratio)
            for name, judgement in standing.weighing.submitted.items()
            for pair, ratio in judgement.answers.items()
        ]
    if standing.heat_maps:
        errors = standing.errors.items()
        sheets["Errors"] = [ERRORS, *((key, *each) for key, own in errors for each in own.items())]
    sheets["Report"] = _report(standing)
    if predictions := standing.benchmark.predictions:
        sheets |= _prediction_sheets(predictions)
    return _xlsx(sheets)


def _prediction_sheets(predictions: Predictions) -> dict[str, Iterable[Sequence[object]]]:
    """To be written in turn, since each goes on where the last one ends."""
    count, rows = (
        len(predictions.cases) * len(predictions.techniques),
        predictions_rows(predictions),
    )
    header, sheets = next(rows), math.ceil(count / _PREDICTIONS_A_SHEET)
    if count > (most := min(_MOST_PREDICTIONS, _MOST_CELLS // len(header))):
        raise ChestrankError(
            f"A workbook holds {most:,} predictions, not {count:,}. "
            "Download the report instead, or rank fewer techniques."
        )
    titles = ["Predictions", *(f"Predictions {number}" for number in range(2, sheets + 1))]
    return {title: chain([header], islice(rows, _PREDICTIONS_A_SHEET)) for title in titles}


def _panel_decided(standing: Standing) -> bool:
    return bool(standing.asked and standing.weighing.weights)


def _summary(standing: Standing) -> Rows:
    benchmark, round_ = standing.benchmark, standing.weighing.round
    rows: Rows = [
        SETTINGS,
        ("name", benchmark.name),
        ("verdict", standing.verdict),
        ("weights", standing.weights_source),
        ("about", benchmark.about),
        *(("caution", caution) for caution in cautions(standing)),
        ("made by", origin()),
        ("task", benchmark.kind),
        ("v", standing.choice.v),
    ]
    if task := benchmark.task:
        labels = json.dumps(task.labels, ensure_ascii=False)
        rows += [("labels", labels), ("positive", task.positive)]
        rows += [("beta", standing.choice.beta), ("seed", SEED)]
    if standing.heat_maps:
        rows.append(("heat maps", standing.heat_maps))
    if _panel_decided(standing):
        rows += [("method", round_.method), ("merge", round_.merge)]
    return rows


def _report(standing: Standing) -> Iterator[Sequence[object]]:
    for sections in chapters(standing).values():
        for section in sections:
            yield [_Heading(section.title)]
            yield from ([text] for text in (section.finding, section.note) if text)
            if section.rows:
                yield list(map(_Heading, section.header))
            for row in section.rows:
                yield [cell.value if isinstance(cell, Figure) else cell for cell in row]
            yield []


def _xlsx(sheets: dict[str, Iterable[Sequence[object]]]) -> bytes:
    """XlsxWriter states each sheet's size. Without that, a reader goes through all to open one."""
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"constant_memory": True}) as book:
        bold = book.add_format({"bold": True})
        for title, rows in sheets.items():
            sheet = book.add_worksheet(title)
            sheet.set_column(0, 9, _COLUMN_WIDTH)
            if title != "Report":
                sheet.freeze_panes(1, 0)
            for number, row in enumerate(rows):
                for column, value in enumerate(row):
                    if not isinstance(value, str):
                        sheet.write(number, column, value)
                    elif value:
                        # Always as text, or else =1+1 would be a formula.
                        font = bold if not number or isinstance(value, _Heading) else None
                        sheet.write_string(
                            number, column, _CONTROL_CODES.sub("\ufffd", value), font
                        )
    return file.getvalue()
