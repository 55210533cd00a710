"""Gathers decoded slices into one array, and measures them on the way."""

import threading
from collections.abc import Sequence

import numpy as np

from core.errors import ChestrankError
from core.imaging.found import DAMAGED, Description
from core.imaging.geometry import Spacing
from core.imaging.limits import check_shape
from core.imaging.scan import PIXEL_TYPES, Pixels, Scan

_LARGEST_VALUE = float(np.finfo(np.float32).max)
_RANGES = {"uint8": (0, 2**8 - 1), "int16": (-(2**15), 2**15 - 1), "uint16": (0, 2**16 - 1)}
_LUMA_RGB = np.array([0.299, 0.587, 0.114], np.float32)  # ITU-R BT.601


class Planes:
    """A volume being filled, from any number of threads, in the smallest type that is exact.

    With `invert_about`, a value v is held as `invert_about` − v.
    """

    def __init__(self, shape_zyx: tuple[int, int, int], invert_about: float | None = None) -> None:
        check_shape(shape_zyx)
        self._shape = shape_zyx
        self._invert_about = invert_about
        self._lock = threading.Lock()
        self._pixels: Pixels | None = None
        self._types = list(PIXEL_TYPES)
        self._written: dict[int, tuple[float, float, float]] = {}
        self._notes: set[str] = set()

    def put(self, z: int, plane: Pixels) -> None:
        """Takes modality values, y-x or y-x-RGB."""
        if plane.dtype.kind == "f" and not (finite := np.isfinite(plane)).all():
            plane = np.where(finite, plane, plane.min(where=finite, initial=0))
            self._notes.add("Some pixels were not numbers, and are shown as background.")
        low, high = float(plane.min()), float(plane.max())
        if max(-low, high) > _LARGEST_VALUE:
            raise ChestrankError(DAMAGED)
        written = (low, high, _mean(plane))
        if plane.ndim == 3:
            if (plane != plane[..., :1]).any():
                self._notes.add("The image was in colour, and was made grey.")
            plane = np.rint(plane @ _LUMA_RGB)
            low, high = float(plane.min()), float(plane.max())
        if self._invert_about is not None:
            plane = _mirrored(plane, self._invert_about)
            low, high = self._invert_about - high, self._invert_about - low
            if not max(-low, high) <= _LARGEST_VALUE:
                raise ChestrankError(DAMAGED)
        whole = plane.dtype.kind != "f" or bool((plane == np.rint(plane)).all())
        with self._lock:
            self._types = [name for name in self._types if _holds(name, low, high, whole)]
            if self._pixels is None:
                self._pixels = np.zeros(self._shape, self._types[0])
            pixels = self._pixels = self._widened(self._pixels)
        pixels[z] = plane
        with self._lock:
            if self._pixels is not pixels:  # another thread widened the type meanwhile
                self._pixels[z] = plane
            self._written[z] = written

    def _widened(self, pixels: Pixels) -> Pixels:
        """Copies the filled slices alone, as the others take no memory until they are touched."""
        if pixels.dtype == self._types[0]:
            return pixels
        wider = np.zeros(self._shape, self._types[0])
        for z in self._written:
            wider[z] = pixels[z]
        return wider

    @property
    def filled(self) -> list[int]:
        return sorted(self._written)

    @property
    def notes(self) -> Sequence[str]:
        return sorted(self._notes)

    def take(self) -> Pixels:
        """Hands over the filled slices and lets go of them, so that a later copy can free them."""
        pixels, self._pixels = self._pixels, None
        assert pixels is not None
        for target, z in enumerate(self.filled):
            if target != z:
                pixels[target] = pixels[z]
        return pixels[: len(self._written)]

    def describe(self, scan: Scan, spacing_mm: Spacing) -> Description:
        lows, highs, means = zip(*self._written.values(), strict=True)
        shape = (len(means), *self._shape[1:])
        values = (min(lows), max(highs), sum(means) / len(means))
        return Description(scan.modality, shape, spacing_mm, scan.unit, *values, scan.notes)


def _is_narrow(plane: Pixels) -> bool:
    return plane.dtype.kind in "iu" and plane.itemsize <= 2


def _mirrored(plane: Pixels, about: float) -> Pixels:
    is_exact = _is_narrow(plane) and float(about).is_integer() and abs(about) < 2**30
    return np.subtract(np.int32(about) if is_exact else np.float64(about), plane)


def _mean(plane: Pixels) -> float:
    """A column of 16-bit values cannot overflow 32 bits, which add up faster than floats."""
    columns: Pixels = plane.sum(axis=0, dtype="int32" if _is_narrow(plane) else "float64")
    return float(columns.sum(dtype=np.float64)) / plane.size


def _holds(dtype: str, low: float, high: float, whole: bool) -> bool:
    if dtype == "float32":
        return True
    least, most = _RANGES[dtype]
    return whole and least <= low and high <= most
