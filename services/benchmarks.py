"""Stored benchmarks, and the examples that ship with the product."""

import json
from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from sqlalchemy import select

from core.assets import ASSETS
from core.evaluation.predictions import Predictions
from core.evaluation.predictions_table import predictions_csv, read_predictions
from core.evaluation.task import Task, TaskKind
from core.store.database import transaction
from core.store.files import new_id, predictions_file, writing
from core.store.tables import BenchmarkRow

EXAMPLES = ASSETS / "examples"
_PREDICTIONS, _DETAILS = "predictions.csv", "benchmark.json"


@dataclass(frozen=True)
class Run:
    """`settings` and `figures` are keyed by technique; figures are criteria such as model size."""

    name: str
    about: str
    predictions: Predictions
    settings: dict[str, str]
    figures: dict[str, dict[str, float]]

    @property
    def details(self) -> dict[str, Any]:
        facts = {key: value for key, value in vars(self).items() if key != "predictions"}
        return facts | {"task": asdict(self.predictions.task)}


@dataclass(frozen=True)
class Benchmark:
    id: str
    name: str
    about: str
    task: Task
    settings: dict[str, str]
    figures: dict[str, dict[str, float]]
    file: Path

    @property
    def is_example(self) -> bool:
        return self.file.is_relative_to(EXAMPLES)


def _benchmark(benchmark_id: str, details: dict[str, Any], file: Path) -> Benchmark:
    stored = details["task"]
    task = Task(TaskKind(stored["kind"]), tuple(stored["labels"]), stored["positive"])
    return Benchmark(benchmark_id, file=file, **details | {"task": task})


def store_run(run: Run) -> str:
    benchmark_id = new_id()
    with writing(predictions_file(benchmark_id)) as file:
        file.write(predictions_csv(run.predictions))
    with transaction() as database:
        database.add(BenchmarkRow(id=benchmark_id, details=run.details))
    return benchmark_id


def export_run(run: Run, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _PREDICTIONS).write_bytes(predictions_csv(run.predictions))
    (folder / _DETAILS).write_text(json.dumps(run.details, indent=2) + "\n", encoding="utf-8")


def list_benchmarks() -> list[Benchmark]:
    """The newest first, then the examples."""
    with transaction() as database:
        rows = database.scalars(select(BenchmarkRow).order_by(BenchmarkRow.created_at.desc()))
        stored = [_benchmark(row.id, row.details, predictions_file(row.id)) for row in rows]
    return stored + [
        _benchmark(file.parent.name, json.loads(file.read_bytes()), file.with_name(_PREDICTIONS))
        for file in sorted(EXAMPLES.glob(f"*/{_DETAILS}"))
    ]


@lru_cache(maxsize=8)
def _read(file: Path, task: Task) -> Predictions:
    return read_predictions(file, task.kind, task.positive, task.labels)


def load_predictions(benchmark: Benchmark) -> Predictions:
    return _read(benchmark.file, benchmark.task)
