"""The shipped X-ray model: find the chest, cut it out, classify it and explain."""

from pathlib import Path

import timm
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from models.card import WEIGHTS_FILE
from models.film import Films
from models.gradcam import grad_cam
from models.network import as_opinion, placed, unit_range
from models.opinion import Opinion
from models.xray.field import bounding_view, chest_field, cut_out, paste_back
from models.xray.finder import ChestFinder

LABELS = ("COVID-19", "Pneumonia", "Other abnormality", "Normal")
BACKBONE = "efficientnet_b0.ra_in1k"
_LEAST_LUNG_SHARE = 0.05


class XrayModel(nn.Module):
    def __init__(self, *, pretrained: bool = False) -> None:
        super().__init__()
        self.finder = ChestFinder()
        self.trunk = timm.create_model(
            BACKBONE,
            pretrained=pretrained,
            in_chans=1,
            num_classes=0,
            global_pool="",
            output_stride=16,  # for 14×14 heat maps instead of 7×7
            drop_path_rate=0.2,
        )
        self.output = nn.Linear(1280, len(LABELS))
        self.head = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Dropout(0.3))

    @property
    def device(self) -> torch.device:
        return self.output.weight.device

    def classify(self, features: Tensor) -> Tensor:
        logits: Tensor = self.output(self.head(features))
        return logits

    def find_chest(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Each image's chest field, and whether it is a chest film at all."""
        lungs, chest = self.finder(images)
        lung_share = (lungs > 0).float().mean((1, 2, 3))
        return chest_field(lungs), (chest > 0) & (lung_share > _LEAST_LUNG_SHARE)

    def forward(self, films_nyx: Tensor) -> Tensor:
        images = unit_range(films_nyx)
        fields, _ = self.find_chest(images)
        return self.classify(self.trunk(cut_out(images, fields, bounding_view(fields))))

    @torch.no_grad()
    def is_chest_film(self, film_yx: Films) -> bool:
        return bool(self.find_chest(self._image(film_yx))[1])

    @torch.no_grad()
    def read(self, film_yx: Films) -> Opinion:
        image = self._image(film_yx)
        field, _ = self.find_chest(image)
        view = bounding_view(field)
        logits, maps = grad_cam(self.trunk, self.classify, cut_out(image, field, view)[0])
        return as_opinion(LABELS, logits, paste_back(maps, field, view))

    def _image(self, film_yx: Films) -> Tensor:
        return unit_range(torch.tensor(film_yx[None], device=self.device))

    def save(self, folder: Path) -> None:
        """Half precision halves the file. Variances stay whole, as they can leave its range."""
        tensors = {
            name: (tensor if "running" in name else tensor.half()).contiguous()
            for name, tensor in self.state_dict().items()
            if tensor.is_floating_point()
        }
        save_file(tensors, folder / WEIGHTS_FILE)


def load(folder: Path, device: torch.device | None = None) -> XrayModel:
    model = XrayModel()
    model.load_state_dict(load_file(folder / WEIGHTS_FILE))
    return placed(model, device)
