"""An ImageNet trunk, frozen or fine-tuned, under the head of the ensemble paper."""

import hashlib
import zlib
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from models.backbone import Trunk, pretrained_features
from models.classifier import Matrix, Stage
from models.film import Films
from models.images import HeldImages, Images
from models.network import best_device, in_batches, placed, unit_range
from models.neural import AveragePool, Network, NeuralClassifier
from models.technique import Examples, Lesson, Option, Technique
from models.training import Recipe, adam_by_part, checkpoint_file, train_network
from models.xray.augment import random_views
from models.xray.field import warp

_HEAD_RATE, _TRUNK_RATE = 0.003, 0.0005
_AUGMENTED_VIEWS = 2


def turn_flip_crop(films_nyx: Tensor) -> Tensor:
    images = unit_range(films_nyx)
    return warp(images, random_views(images, (0.8, 1.0), 0.06, 10))[:, 0] * 255


_HEAD_ONLY = Recipe(
    lambda head: torch.optim.Adam(head.parameters(), _HEAD_RATE, fused=True),
    epochs=60,
    batch=32,
    patience_epochs=8,
    plateau_epochs=2,
)
FINE_TUNING = Recipe(
    adam_by_part({"trunk": _TRUNK_RATE, "head": _HEAD_RATE}),
    epochs=10,
    batch=32,
    one_cycle=True,
    augment=turn_flip_crop,
    smoothing=0.1,
    recorded=True,
)


class TransferClassifier(NeuralClassifier):
    family = "transfer"

    def __init__(self, backbone: str, classes: int, trunk: Trunk | None = None) -> None:
        self.trunk = trunk = Trunk(backbone) if trunk is None else trunk
        self.dense = nn.Sequential(
            nn.Linear(trunk.width, 256), nn.ReLU(), nn.Dropout(0.5), nn.Linear(256, classes)
        )
        network = Network(trunk, nn.Sequential(AveragePool(), self.dense))
        super().__init__(network, trunk.mean, backbone=backbone, classes=classes)

    @cached_property
    def stages(self) -> tuple[Stage, Stage]:
        return self.trunk.finished, self.network.head


class _Frozen(TransferClassifier):
    """Its trunk learns nothing, so each image's features are computed once and cached."""

    def __init__(self, backbone: str, classes: int, weights: Path | None) -> None:
        trunk, self.trunk_name = _shared_trunk(backbone, weights)
        super().__init__(backbone, classes, trunk)

    def features(self, images: Images, view: int = 0) -> Matrix:
        """View 0 is the film itself, and each other a random change that the film seeds."""

        def changed(film: Tensor) -> Tensor:
            """On the CPU, since a GPU draws other numbers, and both fill one cache."""
            with torch.random.fork_rng(devices=[]):
                torch.default_generator.manual_seed(zlib.crc32(film.numpy().tobytes(), view))
                return turn_flip_crop(film[None])

        def step(films: Tensor) -> Tensor:
            shown = torch.cat([*map(changed, films.cpu())]).to(films.device) if view else films
            return AveragePool().forward(self.trunk.finished(shown))

        def describe(films: Films) -> Matrix:
            return in_batches(step, films, best_device()).cpu().numpy()

        return images.derive(f"{self.trunk_name}-{view}", describe, "Computing features")[:]

    def logits(self, images: Images) -> Matrix:
        return in_batches(self.dense, self.features(images), self.device).cpu().numpy()

    def learn(self, lesson: Lesson, views: int) -> None:
        """On standardised features. The scaling is then folded into the first layer."""
        train, validation = lesson.train, lesson.validation
        seen = np.concatenate([self.features(train.images, view) for view in range(views)])
        # A floor on the spread keeps a channel that is nearly dead in training from exploding.
        mean, spread = seen.mean(0), seen.std(0) + 0.1 * seen.std(0).mean() + 1e-6
        held = (self.features(validation.images) - mean) / spread
        targets, groups = np.tile(train.targets, (views, 1)), np.tile(train.groups, views)
        lesson = replace(
            lesson,
            train=Examples(HeldImages((seen - mean) / spread), targets, groups),
            validation=replace(validation, images=HeldImages(held)),
            epochs=None,
        )
        self.settings = train_network(self.dense.cpu(), lesson, _HEAD_ONLY)  # too small for a GPU
        weight, bias = self.dense[0].parameters()
        weight.data /= torch.tensor(spread)
        bias.data -= weight.data @ torch.tensor(mean)
        placed(self.dense)


@lru_cache(maxsize=4)
def _shared_trunk(backbone: str, weights: Path | None) -> tuple[Trunk, str]:
    """The trunk, and a name that changes with its weights."""
    trunk, digest = Trunk(backbone, pretrained_features(backbone, weights)), hashlib.sha256()
    for tensor in trunk.state_dict().values():
        digest.update(tensor.numpy().tobytes())
    return trunk, f"{backbone}-{digest.hexdigest()[:12]}"


def fit_transfer(backbone: str, technique: Technique, lesson: Lesson) -> TransferClassifier:
    classes = len(lesson.labels)
    if Option.FINETUNE in technique.options:
        trunk = Trunk(backbone, pretrained_features(backbone, technique.weights))
        torch.manual_seed(lesson.seed)
        tuned = TransferClassifier(backbone, classes, trunk)
        checkpoint = checkpoint_file(lesson, technique.name)
        tuned.settings = train_network(tuned.network, lesson, FINE_TUNING, checkpoint)
        return tuned
    _shared_trunk(backbone, technique.weights)  # building it draws random numbers
    torch.manual_seed(lesson.seed)
    frozen = _Frozen(backbone, classes, technique.weights)
    frozen.learn(lesson, 1 + _AUGMENTED_VIEWS * (Option.AUGMENT in technique.options))
    return frozen
