"""Predictions as NumPy arrays in one file, which opens at once however many it holds."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from core.evaluation.predictions import Predictions, Provenance
from core.evaluation.task import Task


def write_archive(predictions: Predictions, file: BinaryIO) -> None:
    """Cases are sorted by name, as a table's are, so that an export gives the same resamples."""
    ordered = predictions.select(cases=predictions.cases.argsort())
    arrays: dict[str, Any] = {
        name: each for name, each in vars(ordered).items() if isinstance(each, np.ndarray)
    }
    facts = {"techniques": ordered.techniques, "provenance": asdict(ordered.provenance)}
    np.savez(file, allow_pickle=False, facts=json.dumps(facts), **arrays)


def read_archive(file: Path, task: Task) -> Predictions:
    with np.load(file) as archive:
        arrays = dict(archive)
    facts = json.loads(arrays.pop("facts").item())
    techniques, provenance = tuple(facts["techniques"]), Provenance(**facts["provenance"])
    return Predictions(task, techniques=techniques, provenance=provenance, **arrays)
