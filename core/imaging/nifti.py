"""NIfTI in and out. Its coordinates are RAS, and its first axis runs fastest."""

import io
from dataclasses import replace
from typing import Any, BinaryIO

import imagecodecs
import nibabel
import numpy as np

from core.errors import ChestrankError
from core.imaging.found import Found
from core.imaging.geometry import Geometry, Spacing
from core.imaging.placement import Layout, place
from core.imaging.planes import Planes
from core.imaging.scan import Pixels, Scan

_RAS_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])
_MM_PER_UNIT = {"meter": 1000.0, "micron": 0.001}
_HU_INTENT = b"HU"
# Bands of equal width in HU: air and lung, the sparse middle, and soft tissue.
_AIR, _BETWEEN, _TISSUE = (-1050, -750), (-600, -300), (-150, 150)
_LEAST_SHARE = 0.02


def read_nifti(stream: BinaryIO | io.BufferedIOBase, name: str) -> Found:
    header = _read_header(stream)
    columns, rows, slices, *others = (*map(int, header.get_data_shape()), 1, 1)
    dtype = header.get_data_dtype()
    if any(side != 1 for side in others) or dtype.kind not in "iuf":
        raise ChestrankError("It is not one grey volume. Save each volume as a file of its own.")
    planes = Planes((slices, rows, columns))
    slope, intercept = header.get_slope_inter()
    stream.seek(max(header.get_data_offset(), header.single_vox_offset))
    for z in range(slices):
        plane = np.frombuffer(stream.read(rows * columns * dtype.itemsize), dtype)
        if (slope, intercept) not in ((None, None), (1, 0)):
            plane = plane.astype(np.float64) * slope + intercept
        planes.put(z, plane.reshape(rows, columns))
    stream.read(1)  # gzip checks its checksum on reaching the end

    mm = _MM_PER_UNIT.get(header.get_xyzt_units()[0], 1.0)
    if header["sform_code"] or header["qform_code"]:
        layout = _layout(mm * (_RAS_LPS @ header.get_best_affine()), slices)
        spacing = layout.spacing_mm
        pixels, geometry, notes = place(planes.take(), layout)
    else:
        spacing = _bare_spacing(header, mm, slices)
        pixels, geometry = planes.take(), Geometry(spacing)
        notes = ["The file does not say how the patient lies, so left and right are unknown."]
    is_labelled = header["intent_name"] == _HU_INTENT
    if is_inferred := not is_labelled and _looks_like_hu(pixels):
        notes.append("Taken for a CT in HU, since its values gather at those of air and tissue.")
    scan = Scan(pixels, geometry, notes=(*notes, *planes.notes))
    if is_labelled or is_inferred:
        scan = replace(scan, modality="CT", unit="HU")
    return Found(scan, planes.describe(scan, spacing), (name,))


def nifti_bytes(scan: Scan, heat_zyx: Pixels | None = None, *, compress: bool = True) -> bytes:
    """A .nii.gz or .nii file of the scan, or of a heat map that lies on the scan's grid."""
    if heat_zyx is not None and heat_zyx.shape != scan.pixels_zyx.shape:
        raise ChestrankError(
            f"The heat map is {heat_zyx.shape} but the scan is {scan.pixels_zyx.shape}. "
            "Resample the map to the scan's grid first."
        )
    values = scan.pixels_zyx if heat_zyx is None else heat_zyx.astype(np.float32, copy=False)
    image = nibabel.Nifti1Image(values.T, None)
    header, geometry = image.header, scan.geometry
    # Zero stands for an unknown spacing.
    steps_xyz = np.array([step or 0.0 for step in geometry.spacing_mm[::-1]])
    header["pixdim"][1:4] = steps_xyz
    header.set_xyzt_units("mm")
    if geometry.direction_zyx and steps_xyz[:2].all():
        affine = np.eye(4)
        affine[:3, :3] = np.transpose(geometry.direction_zyx[::-1]) * np.where(
            steps_xyz, steps_xyz, 1
        )
        affine[:3, 3] = geometry.origin_lps_mm or 0
        image.set_qform(_RAS_LPS @ affine, "scanner")
        image.set_sform(_RAS_LPS @ affine, "scanner")
    if heat_zyx is None and scan.unit == "HU":
        header["intent_name"] = _HU_INTENT
    content = image.to_bytes()
    return bytes(imagecodecs.gzip_encode(content, level=1)) if compress else content


def _read_header(stream: BinaryIO | io.BufferedIOBase) -> Any:
    # Unchecked, because nibabel's check turns an unknown spacing into 1 mm.
    start = stream.read(nibabel.Nifti1Header.sizeof_hdr)
    if start[4:7] != b"n+2":
        return nibabel.Nifti1Header(start, check=False)
    rest = stream.read(nibabel.Nifti2Header.sizeof_hdr - len(start))
    return nibabel.Nifti2Header(start + rest, check=False)


def _layout(affine_lps_mm: Pixels, slices: int) -> Layout:
    across, down, through, origin = affine_lps_mm[:3].T
    y, x = (float(np.linalg.norm(step)) for step in (down, across))
    if not np.isfinite(affine_lps_mm).all() or not np.linalg.det(affine_lps_mm[:3, :3]):
        raise ChestrankError("Its orientation matrix is not valid. Convert the scan again.")
    positions = origin + np.outer(np.arange(slices), through)
    return Layout(np.array([down / y, across / x]), (round(y, 6), round(x, 6)), positions)


def _bare_spacing(header: Any, mm: float, slices: int) -> Spacing:
    steps = header["pixdim"][1:4]
    if (steps == 1).all() and header.get_xyzt_units()[0] == "unknown":
        return (None, None, None)  # a writer's default, not a measurement
    x, y, z = (round(float(step) * mm, 6) if step > 0 else None for step in steps)
    return (z if slices > 1 else None, y, x)


def _looks_like_hu(pixels: Pixels) -> bool:
    """NIfTI has no field for the unit. Only CT has two peaks, at −1000 and at 0."""
    sample = pixels[:: len(pixels) // 16 + 1, ::2, ::2]
    air, between, tissue = (
        ((sample >= low) & (sample < high)).mean() for low, high in (_AIR, _BETWEEN, _TISSUE)
    )
    return bool(min(air, tissue) > max(_LEAST_SHARE, 1.5 * between))
