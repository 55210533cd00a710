"""Synthetic inputs, of the usual size and of ten times that."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage, special

from benchmarks.bootstrap import synthetic_predictions
from core.decision.judgement import Judgement, pair_order
from core.decision.questionnaire import SCALE
from core.evaluation.catalogue import default_keys
from core.evaluation.predictions import Predictions
from core.evaluation.task import TaskKind
from core.tables.write import csv_bytes

KIND = TaskKind.MULTI_CLASS
CASES = 1000
TYPED_IN = "model_size"
KEYS = (*default_keys(KIND), TYPED_IN)
LABELS = ("Normal", "Pneumonia", "COVID-19")
_SIDE, _COPY_EVERY = 64, 100


@dataclass(frozen=True)
class Size:
    images: int
    techniques: int
    experts: int
    studies: int


SIZES = {"Usual": Size(5000, 20, 10, 500), "Ten times": Size(50_000, 200, 100, 5000)}


def predictions(techniques: int) -> Predictions:
    """With scores, and from five sources."""
    plain = synthetic_predictions(KIND, np.linspace(0.7, 0.9, techniques).tolist(), CASES, seed=0)
    noise = np.random.default_rng(0).random(plain.calls.shape)
    sources = np.array([f"Site {case % 5}" for case in range(CASES)])
    return replace(plain, scores=special.softmax(noise + plain.calls, -1), source=sources)


def judgement(expert: int) -> Judgement:
    """Every tenth expert answers too loosely to count."""
    random = np.random.default_rng(expert)
    worth = dict(zip(KEYS, random.normal(0, 0.6, len(KEYS)), strict=True))
    slip = 1.5 if expert % 10 == 9 else 0.2

    def answer(first: str, second: str) -> float:
        meant = worth[first] - worth[second] + random.normal(0, slip)
        return SCALE[int(abs(np.log(SCALE) - meant).argmin())]

    return Judgement(KEYS, {pair: answer(*pair) for pair in pair_order(KEYS)})


def pictures(count: int) -> Iterator[Image.Image]:
    """Small textures, so that decoding hides nothing else. One in 100 is the last one, cropped."""
    random = np.random.default_rng(0)
    for number in range(count):
        if (number + 1) % _COPY_EVERY:
            grey = 128 + 200 * ndimage.gaussian_filter(random.normal(size=(_SIDE, _SIDE)), 2)
            yield (last := Image.fromarray(grey.clip(0, 255).astype(np.uint8)))
        else:
            yield last.resize(last.size, box=(2, 3, _SIDE - 1, _SIDE - 4))


def write_labels(folder: Path, count: int, suffix: str) -> list[Path]:
    """Two images a patient. Returns the files that the table names."""
    folder.mkdir(parents=True)
    rows = [
        (f"{n}{suffix}", LABELS[n // 2 % 3], n // 2, f"Site {n // 2 % 5}") for n in range(count)
    ]
    (folder / "labels.csv").write_bytes(csv_bytes(("image", "label", "patient", "source"), rows))
    return [folder / row[0] for row in rows]
