"""A 3D VGG-16 over a film's four modes, with or without the context-aware attention modules."""

from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from models.bemd.decomposition import decompose
from models.bemd.presets import Preset
from models.inflation import load_inflated, read_tensors

_BLOCK_WIDTHS = ((1, 64, 64), (64, 128, 128), (128, 256, 256, 256), (256, 512, 512, 512))
_VGG_LAYERS = tuple(f"features.{number}" for number in (0, 2, 5, 7, 10, 12, 14, 17, 19, 21))
_MERGING_DEPTHS = (2, 2, 1, 1, 1, 1, 1, 1, 1, 1)
_BRANCH_WIDTH, _DILATIONS = 32, (3, 5, 7)
_MODE_SPREAD_GREYS = 20  # about that of a chest film's modes


def as_frames(films_nyx: Tensor, side: int) -> Tensor:
    """Each film's modes as a one-channel video."""
    films = films_nyx[:, None].float()
    if films.shape[-1] > side:
        films = functional.interpolate(films, side, mode="bilinear", antialias=True)
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        modes = np.stack([own for own, _ in pool.map(decompose, films[:, 0].cpu().numpy())])
    return torch.tensor(modes[:, None], device=films.device) / _MODE_SPREAD_GREYS


def _convolution(channels: int, width: int, depth: int) -> nn.Sequential:
    """A depth of 2 merges pairs of frames. PReLU starts as the ReLU that VGG was trained with."""
    stride, padding = (2 if depth == 2 else 1, 1, 1), ((depth - 1) // 2, 1, 1)
    return nn.Sequential(
        nn.Conv3d(channels, width, (depth, 3, 3), stride, padding), nn.PReLU(init=0)
    )


class ContextAttention(nn.Module):
    """Each place with ever wider surroundings, side by side (Zhao and Wu 2019)."""

    width = _BRANCH_WIDTH * (1 + len(_DILATIONS))

    def __init__(self, channels: int) -> None:
        super().__init__()
        dilated = (
            nn.Conv3d(channels, _BRANCH_WIDTH, (1, 3, 3), padding=(0, d, d), dilation=(1, d, d))
            for d in _DILATIONS
        )
        self.branches = nn.ModuleList([nn.Conv3d(channels, _BRANCH_WIDTH, 1), *dilated])
        self.activation = nn.PReLU()

    def forward(self, maps: Tensor) -> Tensor:
        joined: Tensor = self.activation(torch.cat([branch(maps) for branch in self.branches], 1))
        return joined


class BemdTrunk(nn.Module):
    """From films to y-x maps. The frames are averaged, so that Grad-CAM lies over the film."""

    def __init__(self, preset: Preset, attention: bool) -> None:
        super().__init__()
        self.side = preset.side
        depths = iter(_MERGING_DEPTHS if preset.merges_frames else [3] * len(_VGG_LAYERS))
        self.blocks = nn.ModuleList(
            nn.Sequential(*(_convolution(*pair, next(depths)) for pair in pairwise(widths)))
            for widths in _BLOCK_WIDTHS
        )
        self.between = nn.Sequential(nn.MaxPool3d((1, 2, 2)), nn.Dropout3d(0.05))
        third, last = (widths[-1] for widths in _BLOCK_WIDTHS[2:])
        self.attention = nn.ModuleList(map(ContextAttention, (third, last)) if attention else ())
        self.width = 2 * ContextAttention.width if attention else last

    def start_from(self, vgg16: Path) -> None:
        """Centred, because evenly shared kernels would fade at the first and last frames."""
        convolutions = (each for each in self.blocks.modules() if isinstance(each, nn.Conv3d))
        layers = dict(zip(_VGG_LAYERS, convolutions, strict=True))
        load_inflated(layers, read_tensors(vgg16, _VGG_LAYERS), centred=True)

    def forward(self, films_nyx: Tensor) -> Tensor:
        third: Tensor = self.blocks[0](as_frames(films_nyx, self.side))
        for block in self.blocks[1:3]:
            third = block(self.between(third))
        last: Tensor = self.blocks[3](self.between(third))
        if not self.attention:
            return last.mean(2)
        fine, coarse = self.attention[0](third).mean(2), self.attention[1](last).mean(2)
        return torch.cat([functional.avg_pool2d(fine, 2), coarse], 1)
