"""Trains the shipped X-ray model: python -m models.xray.train POOL.npz FOLDER"""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from torch import Tensor
from torch.nn import functional

from models.calibration import fit_temperature
from models.export import export
from models.film import Films
from models.network import in_batches, placed, unit_range
from models.shipping import optimise, save_half
from models.xray.augment import another_scanner, blur, random_views
from models.xray.chests import find_chests
from models.xray.classifier import train_classifier
from models.xray.field import warp
from models.xray.graph import GRAPH_FILE
from models.xray.measure import write_figures
from models.xray.model import LABELS, XrayModel, load
from models.xray.outliers import halves, outliers
from models.xray.pool import CHILDRENS_HOSPITAL, SEED, Pool, load_pool
from models.xray.restyle import another_hospital
from models.xray.selection import best_recipe, run_trials

FINDER_STEPS = 2000
CLASSIFIER_STEPS = 5000
# Above the half that a new hospital should get, since published cases are the plainer ones.
COVID_FILMS_CALLED = 0.7
ILL_ADULTS_CALLED_NORMAL = 0.2


def _draw(examples: Tensor, count: int) -> Tensor:
    return examples[torch.randint(len(examples), (count,), device=examples.device)].float() / 255


def train_finder(model: XrayModel, pool: Pool, steps: int) -> None:
    device = model.device
    training = pool.partition == "train"
    with_masks = np.stack([pool.films[pool.has_mask], pool.lung_masks], 1)[training[pool.has_mask]]
    outlined, films, ct_slices = (
        torch.tensor(images, device=device)
        for images in (with_masks, pool.films[training, None], pool.ct_slices[:, None])
    )

    def moved(images: Tensor) -> Tensor:
        return warp(images, random_views(images, (0.75, 1.45), 0.15, 18))

    def loss() -> Tensor:
        masked, masks = moved(_draw(outlined, 32)).split(1, 1)
        chests = torch.cat([masked, moved(_draw(films, 32))])
        others = torch.cat([outliers(_draw(films, 42)), _draw(ct_slices, 6)])
        # Half are moved too, or black borders would mark a chest film.
        others[::2] = moved(others[::2])
        images = another_scanner(torch.cat([chests, others]))
        with torch.autocast(device.type, torch.bfloat16):
            lungs, chest = model.finder(images)
        is_chest = (torch.arange(len(images), device=device) < len(chests)).float()
        outline_loss = functional.binary_cross_entropy_with_logits(lungs[:32].float(), masks)
        chest_loss = functional.binary_cross_entropy_with_logits(chest.float(), is_chest)
        return outline_loss + 0.3 * chest_loss

    optimise(model.finder, loss, steps, rate=4e-3)


def train_second_look(model: XrayModel, pool: Pool) -> None:
    """A coronal CT or half a film can pass the finder, so the trunk's features get a say too."""
    torch.manual_seed(SEED)
    films = pool.films[pool.partition == "train"]

    def describe(images: Films, change: Callable[[Tensor], Tensor]) -> Tensor:
        def step(batch: Tensor) -> Tensor:
            pooled: Tensor = model.head(model.features(change(unit_range(batch)))[0])
            return pooled

        return in_batches(step, images, model.device).cpu()

    def coarse(images: Tensor) -> Tensor:
        """As blurred as the CT volumes, or blur alone would mark a CT."""
        return blur(another_scanner(images), 96)

    genuine = [
        describe(films[::3], torch.clone),
        describe(films[1::6], coarse),
        describe(films[4::6], lambda images: another_hospital(images, torch.ones_like(images))),
    ]
    lookalikes = [
        describe(pool.ct_reformats, torch.clone),
        describe(pool.ct_reformats, another_scanner),
        describe(films[2::12], halves),
    ]
    answers = np.repeat([1, 0], [sum(map(len, genuine)), sum(map(len, lookalikes))])
    fitted = LogisticRegression(max_iter=2000).fit(torch.cat(genuine + lookalikes), answers)
    weights = {"weight": torch.tensor(fitted.coef_), "bias": torch.tensor(fitted.intercept_)}
    model.second_look.load_state_dict(weights)


def calibrate(model: XrayModel, pool: Pool) -> None:
    """A temperature, then two operating points.

    That of COVID-19 hangs on its own films, as they come from many hospitals and adult normals
    from one.
    """
    validation = pool.partition == "validation"
    logits = in_batches(model, pool.films[validation], model.device)[:, :-1].cpu()
    truth = pool.label[validation, None] == LABELS
    model.temperature.fill_(temperature := fit_temperature(logits.numpy(), truth))
    ill_adults = ~truth[:, -1] & (pool.source[validation] != CHILDRENS_HOSPITAL)
    for label, films, share in (
        ("Normal", ill_adults, ILL_ADULTS_CALLED_NORMAL),
        ("COVID-19", truth[:, 0], COVID_FILMS_CALLED),
    ):
        column = LABELS.index(label)
        chances = (logits[torch.tensor(films)] / temperature + model.lean.cpu()).softmax(1)[
            :, column
        ]
        model.lean[column] = -chances.logit().quantile(1 - share)


def write_graph(folder: Path) -> None:
    (folder / GRAPH_FILE).write_bytes(export(load(folder, torch.device("cpu"))))


def train(pool: Pool, folder: Path) -> None:
    torch.manual_seed(SEED)
    model = placed(XrayModel(pretrained=True))
    train_finder(model, pool, FINDER_STEPS)
    chests = find_chests(model, pool.films)
    trials = run_trials(pool, chests)
    training = pool.partition == "train"
    train_classifier(model, pool, chests, training, best_recipe(trials), CLASSIFIER_STEPS)
    calibrate(model, pool)
    train_second_look(model, pool)
    save_half(model, folder)
    write_graph(folder)
    write_figures(load(folder), pool, trials, folder)


if __name__ == "__main__":
    train(load_pool(Path(sys.argv[1])), Path(sys.argv[2]))
