"""Folders of CT slices to time, from the COVID-CT-MD series in the shared data."""

from pathlib import Path
from zipfile import ZipFile

import imagecodecs
import numpy as np
import pydicom
from pydicom.encaps import get_frame
from pydicom.uid import generate_uid

from benchmarks.race import DATA

_SERIES = DATA / "ct" / "series" / "covid_P002.zip"
_WITH_PRIVATE_TAGS = DATA / "dicom" / "ct_toshiba_lung_j2k.dcm"


def unpack_series(folder: Path) -> list[Path]:
    """The 67 JPEG lossless slices of 512 × 512, as they are."""
    with ZipFile(_SERIES) as archive:
        for name in archive.namelist():
            if name.endswith(".dcm"):
                (folder / Path(name).name).write_bytes(archive.read(name))
    return sorted(folder.glob("*.dcm"))


def write_series(folder: Path, slices: int) -> list[Path]:
    """A synthetic thin-slice series: the real slices, uncompressed and repeated with noise.

    Each keeps its own scanner header. The series has lost its private tags, so another chest
    CT's are added.
    """
    with ZipFile(_SERIES) as archive:
        names = (name for name in archive.namelist() if name.endswith(".dcm"))
        real = [pydicom.dcmread(archive.open(name)) for name in names]
    real.sort(key=lambda dataset: float(dataset.ImagePositionPatient[2]))
    private = [each for each in pydicom.dcmread(_WITH_PRIVATE_TAGS) if each.is_private]
    planes = [imagecodecs.jpeg8_decode(get_frame(dataset.PixelData, 0)) for dataset in real]
    random = np.random.default_rng(0)
    files = [folder / f"{z}.dcm" for z in range(slices)]
    for z, file in enumerate(files):
        nearest = z * len(real) // slices
        dataset, plane = real[nearest], planes[nearest]
        dataset.update({element.tag: element for element in private})
        noisy = plane + random.integers(20, size=plane.shape, dtype=plane.dtype)
        dataset.add_new("PixelData", "OW", noisy.clip(max=2**dataset.BitsStored - 1).tobytes())
        dataset.file_meta.TransferSyntaxUID = pydicom.uid.ExplicitVRLittleEndian
        dataset.file_meta.MediaStorageSOPInstanceUID = dataset.SOPInstanceUID = generate_uid()
        dataset.ImagePositionPatient[2] = dataset.SliceLocation = z
        dataset.InstanceNumber = z + 1
        dataset.save_as(file)
    return files
