import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from core.imaging.planes import Planes
from core.imaging.resample import resample_to_shape
from core.imaging.scan import Scan
from core.imaging.threads import side_by_side
from models.volume import prepare_volume

HU = np.random.default_rng(0).integers(-1500, 900, (23, 37, 52), np.int16)
SHAPES = [(23, 37, 52), (5, 9, 13), (64, 50, 7), (1, 2, 128)]


@pytest.mark.parametrize("shape", SHAPES)
def test_a_networks_input_is_pillows_bilinear_then_bicubic(shape):
    planes = (Image.fromarray(plane) for plane in HU.clip(-1000, 400).astype(np.float32))
    small = np.array([plane.resize(shape[:0:-1], Image.Resampling.BILINEAR) for plane in planes])
    rows = Image.fromarray(small.reshape(len(HU), -1))
    deep = np.reshape(rows.resize((rows.width, shape[0]), Image.Resampling.BICUBIC), shape)
    expected = (deep - deep.mean()) / deep.std()
    prepared = prepare_volume(Scan(HU, unit="HU"), shape)
    np.testing.assert_allclose(prepared.astype(float), expected, rtol=2**-11, atol=1e-5)


@pytest.mark.parametrize("shape", SHAPES)
def test_resampling_is_scipys_blur_then_linear_zoom(shape):
    values, steps = HU.astype(np.float32), np.divide(HU.shape, shape)
    smooth = ndimage.gaussian_filter(values, (steps.clip(min=1) - 1) / 2, mode="nearest")
    expected = ndimage.zoom(smooth, 1 / steps, order=1, mode="nearest", grid_mode=True)
    resampled = resample_to_shape(Scan(values), shape).pixels_zyx
    np.testing.assert_allclose(resampled, expected, atol=2e-3)


def test_no_slice_is_lost_while_another_thread_widens_the_type():
    levels = [7, 200, 9, -5, 3, 40_000, 1, 0.5]
    for _ in range(50):
        planes = Planes((len(levels), 256, 256))
        side_by_side(lambda z, to=planes: to.put(z, np.full((256, 256), levels[z])), range(8))
        assert (planes.take() == np.reshape(levels, (-1, 1, 1))).all()


def test_a_failure_in_any_thread_is_raised():
    for bad in range(4):
        with pytest.raises(ZeroDivisionError):
            side_by_side(lambda n, bad=bad: 1 / (n - bad), range(4))
