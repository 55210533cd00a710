from dataclasses import replace

import numpy as np
import pytest

from core.errors import ChestrankError
from core.imaging.intake import read_scan
from core.imaging.resample import resample_to_shape, resample_to_spacing
from core.imaging.scan import Scan
from tests.imaging.phantoms import chest_hu, write_ct_series


@pytest.fixture
def scan(tmp_path):
    return read_scan(write_ct_series(tmp_path, chest_hu()))


def coordinates_lps_mm(scan):
    geometry, indices = scan.geometry, np.moveaxis(np.indices(scan.pixels_zyx.shape), 0, -1)
    return geometry.origin_lps_mm + (indices * geometry.spacing_mm) @ geometry.direction_zyx


@pytest.mark.parametrize(
    ("resample", "target", "shape", "spacing_mm"),
    [
        (resample_to_spacing, (1, 1, 1), (20, 32, 29), (1, 1, 1)),
        (resample_to_spacing, (None, 1.6, 0.3), (8, 20, 96), (2.5, 1.6, 0.3)),
        (resample_to_shape, (16, 20, 12), (16, 20, 12), (1.25, 1.6, 2.4)),
    ],
)
def test_values_keep_their_place_in_the_patient(scan, resample, target, shape, spacing_mm):
    def field(on):
        return coordinates_lps_mm(on) @ (1, 2, 3)

    result = resample(replace(scan, pixels_zyx=field(scan).astype(np.float32)), target)
    assert (result.pixels_zyx.shape, result.geometry.spacing_mm) == (shape, spacing_mm)
    inside = np.s_[2:-2, 2:-2, 2:-2]
    assert result.pixels_zyx[inside] == pytest.approx(field(result)[inside], abs=1e-3)
    centres = [coordinates_lps_mm(each).mean(axis=(0, 1, 2)) for each in (scan, result)]
    assert centres[0] == pytest.approx(centres[1])


def test_the_same_grid_changes_no_value(scan):
    assert np.array_equal(resample_to_shape(scan, (8, 40, 48)).pixels_zyx, scan.pixels_zyx)


def test_shrinking_does_not_alias_and_invents_no_spacing():
    stripes = Scan(np.tile(np.array([0, 200], np.uint8), (1, 4, 45)))
    result = resample_to_shape(stripes, (1, 4, 30))
    assert np.abs(result.pixels_zyx[..., 1:-1] - 100.0).max() <= 2
    assert result.geometry == stripes.geometry


def test_an_impossible_grid_is_refused(scan):
    picture = Scan(scan.pixels_zyx[:1])
    for resample, subject, target, words in [
        (resample_to_spacing, picture, (1, 1, 1), "spacing along y is unknown"),
        (resample_to_spacing, scan, (1, -1, 1), "positive"),
        (resample_to_spacing, scan, (0.001,) * 3, "outside the limits"),
        (resample_to_shape, scan, (0, 4, 4), "outside the limits"),
        (resample_to_shape, picture, (4, 4, 4), "single image"),
    ]:
        with pytest.raises(ChestrankError, match=words):
            resample(subject, target)
