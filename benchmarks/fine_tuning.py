"""What mixed precision and CUDA graphs each gain in fine-tuning, on synthetic films and a GPU.

Run `python -m benchmarks.fine_tuning`. A time is the median epoch's, with its validation.
"""

import statistics
import time
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np

from core.evaluation.task import Task, TaskKind
from models import training
from models.images import HeldImages
from models.progress import Step, listening
from models.technique import Examples, Lesson
from models.transfer import FINE_TUNING, TransferClassifier

_TASK = Task(TaskKind.MULTI_CLASS, ("a", "b"))
_FILMS, _HELD, _EPOCHS = 640, 64, 4


def _examples(count: int) -> Examples:
    films = np.random.default_rng(count).integers(256, size=(count, 224, 224), dtype=np.uint8)
    return Examples(HeldImages(films), _TASK.encode(_TASK.labels * (count // 2)), np.arange(count))


def films_a_second(backbone: str, *, mixed: bool, recorded: bool) -> float:
    lesson = Lesson(_examples(_FILMS), _examples(_HELD), _TASK, _TASK.labels, 0, Path(), _EPOCHS)
    network, starts = TransferClassifier(backbone, 2).network, dict[int, float]()

    def note(step: Step) -> None:
        starts.setdefault(len(step.curve), time.perf_counter())

    single = patch.object(training, "half_precision", return_value=None)
    with listening(note), nullcontext() if mixed else single:
        training.train_network(network, lesson, replace(FINE_TUNING, recorded=recorded))
    return float(_FILMS / statistics.median(np.diff([*starts.values()])))


if __name__ == "__main__":
    print(
        "| Films a second | Single precision | Mixed | Mixed, as CUDA graphs |\n|---|---|---|---|"
    )
    for name in "resnet18.a1_in1k", "mobilenetv3_large_100.ra_in1k", "densenet121.ra_in1k":
        ways = (False, False), (True, False), (True, True)
        rates = (f"{films_a_second(name, mixed=a, recorded=b):,.0f}" for a, b in ways)
        print(f"| {name.partition('.')[0]} | {' | '.join(rates)} |")
