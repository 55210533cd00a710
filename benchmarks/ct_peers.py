"""A folder of DICOM slices to a network's input, by chestrank and by each peer.

All clip to −1000…400 HU, resize to 64 × 128 × 128 and z-score. The peers interpolate linearly
between the nearest voxels, which is their fastest sound choice. chestrank averages over all the
voxels that a new one covers, so noise and edges differ. The difference is the mean absolute one,
in standard deviations of the volume.
"""

from pathlib import Path

import numpy as np
import SimpleITK
import torchio

from benchmarks.monai_peer import transforms
from benchmarks.race import Result, race
from core.imaging.intake import read_scan
from core.imaging.scan import Pixels
from models.volume import prepare_volume

_SHAPE_ZYX = (64, 128, 128)
_SIZE_XYZ = _SHAPE_ZYX[::-1]
_LOW_HU, _HIGH_HU = -1000, 400
_TOLERANCE = 0.08


def _simpleitk(folder: Path) -> Pixels:
    reader = SimpleITK.ImageSeriesReader()
    reader.SetFileNames(reader.GetGDCMSeriesFileNames(str(folder)))
    image = reader.Execute()
    steps = np.divide(image.GetSize(), _SIZE_XYZ)
    small = SimpleITK.Resample(
        image,
        _SIZE_XYZ,
        interpolator=SimpleITK.sitkLinear,
        outputOrigin=image.TransformContinuousIndexToPhysicalPoint(((steps - 1) / 2).tolist()),
        outputSpacing=(steps * image.GetSpacing()).tolist(),
        outputDirection=image.GetDirection(),
        outputPixelType=SimpleITK.sitkFloat32,
    )
    # Each peer clips after shrinking, where it costs least.
    clipped = SimpleITK.Clamp(small, lowerBound=_LOW_HU, upperBound=_HIGH_HU)
    return np.asarray(SimpleITK.GetArrayFromImage(SimpleITK.Normalize(clipped)))


def race_on(folder: Path, rounds: int) -> Result:
    by_torchio = torchio.Compose(
        [
            torchio.Resize(_SIZE_XYZ, copy=False),
            torchio.Clamp(_LOW_HU, _HIGH_HU, copy=False),
            torchio.ZNormalization(copy=False),
        ],
        copy=False,
    )
    by_monai = transforms.Compose(
        [
            transforms.LoadImage(image_only=True, ensure_channel_first=True),
            transforms.Orientation("LPS"),
            transforms.Resize(_SIZE_XYZ, mode="trilinear"),
            transforms.ScaleIntensityRange(_LOW_HU, _HIGH_HU, 0, 1, clip=True),
            transforms.NormalizeIntensity(),
        ]
    )
    return race(
        lambda: prepare_volume(read_scan(folder), _SHAPE_ZYX),
        {
            "SimpleITK": lambda: _simpleitk(folder),
            "TorchIO": lambda: by_torchio(torchio.ScalarImage(folder)).numpy()[0].T,
            "MONAI": lambda: by_monai(folder).numpy()[0].T,
        },
        difference=lambda ours, theirs: np.abs(ours - theirs).mean(dtype=float),
        tolerance=_TOLERANCE,
        rounds=rounds,
    )
