"""What a model says about one scan."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

# Below this calibrated probability, the likeliest class is more often wrong than right.
LEAST_PROBABILITY_FOR_A_CALL = 0.5


def shares_of_peak(maps: NDArray[np.floating]) -> NDArray[np.floating]:
    """Each map from 0 to 1. One with no evidence stays empty, and is not made to look hot."""
    peaks = maps.max(tuple(range(1, maps.ndim)), keepdims=True)
    return np.asarray(maps / np.where(peaks, peaks, 1))


def as_heat(maps: NDArray[np.floating]) -> NDArray[np.uint8]:
    """From y-x or z-y-x maps to 8-bit z-y-x maps, each with its peak at 255."""
    import cv2

    heat = np.empty((len(maps), maps[0].size // maps.shape[-1], maps.shape[-1]), np.uint8)
    for levels, own in zip(heat, maps.reshape(heat.shape), strict=True):
        cv2.normalize(own, levels, 255, norm_type=cv2.NORM_INF, dtype=cv2.CV_8U)
    return heat.reshape(len(maps), -1, *maps.shape[-2:])


@dataclass(frozen=True)
class Opinion:
    """Each class's heat map spans the whole scan, on a grid of its own, with its peak at 255."""

    scores: dict[str, float]
    heat_czyx: NDArray[np.uint8]
    is_chest: bool = True  # of the kind that it reads, as far as this model can tell
    curve: tuple[float | None, ...] = ()  # the first label's probability on each scored slice
    calls: tuple[str, ...] = ()
    reason: str | None = None  # why there is no call
