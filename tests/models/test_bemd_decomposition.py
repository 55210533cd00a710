import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from benchmarks.bemd import scipy_envelope
from core.errors import ChestrankError
from models.bemd.decomposition import decompose
from models.film import prepare_film


def grating(period, degrees, shape=(240, 320)):
    y, x = np.indices(shape)
    angle = np.radians(degrees)
    return np.sin(2 * np.pi * (x * np.cos(angle) + y * np.sin(angle)) / period)


def likeness(first, second):
    return np.corrcoef(first.ravel(), second.ravel())[0, 1]


@given(st.integers(1, 40), st.integers(1, 40), st.sampled_from(["uint8", "int16", "float32"]))
def test_modes_plus_residue_rebuild_any_image(height, width, dtype):
    image = np.random.default_rng(height).uniform(0, 255, (height, width)).astype(dtype)
    modes, residue = decompose(image)
    assert modes.shape == (4, height, width)
    assert modes.sum(0) + residue == pytest.approx(image, abs=1e-3)


@pytest.mark.parametrize("periods", [(8, 64), (6, 40), (11, 80)])
@pytest.mark.parametrize("degrees", [(0, 0), (0, 90), (90, 0), (45, 45), (30, 110)])
def test_two_mixed_gratings_separate(periods, degrees):
    fine, coarse = map(grating, periods, degrees, strict=True)
    modes, _ = decompose(fine + coarse)
    assert likeness(modes[0], fine) > 0.95
    assert max(likeness(mode, coarse) for mode in modes[1:] if mode.any()) > 0.95


@pytest.mark.parametrize("image", [np.zeros((9, 9)), np.full((64, 48), 0.1), np.indices((9, 9))[0]])
def test_an_image_that_does_not_oscillate_is_all_residue(image):
    modes, residue = decompose(image)
    assert not modes.any()
    assert residue == pytest.approx(image)


@pytest.mark.parametrize("image", [np.zeros((2, 9, 9)), np.zeros((0, 4)), np.full((9, 9), np.nan)])
def test_what_is_no_grey_image_is_refused(image):
    with pytest.raises(ChestrankError, match="one grey image"):
        decompose(image)


def test_a_real_film_gives_ever_coarser_modes_and_those_of_scipy(data):
    file = min((data / "xray" / "fullres" / "images").iterdir())
    film = prepare_film(np.asarray(Image.open(file).convert("F")), 512)
    modes, _ = decompose(film)
    roughness = [np.diff(mode).std() / mode.std() for mode in modes]
    assert roughness == sorted(roughness, reverse=True)
    assert np.abs(modes - decompose(film, scipy_envelope)[0]).max() < 1e-3
