"""The shipped X-ray model: find the chest, cut it out, classify it and explain."""

from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from models.card import WEIGHTS_FILE
from models.film import Films
from models.gradcam import grad_cam
from models.network import placed, unit_range
from models.opinion import Opinion, as_heat
from models.xray.field import bounding_view, chest_field, cut_out, paste_back
from models.xray.finder import ChestFinder
from models.xray.trunk import FEATURES, TRUNK_SIDE, Trunk

LABELS = ("COVID-19", "Pneumonia", "Other abnormality", "Normal")
_LEAST_LUNG_SHARE = 0.05


def log_probabilities(outputs: Tensor) -> Tensor:
    """Two questions: is the film normal (the last output), and if not, which disease (the others).

    So whatever the second takes from a hospital's style, COVID-19 needs a yes to disease too.
    """
    disease, normal = outputs[:, :-1], outputs[:, -1:]
    abnormal = functional.logsigmoid(-normal) + disease.log_softmax(1)
    return torch.cat([abnormal, functional.logsigmoid(normal)], 1)


class XrayModel(nn.Module):
    def __init__(self, *, pretrained: bool = False, side: int = TRUNK_SIDE) -> None:
        super().__init__()
        self.finder = ChestFinder()
        self.trunk = Trunk(side, pretrained=pretrained)
        self.output = nn.Linear(FEATURES, len(LABELS))
        self.second_look = nn.Linear(FEATURES, 1)
        self.head = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Dropout(0.1))
        self.temperature = nn.Buffer(torch.ones(()))
        self.lean = nn.Buffer(torch.zeros(len(LABELS)))  # added to each class's logit

    @property
    def device(self) -> torch.device:
        return self.output.weight.device

    def classify(self, features: Tensor) -> Tensor:
        """The log of each class's probability."""
        logits = log_probabilities(self.output(self.head(features)))
        return (logits / self.temperature + self.lean).log_softmax(1)

    def answer(self, features: Tensor) -> Tensor:
        """The classes' logits, then that of being a whole radiograph and no lookalike."""
        return torch.cat([self.classify(features), self.second_look(self.head(features))], 1)

    def find_chest(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Each image's chest field, and whether it has the shape of a chest film at all."""
        lungs, chest = self.finder(images)
        lung_share = (lungs > 0).float().mean((1, 2, 3))
        return chest_field(lungs), (chest > 0) & (lung_share > _LEAST_LUNG_SHARE)

    def features(self, images: Tensor) -> tuple[Tensor, Tensor]:
        fields, has_chest = self.find_chest(images)
        return self.trunk(cut_out(images, fields, bounding_view(fields))), has_chest

    def forward(self, films_nyx: Tensor) -> Tensor:
        """The classes' logits, then 1 for a chest film and 0 for anything else."""
        features, has_chest = self.features(unit_range(films_nyx))
        logits = self.answer(features)
        return torch.cat([logits[:, :-1], (has_chest[:, None] & (logits[:, -1:] > 0)).float()], 1)

    @torch.no_grad()
    def read(self, film_yx: Films) -> Opinion:
        image = unit_range(torch.tensor(film_yx[None], device=self.device))
        field, has_chest = self.find_chest(image)
        view = bounding_view(field)
        logits, maps = grad_cam(self.trunk, self.answer, cut_out(image, field, view)[0])
        return Opinion(
            scores=dict(zip(LABELS, logits[:-1].softmax(0).tolist(), strict=True)),
            heat_czyx=as_heat(paste_back(maps[:-1], field, view).cpu().numpy()),
            is_chest=bool(has_chest & (logits[-1] > 0)),
        )


def load(folder: Path, device: torch.device | None = None) -> XrayModel:
    model = XrayModel()
    model.load_state_dict(load_file(folder / WEIGHTS_FILE))
    return placed(model, device)
