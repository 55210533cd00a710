"""What each technique said about each case. Every criterion derives from this."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from core.decision.matrix import check_names, positions
from core.errors import ChestrankError
from core.evaluation.task import Task, TaskKind

CASE_DETAILS = ("patient", "group", "source")


@dataclass(frozen=True)
class Provenance:
    cohort_hash: str | None = None
    seed: int | None = None
    model_hashes: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Predictions:
    """`truth` is cases by labels; `calls` and `scores` are techniques by cases by labels.

    A score that was not given is NaN. A blank patient, group or source is unknown.
    """

    task: Task
    cases: NDArray[np.str_]
    techniques: tuple[str, ...]
    truth: NDArray[np.bool_]
    calls: NDArray[np.bool_]
    scores: NDArray[np.float64] | None = None
    patient: NDArray[np.str_] | None = None
    group: NDArray[np.str_] | None = None
    source: NDArray[np.str_] | None = None
    provenance: Provenance = field(default_factory=Provenance)

    def __post_init__(self) -> None:
        if not len(self.cases) or not self.techniques:
            raise ChestrankError("There are no cases to score. Give at least one prediction.")
        check_names("case", self.cases.tolist())
        check_names("technique", self.techniques)
        shape = (len(self.techniques), len(self.cases), len(self.task.labels))
        shapes = {"truth": shape[1:], "calls": shape, "scores": shape}
        for name, expected in (shapes | dict.fromkeys(CASE_DETAILS, shape[1:2])).items():
            if (array := getattr(self, name)) is not None and array.shape != expected:
                raise ChestrankError(f"The {name} must have shape {expected}, not {array.shape}.")
        if self.task.kind is not TaskKind.MULTI_LABEL:
            fewest = 0 if self.task.kind is TaskKind.HIERARCHICAL else 1
            for named in self.truth.sum(-1), self.calls.sum(-1):
                if named.min() < fewest or named.max() > 1:
                    raise ChestrankError(f"A {self.task.kind} task takes one label a case.")

    @cached_property
    def _places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self.techniques)}

    def position(self, technique: str) -> int:
        return self._places[technique]

    def select(
        self,
        techniques: Sequence[str] | None = None,
        cases: NDArray[np.bool_] | NDArray[np.intp] | None = None,
    ) -> Predictions:
        """The named techniques on the marked or numbered cases."""
        names = self.techniques if techniques is None else tuple(techniques)
        rows = positions("technique", names, self.techniques)
        kept = slice(None) if cases is None else cases
        arrays = {
            name: array[rows][:, kept] if array.ndim == 3 else array[kept]
            for name in ("cases", "truth", "calls", "scores", *CASE_DETAILS)
            if (array := getattr(self, name)) is not None
        }
        return replace(self, techniques=names, **arrays)


def predictions_from_texts(
    task: Task,
    cases: Sequence[str],
    truth: Sequence[str],
    calls: Mapping[str, Sequence[str]],
    scores: Mapping[str, ArrayLike] | None = None,
    *,
    patient: Sequence[str] | None = None,
    group: Sequence[str] | None = None,
    source: Sequence[str] | None = None,
    provenance: Provenance | None = None,
) -> Predictions:
    """Calls and scores are keyed by technique; scores are cases by the task's labels."""
    for technique, texts in calls.items():
        if len(texts) != len(cases):
            raise ChestrankError(
                f"{technique!r} has {len(texts)} calls for {len(cases)} cases. Give one a case."
            )
    absent = np.full((len(cases), len(task.labels)), np.nan)
    return Predictions(
        task,
        np.array(cases, dtype=str),
        tuple(calls),
        task.encode(truth),
        np.array([task.encode(texts) for texts in calls.values()]),
        np.array([scores.get(name, absent) for name in calls], dtype=float) if scores else None,
        _details(patient),
        _details(group),
        _details(source),
        provenance or Provenance(),
    )


def _details(texts: Sequence[str] | None) -> NDArray[np.str_] | None:
    return np.array(texts, dtype=str) if texts is not None and any(texts) else None
