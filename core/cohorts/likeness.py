"""Whether two thumbnails show one exposure: they are laid over each other, and their fine detail
is correlated. Two chests agree in outline; only a copy agrees rib for rib."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

SIDE = 64
Thumbnails = NDArray[np.uint8]
Floats = NDArray[np.float32]

COARSE, _FINE = (1.2, 4.0), (0.6, 1.5)
_MARGIN = 0.12  # captions and borders differ between copies
_STEPS = 4
_COARSE_POINTS, _FINE_POINTS = 24, 48
_LEAST_COARSE_LIKENESS = 0.8


def detail(thumbnails_nyx: Thumbnails, band: tuple[float, float]) -> Floats:
    """A difference of Gaussians, softly clipped so that neither contrast nor a marker counts."""
    sharp, soft = (ndimage.gaussian_filter1d(np.eye(SIDE, dtype=np.float32), s, 0) for s in band)
    grey = thumbnails_nyx.astype(np.float32)
    edges = sharp @ grey @ sharp.T - soft @ grey @ soft.T
    typical = np.median(abs(edges[:, ::3, ::3]), (1, 2), keepdims=True)
    return np.asarray(np.tanh(edges / (2 * typical + 0.01)), np.float32)


def grid(points: int) -> Floats:
    """Places along one axis, where the image runs from −0.5 to 0.5."""
    return np.linspace(_MARGIN - 0.5, 0.5 - _MARGIN, points, dtype=np.float32)


def sampler(places: Floats) -> Floats:
    """The matrix that interpolates a row of pixels at these places, and gives 0 beyond it."""
    pixels = places[..., None] * SIDE + (SIDE - 1) / 2
    return np.maximum(1 - abs(pixels - np.arange(SIDE, dtype=np.float32)), 0, dtype=np.float32)


def _warped(images_nyx: Floats, warps: Floats, places: Floats) -> Floats:
    """A warp is a scale and a shift, for y and for x: n × 2 × 2."""
    samplers = sampler(warps[:, :, :1] * places + warps[:, :, 1:])
    return np.asarray(samplers[:, 0] @ images_nyx @ samplers[:, 1].mT)


def unit_rows(arrays: Floats) -> Floats:
    rows = arrays.reshape(len(arrays), -1)
    rows = rows - rows.mean(1, keepdims=True)
    return np.asarray(rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-6), np.float32)


def _align(
    fixed_nyx: Floats, moving_nyx: Floats, warps: Floats, points: int
) -> tuple[Floats, Floats]:
    """Better warps, by inverse compositional Lucas–Kanade, and the correlation under them."""
    places, count = grid(points), len(warps)
    plain = sampler(places)
    target = unit_rows(plain @ fixed_nyx @ plain.T)
    square = target.reshape(count, points, points) / (places[1] - places[0])
    down, across = np.gradient(square, axis=1), np.gradient(square, axis=2)
    slopes = np.stack([down * places[:, None], down, across * places, across], 1).reshape(
        count, 4, -1
    )
    solver = np.linalg.inv(slopes @ slopes.mT + np.eye(4, dtype=np.float32))
    for _ in range(_STEPS):
        error = unit_rows(_warped(moving_nyx, warps, places)) - target
        step = (solver @ (slopes @ error[..., None])).reshape(count, 2, 2)
        warps = warps - warps[:, :, :1] * step
    return warps, (unit_rows(_warped(moving_nyx, warps, places)) * target).sum(1)


def likeness(fixed: Thumbnails, moving: Thumbnails, warps: Floats) -> Floats:
    """For each pair, the correlation of fine detail, or 0 where even the outlines differ."""
    warps, coarse = _align(detail(fixed, COARSE), detail(moving, COARSE), warps, _COARSE_POINTS)
    fine = np.zeros_like(coarse)
    if (close := coarse >= _LEAST_COARSE_LIKENESS).any():
        pair = detail(fixed[close], _FINE), detail(moving[close], _FINE)
        fine[close] = _align(*pair, warps[close], _FINE_POINTS)[1]
    return fine
