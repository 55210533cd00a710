"""Linear interpolation by SimpleITK, in z-y-x pixel indices."""

from typing import Any

import numpy as np

from core.imaging.geometry import Floats
from core.imaging.scan import Pixels


def interpolate(
    pixels: Pixels,
    axes_zyx: Floats,
    start_zyx: Floats,
    shape_zyx: tuple[int, ...],
    background: float,
) -> Pixels:
    """Draws `pixels` on a new float32 grid, on which its index i lands at start + i @ axes.

    What it does not cover takes the `background`.
    """
    import SimpleITK

    image = SimpleITK.GetImageFromArray(pixels)
    lengths = np.linalg.norm(axes_zyx, axis=1)
    image.SetOrigin(start_zyx[::-1].tolist())
    image.SetSpacing(lengths[::-1].tolist())
    image.SetDirection((axes_zyx.T / lengths)[::-1, ::-1].ravel().tolist())
    resampler = SimpleITK.ResampleImageFilter()
    resampler.SetSize(shape_zyx[::-1])
    resampler.SetOutputPixelType(SimpleITK.sitkFloat32)
    resampler.SetDefaultPixelValue(background)
    return np.asarray(SimpleITK.GetArrayFromImage(resampler.Execute(image)))


def as_type(values: Pixels, dtype: np.dtype[Any]) -> Pixels:
    """Rounds where SimpleITK's own cast would truncate."""
    return (values if dtype.kind == "f" else np.rint(values)).astype(dtype, copy=False)
