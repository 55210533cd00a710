"""Where a scan's pixels lie in the patient.

Patient coordinates are LPS millimetres, as in DICOM PS3.3 C.7.6.2.1.1: x rises towards the
patient's left, y towards the back and z towards the head.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from core.errors import ChestrankError

Floats = NDArray[np.float64]
Vector = tuple[float, float, float]
Spacing = tuple[float | None, float | None, float | None]
Letters = tuple[str | None, str | None, str | None]

# The two ends of the patient's x, y and z axes, lower coordinate first.
AXIS_LETTERS = ("RL", "AP", "FH")
LETTER_PAIRS = (*AXIS_LETTERS, *(pair[::-1] for pair in AXIS_LETTERS))


@dataclass(frozen=True)
class Geometry:
    """None always means that the file does not say."""

    spacing_mm: Spacing = (None, None, None)
    """Between pixel centres along the array's z, y and x."""
    origin_lps_mm: Vector | None = None
    """The centre of the first pixel."""
    direction_zyx: tuple[Vector, Vector, Vector] | None = None
    """The LPS unit vector along which each array axis rises."""
    letters_zyx: Letters = (None, None, None)
    """The patient's side at the first and last index of each axis: "RL" is R at index 0."""

    def __post_init__(self) -> None:
        if len(self.spacing_mm) != 3 or not all(
            step is None or 0 < step < math.inf for step in self.spacing_mm
        ):
            raise ChestrankError(f"Spacing must be three positive lengths, not {self.spacing_mm}.")
        if not set(self.letters_zyx) <= {None, *LETTER_PAIRS}:
            raise ChestrankError(f"Edge letters must be of {LETTER_PAIRS}, not {self.letters_zyx}.")


def parse_axes[Number: (int, float)](
    option: str, text: str, number: Callable[[str], Number]
) -> tuple[Number, Number, Number]:
    parts = text.split(",")
    try:
        z, y, x = map(number, parts * 3 if len(parts) == 1 else parts)
    except ValueError:
        raise ChestrankError(f"{option} takes one number or three, Z,Y,X, not '{text}'.") from None
    return z, y, x
