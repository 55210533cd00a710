from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.ndimage import center_of_mass
from torchvision.models import vgg

from core.imaging.scan import Scan
from models.bemd.network import BemdTrunk, as_frames
from models.bemd.presets import PRESETS
from models.catalogue import technique_named
from models.form import Form, Input
from models.gradcam import grad_cam
from models.hub import backbone_file
from models.images import HeldImages
from models.inflation import read_tensors
from models.trained import load_trained, train
from tests.models.three_d import lesson_of

FORM = Form((48, 48))


def film(seed, corner_yx=None):
    """Synthetic: a shaded, noisy film, with a chequered patch if it is given a corner."""
    pixels = np.linspace(40, 200, 48) + np.random.default_rng(seed).normal(0, 4, FORM.shape)
    if corner_yx is not None:
        y, x = corner_yx
        pixels[y : y + 16, x : x + 16] += 100 * ((np.indices((16, 16)) // 2).sum(0) % 2 - 0.5)
    return FORM.prepare(Scan(pixels[None].astype(np.float32)))


def films(seeds):
    corners = np.random.default_rng(seeds[0]).integers(0, 32, (len(seeds), 2))
    pairs = zip(seeds, corners, strict=True)
    return HeldImages(np.stack([film(n, corner if n % 2 else None) for n, corner in pairs]))


@pytest.fixture(scope="module", params=["bemd-3dcnn-small", "bemd-3dcnn-small-plain"])
def model(request, tmp_path_factory):
    lesson = lesson_of(films(range(64)), films(range(64, 72)), tmp_path_factory.mktemp("bemd"), 4)
    return train(replace(technique_named(request.param), form=FORM), lesson, Input.XRAY)


@torch.no_grad()
def test_at_the_papers_size_it_starts_as_vgg16_on_each_mode():
    trunk, file = BemdTrunk(PRESETS["paper"], attention=False), backbone_file("vgg16.tv_in1k")
    trunk.eval().start_from(file)
    kernels = [each.kernel_size for each in trunk.modules() if isinstance(each, torch.nn.Conv3d)]
    assert kernels == [(3, 3, 3)] * 10

    flat = torch.nn.ModuleDict({"features": vgg.make_layers(vgg.cfgs["D"][:13])})
    flat.load_state_dict(read_tensors(file, ("features",)), strict=False)
    films = torch.tensor(film(0, (5, 20))[None])
    modes_4cyx = as_frames(films, 512)[0].transpose(0, 1).expand(-1, 3, -1, -1)
    torch.testing.assert_close(
        trunk(films)[0], flat.features(modes_4cyx).mean(0), atol=1e-3, rtol=0
    )


@pytest.mark.long
def test_it_learns_a_planted_patch_and_reads_alike_once_stored(model, tmp_path):
    unseen = films(range(100, 116))
    assert model.scores(unseen).argmax(1).tolist() == [0, 1] * 8
    model.save(tmp_path)
    assert load_trained(tmp_path).scores(unseen) == pytest.approx(model.scores(unseen))


@pytest.mark.parametrize("corner_yx", [(2, 30), (30, 4)])
@pytest.mark.long
def test_grad_cam_lies_over_the_film_and_finds_the_patch(model, corner_yx):
    maps = model.classifier.evidence(film(200, corner_yx), grad_cam).maps
    assert maps.shape == (2, *FORM.shape)
    inside_yx = np.subtract(center_of_mass(maps[1] > 0.8 * maps[1].max()), corner_yx)
    assert ((inside_yx >= 0) & (inside_yx < 16)).all()


@pytest.mark.long
def test_a_flat_film_gets_scores(model):
    assert model.scores(HeldImages(np.zeros((1, *FORM.shape), np.uint8))).sum() == pytest.approx(1)


@pytest.mark.cuda
@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
def test_the_gpu_agrees_with_the_cpu(model, tmp_path, monkeypatch):
    unseen = films(range(100, 104))
    model.save(tmp_path)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert model.classifier.device.type == "cuda"
    assert load_trained(tmp_path).scores(unseen) == pytest.approx(model.scores(unseen), abs=1e-3)
