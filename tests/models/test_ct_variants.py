"""The two real series, as scanned and as other patients and scanners would alter them."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy import ndimage

from core.assets import ASSETS
from core.imaging.geometry import Geometry
from core.imaging.intake import read_scan
from core.imaging.window import LUNG, apply_window
from models.card import SHIPPED_CT_MODEL
from models.ct.lungs import lung_masks
from models.ct.model import load

pytestmark = pytest.mark.long
CALLS = {"covid_P002": "COVID-19", "normal_normal001": "Non-COVID"}


@pytest.fixture(scope="module")
def model():
    return load(ASSETS / "models" / SHIPPED_CT_MODEL, torch.device("cpu"))


@pytest.fixture(scope="module", params=CALLS)
def series(request, data):
    return read_scan(data / "ct" / "series" / f"{request.param}.zip"), CALLS[request.param]


@pytest.fixture(scope="module")
def scan(series):
    return thinned(series[0], (3, 2, 2))


def thinned(scan, steps_zyx):
    geometry = Geometry(tuple(np.multiply(scan.geometry.spacing_mm, steps_zyx).tolist()))
    pixels = scan.pixels_zyx[tuple(slice(None, None, step) for step in steps_zyx)]
    return replace(scan, pixels_zyx=pixels, geometry=geometry)


def scored(opinion):
    return np.flatnonzero([each is not None for each in opinion.curve])


def in_round_field(hu, padding):
    y, x = np.indices(hu.shape[1:]) - (len(hu[0]) - 1) / 2
    return np.where(np.hypot(y, x) > len(hu[0]) / 2, padding, hu)


def with_arms(hu, gap_pixels):
    wide = np.pad(hu, ((0, 0), (70, 70), (70, 70)), constant_values=-1000)
    y, x = np.indices(wide.shape[1:])
    for centre in 37 - gap_pixels, 358 + gap_pixels:
        wide[:, np.hypot(y - 215, x - centre) < 33] = 30
    return wide


def test_each_series_gets_its_diagnosis_with_heat_only_on_or_beside_its_lungs(model, series):
    scan, call = series
    opinion = model.read(scan)
    assert opinion.calls == (call,)
    lungs = lung_masks(apply_window(scan.pixels_zyx, LUNG))[:, 2::4, 2::4]
    within_1_cm = ndimage.maximum_filter(lungs, (1, 7, 7))
    assert not opinion.heat_czyx[:, ~within_1_cm].any()
    assert opinion.heat_czyx[:, ~lungs].max() > 100


@pytest.mark.parametrize(
    "alter",
    [
        pytest.param(lambda hu: with_arms(hu, 4), id="arms apart"),
        pytest.param(lambda hu: with_arms(hu, -6), id="arms against the flanks"),
        pytest.param(lambda hu: in_round_field(hu, -3024), id="round field"),
        pytest.param(lambda hu: in_round_field(hu[:, 40:220, 38:218], -3024), id="tight field"),
        pytest.param(lambda hu: in_round_field(hu[:, 40:220, 38:218], -1024), id="air as padding"),
    ],
)
def test_arms_and_the_field_of_view_change_neither_slices_nor_call(model, scan, alter):
    plain, altered = (
        model.read(replace(scan, pixels_zyx=hu)) for hu in (scan.pixels_zyx, alter(scan.pixels_zyx))
    )
    assert altered.calls == plain.calls != ()
    assert scored(altered)[[0, -1]] == pytest.approx(scored(plain)[[0, -1]], abs=1)
    assert (np.diff(scored(altered)) == 1).all()


def test_a_volume_stacked_from_sagittal_slices_is_read(model, scan):
    coarse = model.read(thinned(scan, (1, 1, 2)))
    assert len(scored(coarse)) == pytest.approx(len(scored(model.read(scan))), abs=1)


@pytest.mark.parametrize("side", [np.s_[..., :128], np.s_[..., 128:]], ids=["right", "left"])
def test_a_lone_lung_is_scored_but_cannot_speak_for_the_opaque_one(model, scan, side):
    hu = scan.pixels_zyx.copy()
    body = np.array([ndimage.binary_fill_holes(plane > -400) for plane in hu])
    hu[side][(body & (hu < -100))[side]] = 20
    opinion = model.read(replace(scan, pixels_zyx=hu))
    assert (opinion.is_chest, opinion.calls) == (True, ())
    assert "one lung" in opinion.reason
    heat = opinion.heat_czyx.repeat(2, -1)
    assert heat.any() and heat[side].sum() < 0.05 * heat.sum()


def test_a_scan_that_clips_the_lungs_is_refused(model, scan):
    base = scored(model.read(scan))[0]
    abdomen_and_bases = scan.pixels_zyx[[0] * 6 + [*range(base, base + 4)]]
    assert not model.read(replace(scan, pixels_zyx=abdomen_and_bases)).is_chest


def test_many_lost_slices_leave_scores_but_no_call(model, scan):
    middle = len(scan.pixels_zyx) // 2
    hu = np.insert(scan.pixels_zyx, [middle] * 6, 0, axis=0)
    opinion = model.read(replace(scan, pixels_zyx=hu))
    assert (opinion.is_chest, opinion.calls) == (True, ())
    assert "many slices" in opinion.reason
