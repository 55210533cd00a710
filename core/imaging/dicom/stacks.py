"""Decides which frames form one scan, and in what order."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable
from functools import cache
from itertools import pairwise
from pathlib import PurePosixPath

import numpy as np

from core.imaging.dicom.elements import numbers, text
from core.imaging.dicom.frames import Frame
from core.imaging.found import Skipped
from core.imaging.geometry import Floats
from core.imaging.placement import slice_normal

Stack = list[Frame]

_CROSS_SECTIONAL = ("CT", "MR", "PT")
_PROJECTIONS = ("CR", "DX", "MG", "RF", "RG", "XA")
_SERIES_KEYWORDS = ("PatientID", "StudyInstanceUID", "Modality")
_STACK_KEYWORDS = ("SeriesNumber", "PhotometricInterpretation")
_SAME_GRID_TOLERANCE = 1e-3
_SAME_PLACE_MM = 0.01
# Each image of a rotating view has a grid of its own, so comparing them all would be quadratic.
_GRIDS_COMPARED = 64


def sort_into_stacks(frames: Stack, skipped: list[Skipped]) -> list[Stack]:
    stacks: list[Stack] = []
    for series in _grouped(frames, _series_key):
        if not all(frame.is_localiser for frame in series):
            reason = "It is a localiser filed among a series' slices, and was left out of them."
            _skip((frame for frame in series if frame.is_localiser), reason, skipped)
            series = [frame for frame in series if not frame.is_localiser]
        modality = text(series[0].header.dataset, "Modality").upper()
        for alike in _on_one_grid(series):
            is_placed = alike[0].position and alike[0].orientation
            if alike[0].is_localiser or modality in _PROJECTIONS:
                stacks += _grouped(alike, _file)
            elif is_placed:
                stacks += _by_position(alike, skipped)
            elif modality in _CROSS_SECTIONAL and _is_numbered(alike):
                stacks.append(sorted(alike, key=_instance_number))
            else:
                stacks += _grouped(alike, _file)
    return stacks


def direction_yx(frame: Frame) -> Floats:
    cosines = np.reshape(frame.orientation, (2, 3))[::-1]
    return np.asarray(cosines / np.linalg.norm(cosines, axis=1, keepdims=True), np.float64)


def _series_key(frame: Frame) -> Hashable:
    """Anonymisers blank or reuse series UIDs, so the UID alone is not trusted."""
    dataset = frame.header.dataset
    series = text(dataset, "SeriesInstanceUID") or _folder(frame)
    return (series, *(text(dataset, keyword) for keyword in _SERIES_KEYWORDS))


def _on_one_grid(series: Stack) -> list[Stack]:
    seen: deque[tuple[float, ...]] = deque(maxlen=_GRIDS_COMPARED)

    @cache
    def first_like(grid: tuple[float, ...]) -> tuple[float, ...]:
        near = next((other for other in seen if _is_near(grid, other)), None)
        if near is None:
            seen.append(near := grid)
        return near

    def key(frame: Frame) -> Hashable:
        near = first_like(frame.orientation + frame.spacing_yx_mm)
        labels = (text(frame.header.dataset, keyword) for keyword in _STACK_KEYWORDS)
        return (near, frame.size_yx, bool(frame.position), *labels)

    return _grouped(series, key)


def _is_near(one: tuple[float, ...], other: tuple[float, ...]) -> bool:
    return len(one) == len(other) and all(
        abs(a - b) < _SAME_GRID_TOLERANCE for a, b in zip(one, other, strict=True)
    )


def _by_position(frames: Stack, skipped: list[Skipped]) -> list[Stack]:
    """Sorted along the normal. Places that were scanned again make further stacks."""
    normal = slice_normal(direction_yx(frames[0]))
    depth = {frame: float(normal @ frame.position) for frame in frames}
    ordered = sorted(frames, key=depth.__getitem__)
    places = [ordered[:1]]
    for previous, frame in pairwise(ordered):
        if depth[frame] - depth[previous] > _SAME_PLACE_MM:
            places.append([])
        places[-1].append(frame)
    if len(places) == len(frames):
        return [ordered]

    places = [_without_copies(place, skipped) for place in places]
    if any(len(place) > 1 for place in places):
        for pass_of in (_acquisition_number, _folder):
            if all(len(set(map(pass_of, place))) == len(place) for place in places):
                return _grouped((frame for place in places for frame in place), pass_of)
    visit = {f: n for place in places for n, f in enumerate(sorted(place, key=_instance_number))}
    return _grouped(visit, visit.__getitem__)


def _without_copies(place: Stack, skipped: list[Skipped]) -> Stack:
    def identity(frame: Frame) -> Hashable:
        instance = text(frame.header.dataset, "SOPInstanceUID")
        return (instance, frame.index, _instance_number(frame)) if instance else frame

    instances = _grouped(place, identity)
    copies = (copy for instance in instances for copy in instance[1:])
    _skip(copies, "It is a second copy of an image that was already read.", skipped)
    return [instance[0] for instance in instances]


def _is_numbered(frames: Stack) -> bool:
    instances = {_instance_number(frame) for frame in frames}
    return () not in instances and len(instances) == len(frames)


def _instance_number(frame: Frame) -> tuple[float, ...]:
    return numbers(frame.header.dataset, "InstanceNumber", 1)


def _acquisition_number(frame: Frame) -> Hashable:
    return numbers(frame.header.dataset, "AcquisitionNumber", 1)


def _folder(frame: Frame) -> Hashable:
    return PurePosixPath(frame.header.source.name).parent


def _grouped(frames: Iterable[Frame], key: Callable[[Frame], Hashable]) -> list[Stack]:
    groups = defaultdict(list)
    for frame in frames:
        groups[key(frame)].append(frame)
    return list(groups.values())


def _skip(frames: Iterable[Frame], reason: str, skipped: list[Skipped]) -> None:
    skipped += [Skipped(file[0].header.source.name, reason) for file in _grouped(frames, _file)]


def _file(frame: Frame) -> Hashable:
    return frame.header
