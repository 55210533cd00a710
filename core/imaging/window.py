"""Display windows: which values run from black to white."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from core.errors import ChestrankError

if TYPE_CHECKING:
    from core.imaging.scan import Scan


@dataclass(frozen=True)
class Window:
    name: str
    centre: float
    width: float

    def __post_init__(self) -> None:
        if not (math.isfinite(self.centre) and 0 < self.width < math.inf):
            raise ChestrankError(
                f"A window needs a finite centre and a positive width, "
                f"not centre {self.centre} and width {self.width}."
            )

    @classmethod
    def between(cls, name: str, black: float, white: float) -> Self:
        return cls(name, (float(black) + float(white)) / 2, float(white) - float(black) or 1.0)


LUNG = Window("Lung", -600, 1500)
MEDIASTINUM = Window("Mediastinum", 40, 400)
BONE = Window("Bone", 400, 1800)
CT_PRESETS = (LUNG, MEDIASTINUM, BONE)
EIGHT_BIT = Window.between("As stored", 0, 255)

_AUTOMATIC_PERCENTILES = (0.5, 99.5)
_SAMPLES_PER_AXIS = (16, 256, 256)


def windows_for(scan: Scan) -> tuple[Window, ...]:
    """The windows to offer, the default first."""
    if scan.unit == "HU":
        return (*CT_PRESETS, *scan.windows)
    stored = (EIGHT_BIT,) if scan.pixels_zyx.dtype == np.uint8 else ()
    return (*scan.windows, *stored, automatic_window(scan.pixels_zyx))


def automatic_window(pixels_zyx: NDArray[Any]) -> Window:
    """Spans all but the extreme values, so that a marker or an implant cannot flatten the rest."""
    steps = np.maximum(np.array(pixels_zyx.shape) // _SAMPLES_PER_AXIS, 1)
    sample = pixels_zyx[:: steps[0], :: steps[1], :: steps[2]]
    black, white = np.percentile(sample.astype(np.float64), _AUTOMATIC_PERCENTILES)
    if black == white:
        black, white = pixels_zyx.min(), pixels_zyx.max()
    return Window.between("Automatic", black, white)


def apply_window(pixels: NDArray[Any], window: Window) -> NDArray[np.uint8]:
    """Grey levels for pixels of any shape: LINEAR_EXACT of DICOM PS3.3 C.11.2.1.3.2."""
    if window == EIGHT_BIT and pixels.dtype == np.uint8:
        return pixels.copy()
    levels = pixels.astype(np.float32)
    levels -= window.centre - window.width / 2
    levels *= 255 / window.width
    np.rint(levels.clip(0, 255, out=levels), out=levels)
    return levels.astype(np.uint8)
