"""A small U-Net that outlines the lungs, and says whether the image is a frontal chest film."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

SIDE = 128
_WIDTHS = (16, 24, 48, 64, 96)


def _block(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        *(
            layer
            for width in (inputs, outputs)
            for layer in (
                nn.Conv2d(width, outputs, 3, padding=1, bias=False),
                nn.BatchNorm2d(outputs),
                nn.ReLU(),
            )
        )
    )


class ChestFinder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.down = nn.ModuleList(_block(a, b) for a, b in pairwise((1, *_WIDTHS)))
        self.up = nn.ModuleList(_block(a + b, b) for a, b in pairwise(reversed(_WIDTHS)))
        self.lungs = nn.Conv2d(_WIDTHS[0], 1, 1)
        self.chest = nn.Linear(_WIDTHS[-1], 1)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Logits of lung for each pixel of the images, and of chest film for each image."""
        x = functional.interpolate(images, SIDE, mode="bilinear", antialias=True) * 2 - 1
        skips: list[Tensor] = []
        for block in self.down:
            x = block(functional.max_pool2d(x, 2) if skips else x)
            skips.append(x)
        chest = self.chest(skips.pop().mean((2, 3)))[:, 0]
        for block in self.up:
            x = block(torch.cat([functional.interpolate(x, scale_factor=2), skips.pop()], 1))
        return functional.interpolate(self.lungs(x), images.shape[2:], mode="bilinear"), chest
