"""One record for each image in a file, the same for classic and enhanced DICOM."""

import math
from dataclasses import dataclass
from typing import BinaryIO

from pydicom import Dataset

from core.imaging.dicom.elements import numbers, text, values
from core.imaging.dicom.header import Header, read_header
from core.imaging.dicom.values import Rescale, read_rescale
from core.imaging.limits import check_shape
from core.imaging.sources import Source

_COSINE_TOLERANCE = 0.02


@dataclass(frozen=True, eq=False, repr=False)
class Frame:
    """An empty tuple stands for a value that is absent or not valid."""

    header: Header
    index: int
    frames_in_file: int
    size_yx: tuple[int, int]
    groups: tuple[Dataset, ...]
    """Its own and its file's shared functional groups, where it has them."""
    position: tuple[float, ...]
    orientation: tuple[float, ...]
    spacing_yx_mm: tuple[float, ...]
    is_spacing_at_detector: bool
    rescale: Rescale
    is_localiser: bool

    def macro(self, sequence: str) -> Dataset:
        return _macro(self.groups, sequence, self.header.dataset)


def read_frames(source: Source, stream: BinaryIO) -> list[Frame]:
    header = read_header(source, stream)
    dataset = header.dataset
    count = int(float(text(dataset, "NumberOfFrames") or 0)) or 1
    (rows,), (columns,) = values(dataset, "Rows"), values(dataset, "Columns")
    size_yx = (int(rows), int(columns))
    check_shape((count, *size_yx))
    shared = values(dataset, "SharedFunctionalGroupsSequence")
    per_frame = values(dataset, "PerFrameFunctionalGroupsSequence")
    is_localiser = "LOCALIZER" in text(dataset, "ImageType").upper()

    def frame(index: int) -> Frame:
        groups = (*per_frame[index : index + 1], *shared)
        # One position for many frames says nothing of where the others are.
        placed = _macro(groups[:1], "PlanePositionSequence", dataset)
        has_position = count == 1 or (index < len(per_frame) and placed is not dataset)
        spacing = _spacing(_macro(groups, "PixelMeasuresSequence", dataset), "PixelSpacing")
        at_detector = () if spacing else _spacing(dataset, "ImagerPixelSpacing")
        return Frame(
            header=header,
            index=index,
            frames_in_file=count,
            size_yx=size_yx,
            groups=groups,
            position=numbers(placed, "ImagePositionPatient", 3) if has_position else (),
            orientation=_orientation(_macro(groups, "PlaneOrientationSequence", dataset)),
            spacing_yx_mm=spacing or at_detector,
            is_spacing_at_detector=bool(at_detector),
            rescale=read_rescale(_macro(groups, "PixelValueTransformationSequence", dataset)),
            is_localiser=is_localiser,
        )

    return [frame(index) for index in range(count)]


def _macro(groups: tuple[Dataset, ...], sequence: str, top_level: Dataset) -> Dataset:
    """Enhanced files keep in functional groups what others keep at the top: PS3.3 C.7.6.16."""
    return next((item for group in groups for item in values(group, sequence)), top_level)


def _spacing(holder: Dataset, keyword: str) -> tuple[float, ...]:
    """Between rows, then between columns: PS3.3 10.7.1.3."""
    spacing = numbers(holder, keyword, 2)
    return spacing if all(step > 0 for step in spacing) else ()


def _orientation(holder: Dataset) -> tuple[float, ...]:
    cosines = numbers(holder, "ImageOrientationPatient", 6)
    across, down = cosines[:3], cosines[3:]
    overlap = sum(a * b for a, b in zip(across, down, strict=True))
    errors = (math.hypot(*across) - 1, math.hypot(*down) - 1, overlap)
    return cosines if max(map(abs, errors)) < _COSINE_TOLERANCE else ()
