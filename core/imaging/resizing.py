"""Resizing one axis at a time, each as a sparse matrix of new pixels by old ones."""

import math
from collections.abc import Callable
from functools import lru_cache

import cv2
import numpy as np
from scipy.sparse import csr_array

from core.imaging.geometry import Floats
from core.imaging.scan import Pixels


@lru_cache(maxsize=64)
def linear_weights(old: int, new: int) -> csr_array:
    return _widened(old, new, 1, lambda x: (1 - x).clip(min=0))


def cubic_weights(old: int, new: int) -> csr_array:
    """Keys 1981, with a = −0.5."""

    def kernel(x: Floats) -> Floats:
        return np.where(x < 1, (1.5 * x - 2.5) * x * x + 1, (x < 2) * (1 - x) * (x - 2) ** 2 / 2)

    return _widened(old, new, 2, kernel)


def smoothed_weights(old: int, places: Floats, sigma: float) -> csr_array:
    """A Gaussian blur, then linear interpolation at `places`. The edge pixels run on outwards."""
    radius = int(4 * sigma + 0.5)
    offsets = np.arange(-radius, radius + 2)
    bell = np.append(np.exp(-0.5 * (offsets[:-1] / (sigma or 1)) ** 2), 0)
    share, below = np.modf(places.clip(0, old - 1)[:, None])
    return _matrix(old, below + offsets, (1 - share) * bell + share * np.roll(bell, 1))


def resize_plane(plane_yx: Pixels, weights_y: csr_array, weights_x: csr_array) -> Pixels:
    """In float32. The product runs fast only down columns, so the plane is turned in between."""
    turned_xy = cv2.transpose(weights_y @ plane_yx.astype(np.float32, copy=False))
    return np.asarray(cv2.transpose(weights_x @ turned_xy))


def _widened(old: int, new: int, reach: int, kernel: Callable[[Floats], Floats]) -> csr_array:
    """As in Pillow, the kernel widens when it shrinks, so that every pixel counts."""
    width = max(old / new, 1)
    centres = (np.arange(new)[:, None] + 0.5) * old / new - 0.5
    taps = np.ceil(centres - reach * width) + np.arange(math.ceil(2 * reach * width))
    return _matrix(old, taps, kernel(np.abs(taps - centres) / width) * (taps >= 0) * (taps < old))


def _matrix(old: int, taps: Pixels, weights: Floats) -> csr_array:
    shares = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
    rows, columns = np.nonzero(shares)
    sources = taps[rows, columns].clip(0, old - 1).astype(np.intp)
    return csr_array((shares[rows, columns], (rows, sources)), shape=(len(taps), old))
