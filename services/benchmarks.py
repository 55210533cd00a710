"""Stored benchmarks, and the examples that ship with the product."""

import json
from dataclasses import asdict, dataclass, field, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from sqlalchemy import delete, select

from core.assets import ASSETS
from core.decision.matrix import DecisionMatrix, Direction
from core.decision.matrix_table import TypedMatrix
from core.errors import ChestrankError
from core.evaluation.breakdown import label_doubts
from core.evaluation.predictions import Predictions
from core.evaluation.predictions_archive import read_archive, write_archive
from core.evaluation.predictions_table import predictions_csv, read_predictions
from core.evaluation.task import Task, TaskKind
from core.store.database import transaction
from core.store.files import new_id, predictions_file, writing
from core.store.panel_tables import FiguresRow, OpinionRow
from core.store.scratch import pending
from core.store.tables import BenchmarkRow
from services.roles import Account, NotAllowedError, Role
from services.trail import Action, note

EXAMPLES = ASSETS / "examples"
_PREDICTIONS, _DETAILS = "predictions.csv", "benchmark.json"
_RECORDED = ("settings", "figures", "audit", "explanations")
Explanations = dict[str, dict[str, float]]  # by method, then by measure


@dataclass(frozen=True)
class Run:
    """All but `audit` are keyed by technique. Figures are criteria such as model size."""

    name: str
    about: str
    predictions: Predictions
    settings: dict[str, str]
    figures: dict[str, dict[str, float]]
    audit: dict[str, Any] | None = None
    explanations: dict[str, Explanations] = field(default_factory=dict)

    @property
    def details(self) -> dict[str, Any]:
        facts = {key: value for key, value in vars(self).items() if key != "predictions"}
        return facts | {"task": asdict(self.predictions.task)}


@dataclass(frozen=True)
class Benchmark:
    """Techniques on one test cohort: with per-case predictions in `file`, or a `typed` matrix."""

    id: str
    name: str
    about: str
    kind: TaskKind
    file: Path
    task: Task | None = None
    settings: dict[str, str] = field(default_factory=dict)
    figures: dict[str, dict[str, float]] = field(default_factory=dict)
    audit: dict[str, Any] | None = None
    explanations: dict[str, Explanations] = field(default_factory=dict)
    typed: TypedMatrix | None = None

    @property
    def is_example(self) -> bool:
        return self.file.is_relative_to(EXAMPLES)

    @property
    def predictions(self) -> Predictions | None:
        return _read(self.file, self.task, self.file.stat().st_mtime_ns) if self.task else None

    @property
    def techniques(self) -> tuple[str, ...]:
        holder = self.typed.matrix if self.typed else self.predictions
        return holder.techniques if holder else ()

    @property
    def doubts(self) -> list[str]:
        """What may have been misread or mistyped in its input."""
        if predictions := self.predictions:
            return label_doubts(predictions)
        return list(self.typed.notes) if self.typed else []

    def recorded(self, criterion: str) -> dict[str, float]:
        """A figure that was measured during training, by technique."""
        return {name: own[criterion] for name, own in self.figures.items() if criterion in own}


@lru_cache(maxsize=8)
def _read(file: Path, task: Task, _version: int) -> Predictions:
    if file.name == _PREDICTIONS:
        return read_predictions(file, task.kind, task.positive, task.labels)
    return read_archive(file, task)


def _benchmark(benchmark_id: str, details: dict[str, Any], file: Path) -> Benchmark:
    stored = details["task"]
    kind = TaskKind(stored["kind"])
    found = Benchmark(benchmark_id, details["name"], details["about"], kind, file)
    if typed := details.get("matrix"):
        matrix = DecisionMatrix(
            tuple(typed["techniques"]),
            tuple(typed["criteria"]),
            tuple(map(Direction, typed["directions"])),
            np.array(typed["values"]),
        )
        return replace(
            found, typed=TypedMatrix(matrix, typed["weights"], (), tuple(typed["notes"]))
        )
    task = Task.from_dict(stored)
    return replace(found, task=task, **{key: details[key] for key in _RECORDED if key in details})


def store_run(run: Run, benchmark_id: str | None = None, by: Account | None = None) -> str:
    """`by` is whoever uploaded it."""
    benchmark_id = benchmark_id or new_id()
    path = predictions_file(benchmark_id)
    # A run that is tried again replaces both, and a backup must not come between them.
    with pending(path), transaction(write=True) as database:
        database.merge(BenchmarkRow(id=benchmark_id, details=run.details))
        if by:
            note(database, by, Action.UPLOADED, f"predictions as leaderboard {benchmark_id}")
        with writing(path) as file:
            write_archive(run.predictions, file)
    return benchmark_id


def store_matrix(name: str, about: str, kind: TaskKind, typed: TypedMatrix, by: Account) -> str:
    matrix = {key: getattr(typed.matrix, key) for key in ("techniques", "criteria", "directions")}
    matrix |= {
        "values": typed.matrix.values.tolist(),
        "weights": typed.weights,
        "notes": typed.notes,
    }
    details = {"name": name, "about": about, "task": {"kind": kind}, "matrix": matrix}
    with transaction() as database:
        database.add(row := BenchmarkRow(id=new_id(), details=details))
        note(database, by, Action.UPLOADED, f"a matrix as leaderboard {row.id}")
    return row.id


def export_run(run: Run, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _PREDICTIONS).write_bytes(predictions_csv(run.predictions))
    (folder / _DETAILS).write_text(json.dumps(run.details, indent=2) + "\n", encoding="utf-8")


def read_exported(folder: Path) -> Benchmark:
    details = json.loads((folder / _DETAILS).read_bytes())
    return _benchmark(folder.name, details, folder / _PREDICTIONS)


@cache
def _examples() -> list[Benchmark]:
    return [read_exported(file.parent) for file in sorted(EXAMPLES.glob(f"*/{_DETAILS}"))]


def list_benchmarks(kind: TaskKind | None = None) -> list[Benchmark]:
    """The newest first, then the examples."""
    with transaction() as database:
        rows = database.scalars(select(BenchmarkRow).order_by(BenchmarkRow.created_at.desc()))
        stored = [_benchmark(row.id, row.details, predictions_file(row.id)) for row in rows]
    return [benchmark for benchmark in stored + _examples() if kind in (None, benchmark.kind)]


def find_benchmark(benchmark_id: str) -> Benchmark:
    with transaction() as database:
        if row := database.get(BenchmarkRow, benchmark_id):
            return _benchmark(row.id, row.details, predictions_file(row.id))
    for benchmark in _examples():
        if benchmark.id == benchmark_id:
            return benchmark
    raise NotAllowedError("There is no such leaderboard. It may have been removed.")


def remove_benchmark(actor: Account, benchmark_id: str) -> None:
    """Its published rankings stay, since they hold all their inputs."""
    actor.require(Role.ADMIN)
    benchmark = find_benchmark(benchmark_id)
    if benchmark.is_example:
        raise ChestrankError("The examples ship with chestrank. Remove one of your own instead.")
    with pending(benchmark.file), transaction() as database:
        database.execute(delete(BenchmarkRow).filter_by(id=benchmark_id))
        for table in FiguresRow, OpinionRow:
            database.execute(delete(table).filter_by(benchmark_id=benchmark_id))
        note(database, actor, Action.DELETED, f"leaderboard {benchmark_id}")
