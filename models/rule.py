"""From a classifier's logits to a task's probabilities and calls."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

from core.evaluation.task import Task, TaskKind
from models.calibration import fit_temperature, fit_thresholds
from models.classifier import Matrix


@dataclass(frozen=True)
class Rule:
    """Logits have a column for each `taught` label; scores and calls for each of the task's."""

    task: Task
    taught: tuple[str, ...]
    temperature: float = 1.0
    thresholds: tuple[float, ...] = ()  # of a multi-label task

    @property
    def columns(self) -> list[int]:
        return [self.task.position(label) for label in self.taught]

    def probabilities(self, logits: Matrix) -> Matrix:
        """Of the taught labels. In a tree, each is that of the node itself and nothing below."""
        if self.task.kind is TaskKind.MULTI_LABEL:
            return np.asarray(expit(logits.astype(float)))
        return np.asarray(softmax(logits.astype(float) / self.temperature, 1))

    def scores(self, logits: Matrix) -> Matrix:
        """In a tree, a node's score includes all that lies below it."""
        scores = np.zeros((len(logits), len(self.task.labels)))
        scores[:, self.columns] = self.probabilities(logits)
        if self.task.kind is TaskKind.HIERARCHICAL:
            return np.asarray((scores @ self.task.ancestry()).clip(0, 1))
        return scores

    def calls(self, scores: Matrix) -> NDArray[np.bool_]:
        """A tree's call is the deepest node more likely than not, or else the likeliest on top."""
        if self.task.kind is TaskKind.MULTI_LABEL:
            return scores > self.thresholds
        if self.task.kind is TaskKind.HIERARCHICAL:
            depth = self.task.ancestry().sum(1)
            scores = np.where((scores > 0.5) | (depth == 1), depth + scores, 0)
        return np.asarray(np.arange(scores.shape[1]) == scores.argmax(1, keepdims=True))

    def fitted(self, logits: Matrix, targets: NDArray[np.bool_], *, calibrate: bool) -> Rule:
        """With what validation cases say. `targets` are of the taught labels."""
        if self.task.kind is TaskKind.MULTI_LABEL:
            thresholds = np.full(len(self.task.labels), 0.5)
            thresholds[self.columns] = fit_thresholds(self.probabilities(logits), targets)
            return replace(self, thresholds=tuple(thresholds.tolist()))
        return replace(self, temperature=fit_temperature(logits, targets)) if calibrate else self
