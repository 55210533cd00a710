"""Puts slices from any source on an even grid, in one orientation."""

from dataclasses import dataclass
from itertools import permutations

import numpy as np

from core.imaging.even_grid import even_gap_mm, even_grid
from core.imaging.geometry import AXIS_LETTERS, Floats, Geometry, Spacing
from core.imaging.scan import Pixels

_LEFT, _BACK, _HEAD = np.eye(3)
# Where the array's z, y and x should point. Volumes are axial; a lone image is hung as it is read.
_AXIAL = np.array([_HEAD, _BACK, _LEFT])
_HANGING_BY_NORMAL = (np.array([_LEFT, -_HEAD, _BACK]), np.array([_BACK, -_HEAD, _LEFT]), _AXIAL)
_OBLIQUE_DEG = 1.0


@dataclass(frozen=True, eq=False)
class Layout:
    """Where slices lie, as written: DICOM PS3.3 C.7.6.2.1.1."""

    direction_yx: Floats
    """The LPS unit vectors down a column and along a row."""
    spacing_yx_mm: tuple[float, float] | None
    positions_lps_mm: Floats | None
    """Each slice's first pixel, in order along the normal, either way."""

    @property
    def direction_zyx(self) -> Floats:
        normal = slice_normal(self.direction_yx)
        positions = self.positions_lps_mm
        if positions is not None and (positions[-1] - positions[0]) @ normal < 0:
            normal = -normal
        return np.array([normal, *self.direction_yx])

    @property
    def offsets_zyx_mm(self) -> Floats | None:
        """Of each slice from the first, along the array's axes; None unless it is a stack."""
        positions = self.positions_lps_mm
        if positions is None or len(positions) == 1:
            return None
        return np.asarray((positions - positions[0]) @ np.linalg.inv(self.direction_zyx))

    @property
    def spacing_mm(self) -> Spacing:
        offsets = self.offsets_zyx_mm
        gap = None if offsets is None else even_gap_mm(offsets[:, 0])
        y, x = self.spacing_yx_mm or (None, None)
        return (gap, y, x)


def slice_normal(direction_yx: Floats) -> Floats:
    normal = np.cross(direction_yx[1], direction_yx[0])
    return np.asarray(normal / np.linalg.norm(normal), np.float64)


def place(pixels: Pixels, layout: Layout) -> tuple[Pixels, Geometry, list[str]]:
    """The pixels in the standard orientation, their geometry, and notes on what was done."""
    direction, offsets = layout.direction_zyx, layout.offsets_zyx_mm
    spacing = np.array(layout.spacing_mm, np.float64)  # NaN carries "unknown" through the sums
    positions = layout.positions_lps_mm
    origin = np.full(3, np.nan) if positions is None else positions[0]
    notes: list[str] = []
    if offsets is None:
        wanted = _HANGING_BY_NORMAL[np.abs(direction[0]).argmax()]
        orders = [(0, 1, 2), (0, 2, 1)]
    else:
        pixels, spacing[0], corner_zyx_mm, notes = even_grid(pixels, offsets, spacing[1:])
        origin = origin + corner_zyx_mm @ direction
        wanted = _AXIAL
        orders = [(z, y, x) for z, y, x in permutations(range(3))]

    fits = abs(direction[np.array(orders)] * wanted).sum((1, 2))
    order = list(orders[fits.argmax()])
    pixels, direction, spacing = pixels.transpose(order), direction[order], spacing[order]
    known_axes = range(1 if offsets is None else 0, 3)
    cosines = (direction * wanted).sum(axis=1)
    for axis in known_axes:
        if cosines[axis] < 0:
            origin = origin + (pixels.shape[axis] - 1) * spacing[axis] * direction[axis]
            pixels, direction[axis] = np.flip(pixels, axis), -direction[axis]
    if (oblique := np.degrees(np.arccos(min(np.abs(cosines).min(), 1)))) > _OBLIQUE_DEG:
        notes.append(f"The slices lie {oblique:.1f}° off the patient's axes, as they were taken.")

    z, y, x = (None if np.isnan(step) else float(step) for step in spacing)
    through, down, across = ((a, b, c) for a, b, c in (direction + 0.0).tolist())
    is_placed = offsets is not None or len(pixels) == 1
    geometry = Geometry(
        spacing_mm=(z, y, x),
        origin_lps_mm=None if np.isnan(origin).any() else tuple(origin.tolist()),
        direction_zyx=(through, down, across) if is_placed else None,
        letters_zyx=(
            None if offsets is None else _letters(wanted[0]),
            _letters(wanted[1]),
            _letters(wanted[2]),
        ),
    )
    return pixels, geometry, notes


def _letters(direction: Floats) -> str:
    axis = int(np.abs(direction).argmax())
    return AXIS_LETTERS[axis][:: int(direction[axis])]
