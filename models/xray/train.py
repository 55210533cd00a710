"""Trains the shipped X-ray model: python -m models.xray.train POOL.npz FOLDER"""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from rich.progress import track
from sklearn.linear_model import LogisticRegression
from torch import Tensor, nn
from torch.nn import functional

from models.calibration import fit_temperature
from models.film import Films
from models.network import in_batches, placed, unit_range
from models.xray.augment import another_scanner, blur, random_views
from models.xray.field import bounding_view, cut_out, warp
from models.xray.measure import write_figures
from models.xray.model import LABELS, XrayModel, load
from models.xray.outliers import halves, outliers
from models.xray.pool import Pool, load_pool

SEED = 0
FINDER_STEPS = 2000
CLASSIFIER_STEPS = 2000
_SOURCE_DISCOUNT = 0.5


def _optimise(network: nn.Module, loss: Callable[[], Tensor], steps: int, rate: float) -> None:
    optimiser = torch.optim.AdamW(network.parameters(), rate, weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, steps)
    network.train()
    for _ in track(range(steps), "Training"):
        optimiser.zero_grad()
        loss().backward()
        optimiser.step()
        schedule.step()
    network.eval()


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

    _optimise(model.finder, loss, steps, rate=4e-3)


def train_classifier(model: XrayModel, pool: Pool, steps: int) -> None:
    """Class and source go together in this data, so two things work against learning the source.

    Rare pairs of source and class are drawn more often. And part of the log of each source's class
    shares is added to the logits in training, so that recognising a source earns less.
    """
    device = model.device
    training = pool.partition == "train"
    films = torch.tensor(pool.films[training], device=device)
    fields = in_batches(lambda x: model.find_chest(unit_range(x))[0], pool.films[training], device)
    views = bounding_view(fields)
    classes = torch.tensor([LABELS.index(label) for label in pool.label[training]], device=device)
    sources = torch.tensor(np.unique(pool.source[training], return_inverse=True)[1], device=device)
    counts = functional.one_hot(sources).T.float() @ functional.one_hot(classes).float()
    chance = counts[sources, classes].rsqrt()
    source_logits = _SOURCE_DISCOUNT * (counts + 1).sqrt().log()

    def loss() -> Tensor:
        batch = torch.multinomial(chance, 64, replacement=True)
        images = another_scanner(unit_range(films[batch]))
        view = views[batch] @ random_views(images, (0.85, 1.08), 0.07, 10)
        inputs = cut_out(images, fields[batch], view)
        with torch.autocast(device.type, torch.bfloat16):
            logits = model.classify(model.trunk(inputs))
        logits = logits.float() + source_logits[sources[batch]]
        return functional.cross_entropy(logits, classes[batch])

    torch.manual_seed(SEED)
    _optimise(nn.ModuleList([model.trunk, model.head, model.output]), loss, steps, rate=1e-3)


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

    genuine = [describe(films[::3], torch.clone), describe(films[1::6], coarse)]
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
    """The temperature is folded into the last layer."""
    validation = pool.partition == "validation"
    logits = in_batches(model, pool.films[validation], model.device)[:, :-1].cpu().numpy()
    temperature = fit_temperature(logits, pool.label[validation, None] == LABELS)
    for parameter in model.output.parameters():
        parameter.data /= temperature


def train(pool: Pool, folder: Path) -> None:
    torch.manual_seed(SEED)
    model = placed(XrayModel(pretrained=True))
    train_finder(model, pool, FINDER_STEPS)
    train_classifier(model, pool, CLASSIFIER_STEPS)
    calibrate(model, pool)
    train_second_look(model, pool)
    folder.mkdir(parents=True, exist_ok=True)
    model.save(folder)
    write_figures(load(folder), pool, folder)


if __name__ == "__main__":
    train(load_pool(Path(sys.argv[1])), Path(sys.argv[2]))
