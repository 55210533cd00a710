"""What a technique is. Nothing here loads torch."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from core.evaluation.task import TaskKind
from models.film import Films

Matrix = NDArray[np.floating]
Advance = Callable[[int], None]


@dataclass(frozen=True)
class Examples:
    features: Matrix
    targets: NDArray[np.bool_]  # a case a row, a class a column


@dataclass(frozen=True)
class Lesson:
    """All that `fit` may see. It holds no test case."""

    train: Examples
    validation: Examples
    exclusive: bool  # one class a case, as opposed to any number
    seed: int


@dataclass(frozen=True)
class Fitted:
    logits: Callable[[Matrix], Matrix]
    settings: str  # what validation chose, in words
    parameters: int
    # Writes weights for the reading room, given their folder and the calibration's temperature.
    save: Callable[[Path, float], None] | None = None


@dataclass(frozen=True)
class Technique:
    """`features` learns nothing, so it may be shared among heads and folds."""

    name: str
    title: str
    citation: str
    departures: str
    features: Callable[[Films, Advance], Matrix]
    fit: Callable[[Lesson], Fitted]
    inputs: tuple[str, ...] = ("X-ray",)
    tasks: tuple[TaskKind, ...] = tuple(TaskKind)
    backbone: str | None = None
