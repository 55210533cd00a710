"""Synthetic scans with known answers, and writers that store them as scanners do."""

import zipfile
from pathlib import Path

import numpy as np
import SimpleITK
from pydicom import Dataset, FileMetaDataset, config, uid
from pydicom.datadict import dictionary_VR
from pydicom.dataelem import DataElement

AIR_HU, LUNG_HU, TISSUE_HU, MARKER_HU = -1000, -850, 40, 1200
SPACING_MM = (2.5, 0.8, 0.6)
ORIGIN_LPS_MM = (-20.0, -30.0, 100.0)
AXIAL = (1, 0, 0, 0, 1, 0)


def chest_hu(shape_zyx=(8, 40, 48)):
    """A body with two lungs, in LPS. One marker lies high up, at the front, on the left."""
    y, x = np.meshgrid(*(np.linspace(-1, 1, side) for side in shape_zyx[1:]), indexing="ij")
    plane = np.where((x / 0.9) ** 2 + (y / 0.8) ** 2 < 1, TISSUE_HU, AIR_HU)
    plane[((abs(x) - 0.42) / 0.28) ** 2 + (y / 0.5) ** 2 < 1] = LUNG_HU
    volume = np.tile(plane.astype(np.int16), (shape_zyx[0], 1, 1))
    volume[marker_zyx(shape_zyx)] = MARKER_HU
    return volume


def marker_zyx(shape_zyx=(8, 40, 48)):
    slices, rows, columns = shape_zyx
    return (slices * 3 // 4, rows // 3, columns * 3 // 4)


def item(**elements):
    """A data set that takes values a scanner should not write. None leaves an element out."""
    dataset = Dataset()
    for keyword, value in elements.items():
        if value is not None:
            value = list(value) if isinstance(value, tuple | np.ndarray) else value
            vr = dictionary_VR(keyword)[:2]
            if vr == "DS":
                value = [v if isinstance(v, str) else f"{v:.9g}" for v in np.ravel(value).tolist()]
            dataset.add(DataElement(keyword, vr, value, validation_mode=config.IGNORE))
    return dataset


def dicom(stored, **elements):
    """A radiograph, unless `elements` say otherwise. `stored` is y-x, or frames of y-x."""
    defaults = {
        "SOPClassUID": uid.DigitalXRayImageStorageForPresentation,
        "SOPInstanceUID": uid.generate_uid(),
        "StudyInstanceUID": "1.2.3",
        "SeriesInstanceUID": "1.2.3.4",
        "PatientID": "SYNTHETIC",
        "Modality": "DX",
        "Rows": stored.shape[-2],
        "Columns": stored.shape[-1],
        "NumberOfFrames": len(stored) if stored.ndim == 3 else None,
        "SamplesPerPixel": 1,
        "PhotometricInterpretation": "MONOCHROME2",
        "BitsAllocated": 8 * stored.itemsize,
        "BitsStored": 8 * stored.itemsize,
        "HighBit": elements.get("BitsStored", 8 * stored.itemsize) - 1,
        "PixelRepresentation": int(stored.dtype.kind == "i"),
    }
    dataset = item(**defaults | elements)
    dataset.add_new("PixelData", "OW", stored.tobytes())
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    return dataset


def save(dataset, path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)
    return path


def write_dicom(path, stored, **elements):
    return save(dicom(stored, **elements), path)


def write_ct_slice(path, plane_hu, **elements):
    defaults = {
        "SOPClassUID": uid.CTImageStorage,
        "Modality": "CT",
        "ImageType": ("ORIGINAL", "PRIMARY", "AXIAL"),
        "ImagePositionPatient": ORIGIN_LPS_MM,
        "ImageOrientationPatient": AXIAL,
        "PixelSpacing": SPACING_MM[1:],
        "SliceThickness": 1,
        "RescaleSlope": 1,
        "RescaleIntercept": -1024,
    }
    return write_dicom(path, (plane_hu + 1024).astype(np.uint16), **defaults | elements)


def write_ct_series(folder, volume_hu, positions_lps_mm=None, **elements):
    """One file a slice. Neither names nor instance numbers follow the positions."""
    if positions_lps_mm is None:
        positions_lps_mm = axial_positions(np.arange(len(volume_hu)) * SPACING_MM[0])
    numbers = np.random.default_rng(0).permutation(len(volume_hu)).tolist()
    for plane, position, number in zip(volume_hu, positions_lps_mm, numbers, strict=True):
        placed = {"ImagePositionPatient": position, "InstanceNumber": number + 1}
        write_ct_slice(Path(folder) / f"IM{number}", plane, **placed | elements)
    return folder


def axial_positions(depths_mm):
    return np.add(ORIGIN_LPS_MM, np.outer(depths_mm, (0, 0, 1)))


def write_nifti(path, volume_zyx, orientation="LPS"):
    """Written by SimpleITK, which shares no code with the reader."""
    image = SimpleITK.GetImageFromArray(volume_zyx)
    image.SetSpacing(SPACING_MM[::-1])
    image.SetOrigin(ORIGIN_LPS_MM)
    SimpleITK.WriteImage(SimpleITK.DICOMOrient(image, orientation), path)
    return path


def write_zip(path, folder):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in sorted(Path(folder).rglob("*")):
            archive.write(file, file.relative_to(folder))
    return path


def brightest_lps_mm(scan):
    """Where the scan's geometry puts its brightest pixel."""
    index = np.unravel_index(scan.pixels_zyx.argmax(), scan.pixels_zyx.shape)
    geometry = scan.geometry
    offset_mm = np.multiply(index, [step or 0 for step in geometry.spacing_mm])
    return geometry.origin_lps_mm + offset_mm @ geometry.direction_zyx


def marker_lps_mm(shape_zyx=(8, 40, 48)):
    return np.add(ORIGIN_LPS_MM, np.multiply(marker_zyx(shape_zyx), SPACING_MM)[::-1])
