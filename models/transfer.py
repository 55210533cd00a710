"""A frozen ImageNet trunk under a trained head."""

import copy
from functools import lru_cache
from pathlib import Path

import timm
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional

from core.errors import ChestrankError
from models.card import WEIGHTS_FILE, ModelCard
from models.film import Films
from models.gradcam import grad_cam
from models.network import as_opinion, best_device, in_batches, placed, unit_range
from models.opinion import Opinion
from models.technique import Advance, Fitted, Lesson, Matrix

_BATCH = 32
_LEARNING_RATE = 0.003
_MOST_EPOCHS = 60
_PATIENCE_EPOCHS = 8


class Trunk(nn.Module):
    def __init__(self, backbone: str, *, pretrained: bool) -> None:
        super().__init__()
        self.network = timm.create_model(backbone, pretrained=pretrained, num_classes=0)

    def forward(self, images: Tensor) -> Tensor:
        mean, spread = (
            images.new_tensor(values)[:, None, None]
            for values in (timm.data.IMAGENET_DEFAULT_MEAN, timm.data.IMAGENET_DEFAULT_STD)
        )
        colour = ((images - mean) / spread).contiguous(memory_format=torch.channels_last)
        maps: Tensor = self.network.forward_features(colour)  # type: ignore[operator]
        return maps


def _head(features: int, classes: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(features, 256), nn.ReLU(), nn.Dropout(0.5), nn.Linear(256, classes)
    )


def _pooled(maps: Tensor) -> Tensor:
    return maps.mean((2, 3))


@lru_cache(maxsize=1)
def _pretrained(backbone: str) -> Trunk:
    try:
        trunk = Trunk(backbone, pretrained=True)
    except (OSError, RuntimeError) as error:
        raise ChestrankError(
            f"The weights of {backbone} could not be fetched from huggingface.co. "
            f"Check the connection and run again. ({error})"
        ) from error
    return placed(trunk)


def frozen_features(backbone: str, films: Films, advance: Advance) -> Matrix:
    trunk = _pretrained(backbone)

    def step(batch: Tensor) -> Tensor:
        features = _pooled(trunk(unit_range(batch)))
        advance(len(batch))
        return features

    return in_batches(step, films, best_device()).cpu().numpy()


def fit_head(backbone: str, lesson: Lesson) -> Fitted:
    """Keeps the epoch with the lowest validation loss. It is too small to gain from a GPU."""
    torch.manual_seed(lesson.seed)
    (x, y), (validation_x, validation_y) = (
        (torch.tensor(examples.features), torch.tensor(examples.targets).float())
        for examples in (lesson.train, lesson.validation)
    )
    loss = nn.CrossEntropyLoss() if lesson.exclusive else nn.BCEWithLogitsLoss()
    head = _head(x.shape[1], y.shape[1])
    optimiser = torch.optim.Adam(head.parameters(), _LEARNING_RATE, fused=True)
    best, best_epoch, least_loss = head, 0, float("inf")
    for epoch in range(1, _MOST_EPOCHS + 1):
        head.train()
        for batch in torch.randperm(len(x)).split(_BATCH):
            optimiser.zero_grad()
            loss(head(x[batch]), y[batch]).backward()
            optimiser.step()
        validation_loss = loss(head.eval()(validation_x), validation_y).item()
        if validation_loss < least_loss:
            best, best_epoch, least_loss = copy.deepcopy(head), epoch, validation_loss
        if epoch - best_epoch >= _PATIENCE_EPOCHS:
            break
    whole = nn.ModuleDict({"trunk": _pretrained(backbone), "head": best})

    def logits(features: Matrix) -> Matrix:
        result: Matrix = best(torch.tensor(features)).detach().numpy()
        return result

    def save(folder: Path, temperature: float) -> None:
        tensors = {name: tensor.contiguous() for name, tensor in whole.state_dict().items()}
        for name in ("head.3.weight", "head.3.bias"):
            tensors[name] = tensors[name] / temperature
        save_file(tensors, folder / WEIGHTS_FILE)

    size = sum(parameter.numel() for parameter in whole.parameters())
    return Fitted(logits, f"{best_epoch} epochs", size, save)


class TransferModel(nn.Module):
    """A kept trunk and head, for the reading room."""

    def __init__(self, card: ModelCard) -> None:
        super().__init__()
        weights = load_file(card.folder / WEIGHTS_FILE)
        self.labels = card.labels
        self.trunk = Trunk(card.backbone, pretrained=False)
        self.head = _head(weights["head.0.weight"].shape[1], len(card.labels))
        self.load_state_dict(weights)
        placed(self)

    def read(self, film_yx: Films) -> Opinion:
        image = unit_range(torch.tensor(film_yx[None], device=best_device()))
        logits, maps = grad_cam(self.trunk, lambda maps: self.head(_pooled(maps)), image[0])
        heat = functional.interpolate(maps[None], film_yx.shape, mode="bicubic")[0].relu()
        return as_opinion(self.labels, logits, heat)
