"""A run that trains for as long as a trial lasts."""

import time
from pathlib import Path

import numpy as np
from PIL import Image

from core.evaluation.task import TaskKind
from core.store.files import new_id
from services.cohorts.selection import Selection
from services.runs import records
from services.runs.plan import MOST_EPOCHS, Plan


def start_training(folder: Path, images_a_class: int = 20) -> str:
    """Queues the fine-tuning of MobileNetV3 on synthetic noise, for the server to conduct."""
    noise = np.random.default_rng(0)
    for label in ("first", "second"):
        (folder / label).mkdir(parents=True)
        for number in range(images_a_class):
            picture = Image.fromarray(noise.integers(256, size=(96, 96), dtype=np.uint8))
            picture.save(folder / label / f"{label}{number}.png")
    selection = Selection((folder,), TaskKind.MULTI_CLASS)
    plan = Plan("Synthetic", selection, ("mobilenetv3+finetune",), epochs=MOST_EPOCHS)
    records.add_run(run_id := new_id(), plan)
    return run_id


def await_training(run_id: str) -> None:
    while "Training" not in (run := records.find_run(run_id)).status:
        assert run.state in records.ACTIVE, f"The run ended early: {run.message} {run.failures}"
        time.sleep(0.2)
