"""Resampling to a chosen spacing or shape. The centre of the field of view stays where it is."""

import math
from dataclasses import replace

import numpy as np

from core.errors import ChestrankError
from core.imaging.geometry import Floats, Spacing
from core.imaging.interpolation import as_type
from core.imaging.limits import check_shape
from core.imaging.resizing import resize_plane, smoothed_weights
from core.imaging.scan import Pixels, Scan
from core.imaging.threads import side_by_side


def resample_to_spacing(scan: Scan, spacing_mm: Spacing) -> Scan:
    """None leaves an axis as it is, and a single image stays a single image."""
    steps = [1.0, 1.0, 1.0]
    for axis in range(0 if scan.is_volume else 1, 3):
        old, new = scan.geometry.spacing_mm[axis], spacing_mm[axis]
        if new is None:
            continue
        if not 1e-6 <= new < math.inf:
            raise ChestrankError(f"A spacing must be a positive number of mm, not {new}.")
        if old is None:
            raise ChestrankError(
                f"The scan's spacing along {'zyx'[axis]} is unknown. Resample to a shape instead."
            )
        steps[axis] = new / old
    sides = zip(scan.pixels_zyx.shape, steps, strict=True)
    shape = tuple(max(round(side / step), 1) for side, step in sides)
    check_shape(shape)
    return _resample(scan, shape, steps)


def resample_to_shape(scan: Scan, shape_zyx: tuple[int, int, int]) -> Scan:
    check_shape(shape_zyx)
    if shape_zyx[0] > 1 and not scan.is_volume:
        raise ChestrankError("A single image cannot become a volume. Ask for one slice.")
    sides = zip(scan.pixels_zyx.shape, shape_zyx, strict=True)
    return _resample(scan, shape_zyx, [old / new for old, new in sides])


def _sampled(pixels: Pixels, places_zyx: list[Floats], sigmas_zyx: Floats) -> Pixels:
    """One new slice at a time, so that no whole volume is ever held in floats."""
    through, *in_plane = map(smoothed_weights, pixels.shape, places_zyx, sigmas_zyx, strict=True)
    result = np.empty([len(places) for places in places_zyx], pixels.dtype)

    def draw(z: int) -> None:
        taps = slice(*through.indptr[z : z + 2])
        plane = np.zeros(pixels.shape[1:], np.float32)
        for source, weight in zip(through.indices[taps], through.data[taps], strict=True):
            plane += weight * pixels[source]
        result[z] = as_type(resize_plane(plane, *in_plane), pixels.dtype)

    side_by_side(draw, range(len(result)))
    return result


def _resample(scan: Scan, shape: tuple[int, ...], steps: list[float]) -> Scan:
    """`steps` is the new spacing in old pixels, so an unknown spacing is no obstacle."""
    pixels, geometry = scan.pixels_zyx, scan.geometry
    start = (np.subtract(pixels.shape, 1) - np.subtract(shape, 1) * steps) / 2
    places = [
        first + step * np.arange(new) for first, step, new in zip(start, steps, shape, strict=True)
    ]
    # Smoothing before shrinking prevents aliasing; the width is that of skimage.transform.resize.
    sigmas = (np.clip(steps, 1, pixels.shape) - 1) / 2

    origin = None
    if geometry.origin_lps_mm and geometry.direction_zyx and all(geometry.spacing_mm[1:]):
        shift_mm = start * [old or 0 for old in geometry.spacing_mm]
        origin = tuple((geometry.origin_lps_mm + shift_mm @ geometry.direction_zyx).tolist())
    z, y, x = (
        old and round(old * step, 6) for old, step in zip(geometry.spacing_mm, steps, strict=True)
    )
    return replace(
        scan,
        pixels_zyx=_sampled(pixels, places, sigmas),
        geometry=replace(geometry, spacing_mm=(z, y, x), origin_lps_mm=origin),
        notes=(*scan.notes, f"Resampled from {' × '.join(map(str, pixels.shape))} pixels."),
    )
