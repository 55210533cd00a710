"""On synthetic lesions, planted in synthetic volumes whose three sides differ."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.ndimage import center_of_mass

from core.errors import ChestrankError
from core.imaging.scan import Scan
from models.catalogue import technique_named
from models.form import Form, Input
from models.gradcam import grad_cam
from models.images import CachedImages, HeldImages
from models.trained import load_trained, train
from models.volumes.classifier import VolumeClassifier
from models.volumes.networks import VolumeTrunk, baseline_cnn
from services.overlay import heat_on_scan
from tests.models.three_d import lesson_of, shrunk

SERIES, LESION = np.array((40, 90, 100)), np.array((20, 30, 26))  # a cell of the map
FORM = Form((32, 48, 64))
TINY = shrunk(technique_named("cnn3d"))


def series(seed, corner_zyx=None):
    hu = np.linspace(-1000, -300, SERIES[1])[:, None]
    hu = hu + np.random.default_rng(seed).normal(0, 30, SERIES)
    if corner_zyx is not None:
        hu[tuple(map(slice, corner_zyx, corner_zyx + LESION, strict=True))] = 300
    return Scan(hu.astype(np.int16), modality="CT", unit="HU")


def volumes(seeds, form):
    corners = np.random.default_rng(seeds[0]).integers(0, SERIES - LESION, (len(seeds), 3))
    scans = (series(n, corner if n % 2 else None) for n, corner in zip(seeds, corners, strict=True))
    return HeldImages(np.stack([*map(form.prepare, scans)]))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    taught = volumes(range(32), FORM), volumes(range(32, 38), FORM)
    lesson = lesson_of(*taught, tmp_path_factory.mktemp("volumes"), 7)
    return train(replace(TINY, form=FORM), lesson, Input.CT_VOLUME)


def test_the_baseline_has_the_papers_number_of_parameters():
    assert sum(each.numel() for each in baseline_cnn(4).parameters()) == 1_353_412


@pytest.mark.long
def test_it_learns_planted_lesions_and_reads_alike_once_stored(model, tmp_path):
    unseen = volumes(range(100, 112), FORM)
    assert model.scores(unseen).argmax(1).tolist() == [0, 1] * 6
    model.save(tmp_path)
    assert load_trained(tmp_path).scores(unseen) == pytest.approx(model.scores(unseen))


@pytest.mark.parametrize("corner_zyx", [(2, 56, 24), (18, 4, 72), (2, 32, 3)])
@pytest.mark.long
def test_grad_cam_finds_the_lesion_in_all_three_planes_of_the_series(model, corner_zyx):
    scan = series(200, np.array(corner_zyx))
    _, heat = model.classifier.evidence(FORM.prepare(scan), grad_cam).maps
    heat = heat_on_scan(scan, (heat / heat.max() * 255).astype(np.uint8))
    assert heat.shape == scan.pixels_zyx.shape
    inside_zyx = np.subtract(center_of_mass(heat > 0.8), corner_zyx)
    assert ((inside_zyx >= 0) & (inside_zyx < LESION)).all()


@pytest.mark.parametrize("centre_zyx", [(12, 72, 24), (28, 24, 88), (20, 40, 56)])
def test_a_resnets_grad_cam_finds_a_lesion_to_within_a_slice_and_ten_pixels(centre_zyx):
    """Its filters are set to average, so it answers to whatever is bright with no training."""
    classifier = VolumeClassifier(18, 2)
    for layer in classifier.network.modules():
        if isinstance(layer, torch.nn.Conv3d | torch.nn.Linear):
            torch.nn.init.constant_(layer.weight, 1 / layer.weight[0].numel())
    volume = np.zeros((48, 96, 112), np.float16)
    volume[tuple(slice(at - 3, at + 4) for at in centre_zyx)] = 1
    _, heat = classifier.evidence(volume, grad_cam).maps
    error_zyx = np.subtract(center_of_mass(heat > 0.8 * heat.max()), centre_zyx)
    assert (abs(error_zyx) <= (1, 10, 10)).all()


@pytest.mark.long
def test_memory_does_not_grow_with_the_cohort(tmp_path):
    pair, peaks = volumes(range(2), TINY.form), {}
    for cases in 2, 32, 96:  # the first run only loads code
        images = CachedImages([tmp_path / str(row) for row in range(cases)], TINY.form.name)
        for row in range(cases):
            images.put(row, pair.array[row % 2])
        tracemalloc.start()
        train(TINY, lesson_of(images, images, tmp_path / f"run{cases}", 1), Input.CT_VOLUME)
        _, peaks[cases] = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert peaks[96] - peaks[32] < 8 * pair.array[0].nbytes


def train_on_a_small_gpu(volumes_that_fit, monkeypatch, folder):
    forward, trained_on = VolumeTrunk.forward, []

    def within_limit(trunk, batch):
        if len(batch) > volumes_that_fit:
            raise torch.OutOfMemoryError
        trained_on.extend(batch if trunk.training else ())
        return forward(trunk, batch)

    monkeypatch.setattr(VolumeTrunk, "forward", within_limit)
    images = volumes(range(8), TINY.form)
    return train(TINY, lesson_of(images, images, folder, 1), Input.CT_VOLUME), trained_on


def test_a_full_gpu_shrinks_the_batch_and_drops_no_volume(monkeypatch, tmp_path):
    model, trained_on = train_on_a_small_gpu(1, monkeypatch, tmp_path)
    assert len(trained_on) == 8
    assert model.scores(volumes(range(4), TINY.form)).sum(1) == pytest.approx([1] * 4)


def test_a_gpu_too_small_for_one_volume_gets_a_clear_message(monkeypatch, tmp_path):
    with pytest.raises(ChestrankError, match="too little memory for even one"):
        train_on_a_small_gpu(0, monkeypatch, tmp_path)


@pytest.mark.cuda
@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
@pytest.mark.parametrize("name", ["cnn3d", "resnet3d-50"])
def test_the_papers_size_trains_on_the_gpu_and_reads_alike_on_the_cpu(name, tmp_path, monkeypatch):
    technique = technique_named(name)
    images = volumes(range(4), technique.form)
    model = train(technique, lesson_of(images, images, tmp_path, 2), Input.CT_VOLUME)
    model.save(tmp_path)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert model.classifier.device.type == "cuda"
    assert load_trained(tmp_path).scores(images) == pytest.approx(model.scores(images), abs=1e-3)
