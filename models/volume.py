"""The one preprocessing of a CT volume, shared by training and reading (Fouad et al. 2025)."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import block_diag

from core.imaging.resizing import cubic_weights, linear_weights, resize_plane
from core.imaging.scan import Pixels, Scan
from core.imaging.threads import side_by_side
from core.imaging.window import Window, automatic_window

_KEPT_HU = Window.between("Air to bone", -1000, 400)
# Enough for threads to seldom trade the GIL, and few enough to stay in the cache.
_SLAB_PIXELS = 2**20


def window_without_padding(pixels_zyx: Pixels) -> Window:
    """A scanner fills in around its round field with one negative value, often far below air."""
    sample = pixels_zyx[:: len(pixels_zyx) // 16 + 1, ::2, ::2]
    scanned = sample[sample > sample.min()]
    if sample.min() >= 0 or not scanned.size:
        return automatic_window(pixels_zyx)
    return Window.between("Without padding", *np.percentile(scanned, (0.5, 99.5)))


def prepare_volume(scan: Scan, shape_zyx: tuple[int, ...]) -> NDArray[np.float16]:
    """The whole scan, clipped and z-scored, so that a heat map goes back by scaling alone.

    A stack that is not in HU loses only its extreme values, since its window is unknown.
    """
    pixels, (depth, height, width) = scan.pixels_zyx, shape_zyx
    kept = _KEPT_HU if scan.unit == "HU" else window_without_padding(pixels)
    low, high = kept.centre - kept.width / 2, kept.centre + kept.width / 2
    slices, rows, columns = pixels.shape
    thickness = min(_SLAB_PIXELS // (rows * columns) or 1, slices)
    down = block_diag([linear_weights(rows, height)] * thickness, "csr")
    across = linear_weights(columns, width)
    # Measured from one of its own values, a flat volume stays exactly flat.
    zero = np.float32(pixels[0, 0, 0]).clip(low, high)
    small = np.empty((slices, height * width), np.float32)

    def shrink(start: int) -> None:
        """A slab is one tall plane. The last overlaps the one before, to be as thick."""
        levels = slice(min(start, slices - thickness), start + thickness)
        slab = pixels[levels].reshape(-1, columns).astype(np.float32)
        slab.clip(low, high, out=slab)
        slab -= zero
        small[levels] = resize_plane(slab, down, across).reshape(thickness, -1)

    side_by_side(shrink, range(0, slices, thickness))
    volume = (cubic_weights(slices, depth) @ small).reshape(shape_zyx)
    volume -= volume.mean()
    return np.asarray(volume / max(volume.std(), 1e-6), np.float16)
