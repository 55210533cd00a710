"""From stored values to modality values (PS3.3 C.11.1), and the file's windows (C.11.2)."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from pydicom import Dataset

from core.errors import ChestrankError
from core.imaging.dicom.elements import numbers, text, values
from core.imaging.scan import Pixels
from core.imaging.window import Window


@dataclass(frozen=True, eq=False)
class Lut:
    first: int
    table: Pixels


@dataclass(frozen=True, eq=False)
class Rescale:
    slope: float
    intercept: float
    lut: Lut | None
    unit: str | None
    """As declared, which may be blank; None if the file gives no rescale at all."""

    def __call__(self, stored: Pixels) -> Pixels:
        if self.lut:
            return self.lut.table.take(stored.astype(np.int64) - self.lut.first, mode="clip")
        if stored.ndim == 3 or (self.slope, self.intercept) == (1, 0):
            return stored
        # 16-bit values with a whole intercept, as nearly all CT has, stay in fast exact integers.
        if self.slope == 1 and self.intercept.is_integer() and stored.itemsize <= 2:
            return _shifted(stored, int(self.intercept))
        return stored.astype(np.float64) * self.slope + self.intercept


def _shifted(stored: Pixels, by: int) -> Pixels:
    """A stored value that int16 cannot hold wraps round, and the sum wraps back."""
    ends = (by, int(stored.min()) + by, int(stored.max()) + by)
    shifted: Pixels = stored.astype(np.int16 if max(map(abs, ends)) < 2**15 else np.int64)
    shifted += by
    return shifted


def read_rescale(holder: Dataset) -> Rescale:
    if luts := _luts(holder, "ModalityLUTSequence"):
        return Rescale(
            1.0, 0.0, luts[0], text(holder.ModalityLUTSequence[0], "ModalityLUTType") or "US"
        )
    slope = numbers(holder, "RescaleSlope", 1) if "RescaleSlope" in holder else (1.0,)
    intercept = numbers(holder, "RescaleIntercept", 1)
    if not any(slope):
        return Rescale(1.0, 0.0, None, None)
    unit = text(holder, "RescaleType").upper() if intercept else None
    return Rescale(slope[0], intercept[0] if intercept else 0.0, None, unit)


def inversion_pivot(dataset: Dataset, rescale: Rescale) -> float:
    """The lowest plus the highest possible value: p − v mirrors that range onto itself."""
    if rescale.lut:
        return float(rescale.lut.table.min()) + float(rescale.lut.table.max())
    (bits,) = numbers(dataset, "BitsStored", 1) or (0,)
    stored = -1 if dataset.get("PixelRepresentation") else 2**bits - 1
    return rescale.slope * stored + 2 * rescale.intercept


def read_windows(holder: Dataset, invert_about: float | None) -> tuple[Window, ...]:
    """Numbered, not named: a window's explanation is free text."""
    spans = list(zip(numbers(holder, "WindowCenter"), numbers(holder, "WindowWidth"), strict=False))
    for lut in _luts(holder, "VOILUTSequence"):
        # A straight ramp over the stretch in which the table changes stands in for its curve.
        if (changes := np.flatnonzero(np.diff(lut.table))).size:
            low, high = lut.first + int(changes[0]), lut.first + int(changes[-1]) + 1
            spans.append(((low + high) / 2, high - low))
    windows: list[Window] = []
    for centre, width in dict.fromkeys(spans):
        held = centre if invert_about is None else invert_about - centre
        with suppress(ChestrankError):
            windows.append(Window(f"File window {len(windows) + 1}", held, width))
    return tuple(windows)


def _luts(holder: Dataset, keyword: str) -> list[Lut]:
    """PS3.3 C.11.1.1.1: a count of 0 means 65,536, and 8-bit entries may be packed or not."""
    luts = []
    for item in values(holder, keyword):
        descriptor, entries = numbers(item, "LUTDescriptor", 3), values(item, "LUTData")
        if not descriptor or not entries:
            continue
        count = int(descriptor[0]) % 2**16 or 2**16
        if isinstance(entries[0], bytes):
            word = "<u2" if item.original_encoding[1] else ">u2"
            table = np.frombuffer(entries[0], word if len(entries[0]) >= 2 * count else "u1")
        else:
            table = np.array(entries)
        luts.append(Lut(int(descriptor[1]), table[:count].astype(np.int32)))
    return luts
