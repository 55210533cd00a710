"""Where one technique goes wrong, as tables."""

from core.evaluation.breakdown import per_class, per_source
from core.evaluation.catalogue import criterion_name
from core.evaluation.predictions import Predictions
from core.evaluation.task import TaskKind
from services.sections import Cell, Section


def class_section(predictions: Predictions, technique: str) -> Section:
    rows: list[list[Cell]] = [
        [own.label, own.tp, own.fn, own.fp, own.recall, own.specificity, own.precision]
        for own in per_class(predictions, technique)
    ]
    header = ["Found", "Missed", "False alarms", "Sensitivity", "Specificity", "Predictive value"]
    return Section(f"{technique}, by diagnosis", ["Diagnosis", *header], rows)


def source_section(predictions: Predictions, technique: str, beta: float) -> Section:
    title = f"{technique}, by source"
    found = per_source(predictions.select([technique]), beta)
    if not found:
        return Section(title, [], [], "The cases do not name their source.")
    rows: list[list[Cell]] = []
    for own in found:
        values = own.matrix.by_technique()[technique].items()
        gaps = {key for _, key in own.matrix.undefined}
        if "recall_macro" in gaps:
            # A diagnosis that the source lacks would count as a predictive value of 0.
            gaps.add("precision_macro")
        # A multi-label 0/0 is a correct report of no finding, not a gap.
        is_multi_label = predictions.task.kind is TaskKind.MULTI_LABEL
        known = (v if is_multi_label or key not in gaps else None for key, v in values)
        rows.append([own.source or "Not named", own.cases, *known])
    header = ["Source", "Cases", *map(criterion_name, found[0].matrix.criteria)]
    note = (
        "A dash marks a figure that needs a diagnosis which the source, or the calls on it, lack."
    )
    return Section(title, header, rows, note=note * any(None in row for row in rows))
