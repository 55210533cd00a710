"""BEMD-3DCNN's dense layers and its training."""

import torch
from torch import nn

from models.bemd.network import BemdTrunk
from models.bemd.presets import BACKBONE, PRESETS
from models.hub import backbone_file
from models.neural import AveragePool, Network, NeuralClassifier
from models.technique import Lesson, Technique
from models.training import Recipe, adam_by_part, checkpoint_file, train_network
from models.transfer import turn_flip_crop

_RATES = {"trunk.blocks": 0.0001, "trunk.attention": 0.0005, "head": 0.0005}
_CPU_PIXELS = 512 * 512  # their activations take gigabytes
_MID_GREY = 128  # any flat grey has no modes


class BemdClassifier(NeuralClassifier):
    family = "bemd"

    def __init__(self, preset: str, attention: bool, classes: int) -> None:
        self.trunk = BemdTrunk(PRESETS[preset], attention)
        head = nn.Sequential(
            AveragePool(),
            *(nn.Linear(self.trunk.width, 1024), nn.ReLU(), nn.Dropout(0.2)),
            *(nn.Linear(1024, 128), nn.ReLU(), nn.Linear(128, classes)),
        )
        network = Network(self.trunk, head)
        super().__init__(network, _MID_GREY, preset=preset, attention=attention, classes=classes)


def fit_bemd(preset: str, attention: bool, technique: Technique, lesson: Lesson) -> BemdClassifier:
    torch.manual_seed(lesson.seed)
    model = BemdClassifier(preset, attention, len(lesson.labels))
    model.trunk.start_from(technique.weights or backbone_file(BACKBONE))
    recipe = Recipe(
        adam_by_part(_RATES),
        epochs=PRESETS[preset].epochs,
        batch=16,
        cpu_batch=_CPU_PIXELS // min(model.trunk.side, *technique.form.shape) ** 2,
        one_cycle=True,
        augment=turn_flip_crop,
        binary_loss=True,
    )
    checkpoint = checkpoint_file(lesson, technique.name)
    model.settings = train_network(model.network, lesson, recipe, checkpoint)
    return model
