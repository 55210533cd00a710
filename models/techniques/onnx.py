"""A vendor's model, as an ONNX file. None is built in: the admin adds them."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from core.errors import ChestrankError
from core.evaluation.task import TaskKind
from models.classifier import Classifier
from models.form import Form, Input
from models.technique import Demand, Lesson, Technique
from models.vendor.description import Description, described
from models.vendor.labels import match_labels


def _fit(file: Path, description: Description, technique: Technique, lesson: Lesson) -> Classifier:
    from models.vendor.classifier import VendorClassifier

    if (kind := lesson.task.kind) not in technique.tasks:
        gives = "any number of labels" if description.multi_label else "one label"
        raise ChestrankError(f"The model gives a scan {gives}, unlike a {kind} task.")
    return VendorClassifier(
        file, description, match_labels(description.labels, lesson.labels, kind)
    )


def load(folder: Path, description: dict[str, Any], matches: list[list[bool]]) -> Classifier:
    from models.vendor.classifier import MODEL_FILE, VendorClassifier

    return VendorClassifier(folder / MODEL_FILE, described(description), np.array(matches))


def onnx_technique(name: str, file: Path, description: Description) -> Technique:
    assert description.size
    return Technique(
        name=name,
        title=f"{name} (ONNX)",
        citation="Added by the admin",
        departures=f"It is not trained here. Its labels are {', '.join(description.labels)}.",
        fit=partial(_fit, file, description),
        demand=Demand.PLAIN,
        form=Form(description.size, as_displayed=True),
        inputs=(Input(description.reads),),
        tasks=tuple(k for k in TaskKind if (k is TaskKind.MULTI_LABEL) == description.multi_label),
        offers=(),
    )


TECHNIQUES = ()
