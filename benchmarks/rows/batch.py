"""The shipped model's scores for 100 full-size X-rays, JPEG and PNG, decoding included."""

import os
import shutil
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader
from torchvision.datasets import ImageFolder
from torchvision.io import ImageReadMode, decode_image
from torchvision.transforms.v2.functional import resize

from benchmarks.race import DATA, Result, race
from core.assets import ASSETS
from models.card import SHIPPED_XRAY_MODEL, load_card
from models.classifier import Matrix
from models.film import FILM_SIDE
from models.xray.model import load
from services.batch import read_all

TARGET = 2.0
_FILMS = 100  # copies of ten: five of 2000 × 2000, and the others 750 to 1600 a side


def _load_film(path: str) -> Tensor:
    """What `prepare_film` does, in torchvision's terms."""
    grey = decode_image(path, ImageReadMode.GRAY).float()
    (small,) = resize(grey, [FILM_SIDE, FILM_SIDE], antialias=True)
    low, high = np.percentile(small, (0.5, 99.5))
    film: Tensor = ((small - low) * (255 / (high - low))).clamp(0, 255).round().byte()
    return film


def _fill(folder: Path) -> None:
    originals = sorted((DATA / "xray" / "fullres" / "images").glob("*.[jp][pn]g"))
    folder.mkdir()
    for number, file in zip(range(_FILMS), cycle(originals)):
        shutil.copyfile(file, folder / f"{number:03}{file.suffix}")


def run() -> Result:
    card = load_card(ASSETS / "models" / SHIPPED_XRAY_MODEL)
    model = load(card.folder)
    on_gpu = model.device.type == "cuda"
    with TemporaryDirectory() as root:
        _fill(folder := Path(root, "films"))
        loader = DataLoader(
            ImageFolder(root, loader=_load_film),
            batch_size=8,  # a worker loads a whole batch, so larger ones would leave some idle
            num_workers=min(os.cpu_count() or 1, 16),
            persistent_workers=True,
            pin_memory=on_gpu,
        )

        def ours() -> Matrix:
            readings = read_all(folder, [card], [], heat=False)
            return np.array([[*reading.scores.values()] for _, _, reading in readings])

        @torch.inference_mode()
        def theirs() -> Matrix:
            answers = [model(films.to(model.device, non_blocking=True)) for films, _ in loader]
            return torch.cat(answers)[:, :-1].softmax(1).cpu().numpy()

        return race(
            ours,
            {"DataLoader and the eager model": theirs},
            difference=lambda a, b: float(abs(a - b).max()),
            tolerance=1e-3,
            rounds=3,
        )
