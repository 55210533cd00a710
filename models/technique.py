"""What a technique is. Nothing here loads torch."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from enum import IntEnum, StrEnum
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from core.errors import ChestrankError
from core.evaluation.task import Task, TaskKind
from models.classifier import Classifier
from models.form import FILM, Form, Input
from models.images import Images


class Option(StrEnum):
    """Written after a technique's name, as in `resnet18+finetune+lungs`."""

    FINETUNE = "finetune"
    AUGMENT = "augment"
    LUNGS = "lungs"


class Demand(IntEnum):
    """What a job asks of a machine, from least to most."""

    PLAIN = 0  # no use for a GPU
    FROZEN = 1  # runs a network, and trains at most its head
    TRAINING = 2  # trains a network throughout


@dataclass(frozen=True)
class Examples:
    images: Images
    targets: NDArray[np.bool_]  # a case a row, and a column for each of the lesson's labels
    groups: NDArray[np.intp]


@dataclass(frozen=True)
class Lesson:
    """All that `fit` may see. It holds no test case."""

    train: Examples
    validation: Examples
    task: Task
    labels: tuple[str, ...]  # those of the task that the training cases can teach
    seed: int
    workspace: Path  # for checkpoints; the techniques of one fold share it
    epochs: int | None = None  # replaces the recipe's own number
    fold_study: bool = False

    @property
    def exclusive(self) -> bool:
        """One class a case, as opposed to any number."""
        return self.task.kind is not TaskKind.MULTI_LABEL


@dataclass(frozen=True)
class Technique:
    name: str
    title: str
    citation: str
    departures: str
    fit: Callable[[Technique, Lesson], Classifier]
    demand: Demand = Demand.TRAINING
    form: Form = FILM
    inputs: tuple[Input, ...] = (Input.XRAY, Input.CT_SLICE)
    tasks: tuple[TaskKind, ...] = tuple(TaskKind)
    offers: tuple[Option, ...] = (Option.LUNGS,)
    options: tuple[Option, ...] = ()  # those chosen
    backbones: tuple[str, ...] = ()  # timm's names for the weights that it downloads
    weights: Path | None = None  # the user's own file, in place of downloaded weights
    check_weights: Callable[[Path], None] | None = None  # None if it can take no such file
    by_default: bool = False  # runs when none is named
    without_gpu: str | None = None  # the smaller technique that then runs, under its own name

    def with_options(self, options: Iterable[str]) -> Technique:
        asked = set(options)
        if unknown := asked - set(self.offers):
            offered = ", ".join(f"+{option}" for option in self.offers) or "none"
            raise ChestrankError(
                f"{self.name} has no option +{min(unknown)}. Its options are: {offered}."
            )
        if Option.FINETUNE in asked:
            asked.discard(Option.AUGMENT)  # fine-tuning always augments
        chosen = tuple(option for option in Option if option in asked)
        least = Demand.TRAINING if Option.FINETUNE in asked else Demand(Option.LUNGS in asked)
        name = "+".join([self.name, *chosen])
        return replace(self, name=name, options=chosen, demand=max(self.demand, least))
