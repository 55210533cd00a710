"""The one preprocessing of a single image, shared by training and reading."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

FILM_SIDE = 224
_KEPT_PERCENTILES = (0.5, 99.5)
_ROUNDING = 2e-6  # what resizing leaves on a blank film, which must not be stretched into a picture

Films = NDArray[np.uint8]


def prepare_film(pixels_yx: NDArray[Any], side: int = FILM_SIDE) -> Films:
    """The whole image as an 8-bit square, whatever its size, bit depth or display window.

    It is squeezed rather than padded: padding shows the aspect ratio, which betrays the source.
    """
    from core.imaging.resizing import linear_weights, resize_plane

    small = resize_plane(pixels_yx, *(linear_weights(old, side) for old in pixels_yx.shape))
    low, high = np.percentile(small, _KEPT_PERCENTILES)
    if high - low <= _ROUNDING * abs(high):
        return np.zeros(small.shape, np.uint8)
    return np.asarray(np.rint(((small - low) * (255 / (high - low))).clip(0, 255)), np.uint8)
