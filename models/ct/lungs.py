"""Finds the lungs on axial CT slices, as air that the body encloses. Loads no torch."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from scipy import ndimage
from scipy.spatial import ConvexHull

Grey = NDArray[np.uint8]
Mask = NDArray[np.bool_]

GRID = 128
# Of the way from air to soft tissue, about −350 HU: most ground glass still counts as lung.
_DENSEST_LUNG = 0.62
_LEAST_PIECE_PIXELS = 40
_LEAST_SHARE_ENCLOSED = 0.8
_THINNEST_BODY_PIXELS = 5
_WIDEST_VESSEL_PIXELS = 5
_MIDDLE_ROWS = np.s_[GRID // 4 : -GRID // 4]
_AROUND_THE_SPINE = np.s_[GRID // 2 : -GRID // 4, GRID // 4 : -GRID // 4]
_CORNERS = np.ix_((0, -1), (0, -1))


@dataclass(frozen=True)
class Anatomy:
    """One slice squeezed to GRID × GRID. `body` is convex, so it includes the lungs."""

    grey_yx: Grey
    body_yx: Mask
    lungs_yx: Mask
    padding_yx: Mask
    tissue_level: float

    def density(self, grey: Grey) -> NDArray[np.float32]:
        """0 at the lungs' darkest tenth and 1 at soft tissue, whatever the window was."""
        air = float(np.percentile(self.grey_yx[self.lungs_yx], 10))
        return (grey.astype(np.float32) - air) / max(self.tissue_level - air, 1)


def resized(pixels_yx: NDArray[Any], shape_yx: tuple[int, ...]) -> NDArray[Any]:
    """From eight times the size, as of a film, it first averages blocks, in a third of the time."""
    (rows, columns), picture = shape_yx, Image.fromarray(pixels_yx)
    return np.asarray(picture.resize((columns, rows), Image.Resampling.BILINEAR, reducing_gap=4))


def convex_hull(mask_yx: Mask) -> Mask:
    """By drawing the polygon, which is ten times as fast as scikit-image's test of each pixel."""
    picture = Image.new("1", mask_yx.shape[::-1])
    if len(rows := np.flatnonzero(mask_yx.any(1))):
        first = mask_yx[rows].argmax(1)
        last = mask_yx.shape[1] - 1 - mask_yx[rows, ::-1].argmax(1)
        ends = np.column_stack([np.r_[first, last], np.r_[rows, rows]])
        # Half a pixel's width keeps a single row or column from being a flat hull.
        points = (ends[:, None] + np.array([(0, 0), (0.5, 0), (0, 0.5)])).reshape(-1, 2)
        ImageDraw.Draw(picture).polygon(points[ConvexHull(points).vertices].ravel().tolist(), 1)
    return np.asarray(picture)


def _piece_sizes(mask_yx: Mask) -> NDArray[np.intp]:
    """For each pixel of the mask, the area of the piece that it belongs to; 0 elsewhere."""
    pieces, _ = ndimage.label(mask_yx)
    sizes: NDArray[np.intp] = np.bincount(pieces.ravel())[pieces] * mask_yx
    return sizes


def _pieces_at(mask_yx: Mask, places: Any) -> Mask:
    """Those pieces of the mask that reach any of these places, given as an index."""
    pieces, _ = ndimage.label(mask_yx)
    return np.isin(pieces, pieces[places]) & mask_yx


def _flesh(solid: Mask) -> Mask:
    """Opening drops the table and blankets. A tight crop can cut the chest wall into pieces."""
    thick = ndimage.grey_opening(ndimage.binary_fill_holes(solid), _THINNEST_BODY_PIXELS)
    sizes = _piece_sizes(thick)
    large: Mask = sizes > sizes.max() / 50
    return large


def _padding(grey_yx: Grey, solid: Mask) -> Mask:
    """What lies around a round field of view: one dark value in all four corners, and its rim."""
    if np.ptp(grey_yx[_CORNERS]) or solid[0, 0]:
        return np.zeros_like(solid)
    return np.asarray(ndimage.maximum_filter(_pieces_at(grey_yx == grey_yx[0, 0], _CORNERS), 5))


def _air_within(solid: Mask, padding: Mask) -> Mask:
    """Padding is a wall, or lung that the field cuts would join the air outside.

    It walls in air over the table and under the arms too, but that comes nowhere near the spine.
    """
    air = ~solid & ~padding
    if not padding.any():
        return air
    walled_in = _pieces_at(air, ndimage.binary_dilation(padding))
    return air & (~walled_in | _pieces_at(air, _AROUND_THE_SPINE))


def _overflows(body: Mask, solid: Mask, field: Mask) -> bool:
    """A chest that fills the field from front to back is cut at its sides. A head is not hollow."""
    is_hollow = (body & ~solid).sum() > 0.15 * body.sum()
    return bool(is_hollow and body.any(1).sum() > 0.9 * field.any(1).sum())


def _without_arms(flesh: Mask, lungs: Mask) -> Mask:
    """An arm lies apart, or against the flank, where the outline narrows and then swells again."""
    trunk = _pieces_at(flesh, ndimage.binary_dilation(lungs))
    depths = (trunk | lungs).sum(0)
    for outwards in np.s_[depths.argmax() :], np.s_[depths.argmax() :: -1]:
        narrowest = np.minimum.accumulate(depths[outwards])
        swells = (narrowest < depths.max() / 3) & (depths[outwards] > narrowest + 2)
        trunk[:, outwards] &= ~np.logical_or.accumulate(swells)
    return trunk


def find_anatomy(grey_yx: Grey) -> Anatomy:
    """Levels come from the picture, since the window of an 8-bit slice is not known."""
    grey = resized(grey_yx, (GRID, GRID))
    middle = grey[GRID // 6 : -GRID // 6, GRID // 8 : -GRID // 8]
    air, brightest = np.percentile(middle, (1, 99))
    tissue = float(np.median(middle[middle >= (air + brightest) / 2]))
    solid = grey >= air + _DENSEST_LUNG * (tissue - air)
    flesh, padding = _flesh(solid), _padding(grey, solid)
    body = convex_hull(flesh)
    if padding.any() and _overflows(body, solid, ~padding):
        flesh[_MIDDLE_ROWS] |= ~padding[_MIDDLE_ROWS]
        body = convex_hull(flesh)
    pieces, _ = ndimage.label(_air_within(solid, padding))
    sizes, enclosed = np.bincount(pieces.ravel()), np.bincount(pieces.ravel(), body.ravel())
    is_lung = (sizes >= _LEAST_PIECE_PIXELS) & (enclosed >= _LEAST_SHARE_ENCLOSED * sizes)
    is_lung[0] = False
    closed = ndimage.grey_closing(is_lung[pieces], _WIDEST_VESSEL_PIXELS)
    # Holes are vessels and lesions, unless they are as large as the heart or the liver's dome.
    lungs = closed | (_piece_sizes(~closed) < closed.sum() / 40)
    return Anatomy(grey, convex_hull(_without_arms(flesh, lungs)), lungs, padding, tissue)


def lung_masks(grey_zyx: Grey) -> Mask:
    """For lung-window slices, whole or cropped.

    Consolidation against the chest wall is left out; the trachea and gas in the gut are not.
    """
    masks = np.empty(grey_zyx.shape, bool)
    for mask, grey in zip(masks, grey_zyx, strict=True):
        mask[:] = resized(find_anatomy(grey).lungs_yx * np.uint8(255), grey.shape) > 127
    return masks
