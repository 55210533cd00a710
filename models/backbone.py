"""Any timm network as a trunk for grey films."""

import logging
from functools import cached_property
from pathlib import Path

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from core.errors import ChestrankError
from models.accelerate import for_films
from models.classifier import Stage
from models.hub import backbone_file, known
from models.inflation import read_tensors, require_same_names

# It would warn that the ImageNet classifier's weights go unused, which is the intent.
logging.getLogger("timm.models._builder").setLevel(logging.ERROR)


def pretrained_features(backbone: str, weights: Path | None = None) -> nn.Module:
    """With timm's ImageNet weights, or those of the user's safetensors file."""
    source = {"file": weights or backbone_file(backbone), "custom_load": False}
    try:
        return _features(backbone, pretrained=True, pretrained_cfg_overlay=source)
    except (OSError, RuntimeError) as error:
        raise ChestrankError(f"The weights do not fit {backbone}: {error}"[:400]) from error


def check_weights(backbone: str, file: Path) -> None:
    """timm would load another network's file without a word, and leave the rest random."""
    with torch.device("meta"):
        whole = timm.create_model(known(backbone))
    named = whole.pretrained_cfg["classifier"]  # type: ignore[index]
    last = tuple(f"{layer}." for layer in ([named] if isinstance(named, str) else named))
    stored = read_tensors(file)
    require_same_names(
        *({n for n in own if not n.startswith(last)} for own in (whole.state_dict(), stored))
    )
    if not all(tensor.isfinite().all() for tensor in stored.values()):
        raise ChestrankError("The weights are damaged: not all of them are finite numbers.")
    pretrained_features(backbone, file)


def _features(backbone: str, **source: object) -> nn.Module:
    # For one channel, timm sums the first layer's weights over the three colours.
    create = timm.create_model
    return create(known(backbone), features_only=True, out_indices=(-1,), in_chans=1, **source)  # type: ignore[arg-type]


class Trunk(nn.Module):
    """From 8-bit greys to the last stage's maps."""

    def __init__(self, backbone: str, features: nn.Module | None = None) -> None:
        super().__init__()
        self.backbone = backbone
        self.features = _features(backbone) if features is None else features
        facts = timm.get_pretrained_cfg(backbone)
        assert facts
        self.mean, self.spread = (255 * sum(each) / len(each) for each in (facts.mean, facts.std))
        self.fixed_size = facts.input_size[1:] if facts.fixed_input_size else None
        (self.width,) = self.features.feature_info.channels()  # type: ignore[union-attr, operator]

    @cached_property
    def finished(self) -> Stage:
        """The same, faster, for when it learns no more. Folds and heads share it."""
        return for_films(self, self.backbone)

    def forward(self, films_nyx: Tensor) -> Tensor:
        images = (films_nyx[:, None].float() - self.mean) / self.spread
        if self.fixed_size:
            images = functional.interpolate(images, self.fixed_size, mode="bilinear")
        maps: Tensor = self.features(images.contiguous(memory_format=torch.channels_last))[-1]
        channels_last = getattr(self.features, "output_fmt", None) == "NHWC"
        return maps.movedim(-1, 1) if channels_last else maps
