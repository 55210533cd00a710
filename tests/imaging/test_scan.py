import json

import numpy as np
import pytest

from core.errors import ChestrankError
from core.imaging.geometry import Geometry
from core.imaging.intake import read_scan
from core.imaging.scan import Scan
from core.imaging.window import LUNG, Window, apply_window, windows_for
from tests.imaging.phantoms import chest_hu, write_ct_series

OWN = (Window("File window 1", 50, 350),)


def test_a_scan_survives_npy_and_json_without_being_read_into_memory(tmp_path):
    folder = write_ct_series(tmp_path / "ct", chest_hu(), WindowCenter=50, WindowWidth=350)
    scan = read_scan(folder, b"key")
    np.save(tmp_path / "pixels.npy", scan.pixels_zyx)
    mapped = np.load(tmp_path / "pixels.npy", mmap_mode="r")
    again = Scan.from_dict(mapped, json.loads(json.dumps(scan.to_dict())))
    assert (again.geometry, again.windows, again.to_dict()) == (scan.geometry, OWN, scan.to_dict())
    assert np.shares_memory(again.pixels_zyx, mapped)
    assert not scan.pixels_zyx.flags.writeable


@pytest.mark.parametrize(
    "build",
    [
        lambda: Scan(np.zeros((4, 4), np.uint8)),
        lambda: Scan(np.zeros((1, 4, 4), np.float64)),
        lambda: Geometry((1, 0, 1)),
        lambda: Geometry(letters_zyx=(None, "AL", None)),
        lambda: Window("Flat", 0, 0),
    ],
)
def test_an_invalid_value_cannot_be_built(build):
    with pytest.raises(ChestrankError):
        build()


def test_a_window_runs_from_black_to_white():
    hu = np.array([-3024, -1350, -975, 150, 3000], np.int16)
    assert apply_window(hu, LUNG).tolist() == [0, 0, 64, 255, 255]


def test_ct_opens_in_the_lung_window_and_other_scans_in_their_own():
    names = [each.name for each in windows_for(Scan(chest_hu(), unit="HU", windows=OWN))]
    assert names == ["Lung", "Mediastinum", "Bone", "File window 1"]
    assert windows_for(Scan(chest_hu(), windows=OWN))[0] == OWN[0]


def test_an_eight_bit_picture_opens_unchanged():
    pixels = np.arange(256, dtype=np.uint8).reshape(1, 16, 16)
    assert np.array_equal(apply_window(pixels, windows_for(Scan(pixels))[0]), pixels)


def test_the_automatic_window_ignores_a_marker_and_copes_with_a_blank():
    assert windows_for(Scan(chest_hu())) == (Window.between("Automatic", -1000, 40),)
    assert windows_for(Scan(np.full((1, 2, 2), 7, np.int16))) == (Window("Automatic", 7, 1),)
