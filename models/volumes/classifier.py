"""The training recipe of Fouad et al. 2025, for either kind of network."""

from functools import cached_property
from pathlib import Path

import torch
from torch import Tensor, nn

from models.accelerate import for_volumes
from models.classifier import Stage
from models.hub import backbone_file
from models.inflation import read_tensors
from models.neural import NeuralClassifier
from models.technique import Lesson, Technique
from models.techniques.volumes import IMAGENET_RESNETS
from models.training import Recipe, checkpoint_file, train_network
from models.volumes.augment import turn_flip_noise
from models.volumes.networks import RESNET_LAYERS, VolumeTrunk, baseline_cnn, resnet, start_resnet

_SLICES_A_CELL = 8  # of layer3


def _recipe(momentum: float) -> Recipe:
    return Recipe(
        lambda network: torch.optim.SGD(network.parameters(), 0.001, momentum, fused=True),
        epochs=200,
        batch=4,
        patience_epochs=30,
        plateau_epochs=10,
        augment=turn_flip_noise,
    )


class VolumeClassifier(NeuralClassifier):
    """A ResNet of this depth, or with none the baseline CNN."""

    family = "volumes"

    def __init__(self, depth: int | None, classes: int) -> None:
        network = resnet(depth, classes) if depth else baseline_cnn(classes)
        super().__init__(network, blank=0, depth=depth, classes=classes)

    @cached_property
    def stages(self) -> tuple[Stage, Stage]:
        """A ResNet's maps come from layer3, since each cell of layer4 sees most of the volume."""
        if not self.facts["depth"]:
            return super().stages
        *early, layer4 = self.network.trunk.children()
        return for_volumes(VolumeTrunk(*early)), nn.Sequential(layer4, self.network.head)

    def enlarged(self, maps: Tensor, shape: tuple[int, ...]) -> Tensor:
        """A padded stride centres a cell on its first slice, and not between its middle two.

        In-plane, ImageNet's filters make up for that, but inflated ones cannot along z.
        """
        if self.facts["depth"]:
            deep = super().enlarged(maps, (shape[0], *maps.shape[2:]))
            middle = torch.arange(shape[0], device=maps.device) + _SLICES_A_CELL // 2
            below, above = (deep[:, z.clamp_max(shape[0] - 1)] for z in (middle - 1, middle))
            maps = (below + above) / 2
        return super().enlarged(maps, shape)


def started(depth: int | None, classes: int, weights: Path | None) -> VolumeClassifier:
    model = VolumeClassifier(depth, classes)
    if depth:
        file = weights or backbone_file(IMAGENET_RESNETS[depth])
        start_resnet(model.network, read_tensors(file, RESNET_LAYERS))
    return model


def fit_volumes(depth: int | None, technique: Technique, lesson: Lesson) -> VolumeClassifier:
    torch.manual_seed(lesson.seed)
    model = started(depth, len(lesson.labels), technique.weights)
    checkpoint = checkpoint_file(lesson, technique.name)
    # Momentum speeds the baseline up from scratch, but makes the pretrained ResNets oscillate.
    recipe = _recipe(momentum=0 if depth else 0.9)
    model.settings = train_network(model.network, lesson, recipe, checkpoint)
    return model
