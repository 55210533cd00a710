"""Cuts the chest out of a film, so that markers, captions and the frame cannot be learnt."""

import torch
from torch import Tensor
from torch.nn import functional

_MARGIN_PIXELS = 9


def chest_field(lung_logits: Tensor) -> Tensor:
    """1 on the lungs, what lies between them and a margin for the pleura; fading to 0 outside."""
    lungs = (lung_logits > 0).float()
    so_far = lungs.cumsum(-1)
    between = ((so_far > 0) & (so_far - lungs < so_far[..., -1:])).float()
    # Row by row, then column by column: the same square dilation at a fraction of the cost.
    width = 2 * _MARGIN_PIXELS + 1
    grown = functional.max_pool2d(between, (1, width), 1, (0, _MARGIN_PIXELS))
    grown = functional.max_pool2d(grown, (width, 1), 1, (_MARGIN_PIXELS, 0))
    # A mean over those of 5 × 5 pixels that lie on the film. ONNX Runtime pools it more slowly.
    box, film = grown.new_ones(1, 1, 5, 5), grown.new_ones(1, *grown.shape[1:])
    return functional.conv2d(grown, box, padding=2) / functional.conv2d(film, box, padding=2)


def bounding_view(fields: Tensor) -> Tensor:
    """For each field, the 3×3 map from its bounding box to the film, both spanning −1 to 1."""
    views = torch.eye(3, device=fields.device).repeat(len(fields), 1, 1)
    for axis, other_dimension in enumerate((1, 2)):
        covered = (fields[:, 0].amax(other_dimension) > 0).float()
        start = covered.argmax(1) / covered.shape[1]
        stop = 1 - covered.flip(1).argmax(1) / covered.shape[1]
        views[:, axis, axis] = stop - start
        views[:, axis, 2] = stop + start - 1
    return views


def warp(images: Tensor, views: Tensor) -> Tensor:
    grid = functional.affine_grid(views[:, :2], list(images.shape), align_corners=False)
    return functional.grid_sample(images, grid, align_corners=False)


def mean_within(images: Tensor, fields: Tensor) -> Tensor:
    area = fields.sum((2, 3), keepdim=True).clamp_min(1)
    return (images * fields).sum((2, 3), keepdim=True) / area


def standardise(images: Tensor, fields: Tensor) -> Tensor:
    """Mean 0 and spread 1 within the field, and 0 outside it."""
    centred = images - mean_within(images, fields)
    return centred / mean_within(centred.square(), fields).sqrt().clamp_min(1e-3) * fields


def cut_out(images: Tensor, fields: Tensor, views: Tensor) -> Tensor:
    """The classifier's input: the viewed part, standardised."""
    return standardise(*warp(torch.cat([images, fields], 1), views).split(1, 1))


def paste_back(maps: Tensor, field: Tensor, view: Tensor) -> Tensor:
    """Maps over one cut-out, laid on the whole film. The classifier saw nothing outside it."""
    enlarged = functional.interpolate(maps[None], field.shape[2:], mode="bicubic").relu()
    return (warp(enlarged, torch.linalg.inv(view)) * field)[0]
