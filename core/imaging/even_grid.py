"""Resamples a stack whose gaps are uneven or whose slices are shifted by gantry tilt."""

import math

import numpy as np

from core.errors import ChestrankError
from core.imaging.geometry import Floats
from core.imaging.interpolation import as_type, interpolate
from core.imaging.limits import check_shape
from core.imaging.scan import Pixels

# Scanners round positions, some to a tenth of a millimetre.
_ROUNDING_MM = 0.11
_NEGLIGIBLE_SHIFT_PIXELS = 0.5
_MAX_GROWTH = 50
_MOST_HOLES_NAMED = 8


def even_gap_mm(depths_mm: Floats) -> float | None:
    """The gap between slices, or None if they do not lie on an even grid."""
    even, gap = np.linspace(depths_mm[0], depths_mm[-1], len(depths_mm), retstep=True)
    return round(float(gap), 6) if np.abs(depths_mm - even).max() <= _tolerance_mm(gap) else None


def even_grid(
    pixels: Pixels, offsets_zyx_mm: Floats, spacing_yx_mm: Floats
) -> tuple[Pixels, float, Floats, list[str]]:
    """The pixels on a rectangular grid, its gap, its corner's offset (z-y-x, mm), and notes."""
    depths = offsets_zyx_mm[:, 0]
    pixel_mm = np.nan_to_num(spacing_yx_mm)
    shifts_yx = np.nan_to_num(offsets_zyx_mm[:, 1:] / spacing_yx_mm).round(3)
    notes = []
    if np.abs(shifts_yx).max() > _NEGLIGIBLE_SHIFT_PIXELS:
        tilt = math.degrees(math.atan2(math.hypot(*offsets_zyx_mm[-1, 1:]), depths[-1]))
        notes.append(f"A gantry tilt of {tilt:.1f}° was corrected by resampling.")
    else:
        shifts_yx[:] = 0
    count = len(depths)
    if (gap := even_gap_mm(depths)) is None:
        gaps = np.diff(depths)
        usual = float(np.quantile(gaps, 0.5, method="lower"))
        count = round(depths[-1] / usual) + 1
        gap = round(float(depths[-1]) / (count - 1), 6)
        notes += _missing_slices(gaps, usual, gap)
        notes.append(
            f"The gaps between slices are uneven ({gaps.min():.3g} to {gaps.max():.3g} mm), "
            f"and were resampled to {gap:.3g} mm."
        )
    if not notes:
        return pixels, gap, np.zeros(3), notes

    corner_yx = np.floor(shifts_yx.min(axis=0))
    rows, columns = pixels.shape[1:] + np.ceil(shifts_yx.max(axis=0)) - corner_yx
    if rows * columns * float(count) > _MAX_GROWTH * pixels.size:
        raise ChestrankError(
            "The slices' positions are too scattered to form a volume. Export the series again."
        )
    shape = (count, int(rows), int(columns))
    check_shape(shape)
    starts_zyx = np.column_stack([depths / gap, shifts_yx - corner_yx])
    return _redraw(pixels, starts_zyx, shape), gap, np.array([0, *corner_yx * pixel_mm]), notes


def _tolerance_mm(gap_mm: float) -> float:
    return min(max(_ROUNDING_MM, gap_mm / 50), gap_mm / 5)


def _missing_slices(gaps_mm: Floats, usual_mm: float, new_gap_mm: float) -> list[str]:
    """A gap that is a whole multiple of the usual one stands for slices that were left out."""
    steps = np.rint(gaps_mm / usual_mm).clip(min=1)
    is_hole = (steps > 1) & (np.abs(gaps_mm / steps - usual_mm) <= _tolerance_mm(usual_mm))
    if not is_hole.any():
        return []
    missing = int((steps[is_hole] - 1).sum())
    subject = "1 slice seems" if missing == 1 else f"{missing} slices seem"
    ends = np.cumsum(gaps_mm)[is_hole]
    numbers = np.rint(np.column_stack([ends - gaps_mm[is_hole], ends]) / new_gap_mm) + 1
    places = [f"between {low:.0f} and {high:.0f}" for low, high in numbers[:_MOST_HOLES_NAMED]]
    where = ", ".join(places) + " and elsewhere" * (len(numbers) > len(places))
    return [f"{subject} to be missing. The slices {where} are interpolated, not measured."]


def _redraw(pixels: Pixels, starts_zyx: Floats, shape: tuple[int, int, int]) -> Pixels:
    """`starts_zyx` is each slice's first pixel, in indices of the result.

    SimpleITK knows only even stacks, so each new slice is drawn from just the two around it,
    taken as a sheared image whose z axis runs from the first to the second.
    """
    result = np.empty(shape, pixels.dtype)
    background = float(pixels.min())
    below = np.searchsorted(starts_zyx[:, 0], np.arange(shape[0]), side="right") - 1
    for z, first in enumerate(below.clip(0, len(pixels) - 2)):
        if shape[1:] == pixels.shape[1:] and abs(starts_zyx[first, 0] - z) < 1e-3:
            result[z] = pixels[first]
            continue
        start, end = starts_zyx[first : first + 2]
        axes = np.array([end - start, (0, 1, 0), (0, 0, 1)])
        pair = pixels[first : first + 2]
        plane = interpolate(pair, axes, start - (z, 0, 0), (1, *shape[1:]), background)
        result[z] = as_type(plane[0], pixels.dtype)
    return result
