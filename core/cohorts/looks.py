"""The little that the audit needs to know of a scan: about 4 kB."""

import hashlib
import json
import zlib
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from core.cohorts.likeness import SIDE
from core.imaging.scan import Scan
from core.imaging.window import apply_window, windows_for

_FRAME_GRID, _FRAME_DEPTH = 32, 3
_FRAME = np.pad(
    np.zeros((_FRAME_GRID - 2 * _FRAME_DEPTH,) * 2, bool), _FRAME_DEPTH, constant_values=True
)
_FRAME_PIXELS = int(_FRAME.sum())


@dataclass(frozen=True, eq=False)
class Look:
    digest: str  # of all its pixels
    shape_zyx: tuple[int, ...]
    modality: str  # blank where neither the header nor the unit says
    patient: str  # the header's, as a pseudonym
    thumbnail: NDArray[np.uint8]
    frame: NDArray[np.uint8]

    def to_bytes(self) -> bytes:
        """With zlib's checksum, so that `from_bytes` can tell what a power cut has damaged."""
        facts = json.dumps([self.digest, self.shape_zyx, self.modality, self.patient])
        return zlib.compress(self.thumbnail.tobytes() + self.frame.tobytes() + facts.encode(), 0)

    @classmethod
    def from_bytes(cls, packed: bytes) -> Self:
        content = zlib.decompress(packed)
        pixels = np.frombuffer(content, np.uint8, SIDE**2 + _FRAME_PIXELS)
        digest, shape, modality, patient = json.loads(content[len(pixels) :])
        thumbnail, frame = pixels[: SIDE**2].reshape(SIDE, SIDE), pixels[SIDE**2 :]
        return cls(digest, tuple(shape), modality, patient, thumbnail, frame)


def middle_slice(scan: Scan) -> Scan:
    """What stands for a volume in the audit and the gallery."""
    middle = len(scan.pixels_zyx) // 2
    return Scan(scan.pixels_zyx[middle : middle + 1], unit=scan.unit, windows=scan.windows)


def displayed(scan: Scan) -> Image.Image:
    flat = middle_slice(scan)
    return Image.fromarray(apply_window(flat.pixels_zyx[0], windows_for(flat)[0]))


def look_at(scan: Scan, film_yx: NDArray[np.uint8]) -> Look:
    """The frame is the outer tenth on each side. It is cut from the scan and given a contrast of
    its own: the film's contrast depends on the lungs, and would let them show through."""
    picture = Image.fromarray(middle_slice(scan).pixels_zyx[0].astype(np.float32))
    frame = np.asarray(picture.resize((_FRAME_GRID,) * 2, Image.Resampling.BOX))[_FRAME]
    return Look(
        digest=hashlib.sha256(scan.pixels_zyx.data).hexdigest()[:32],
        shape_zyx=scan.pixels_zyx.shape,
        modality="CT" if scan.unit == "HU" else scan.modality or "",
        patient=scan.patient_hash or "",
        thumbnail=np.asarray(Image.fromarray(film_yx).resize((SIDE, SIDE), Image.Resampling.BOX)),
        frame=np.rint(255 * (frame - frame.min()) / (np.ptp(frame) or 1)).astype(np.uint8),
    )
