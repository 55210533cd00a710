"""The GPU gives the CPU's answers. The films are synthetic, so that no data folder is needed."""

import numpy as np
import pytest
import torch
from scipy.ndimage import gaussian_filter

from core.assets import ASSETS
from models.card import SHIPPED_XRAY_MODEL
from models.film import prepare_film
from models.network import best_device, unit_range
from models.transfer import Trunk
from models.xray.model import load

pytestmark = [pytest.mark.cuda, pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")]


def synthetic_chest(seed):
    y, x = np.meshgrid(*[np.linspace(-1, 1, 224)] * 2, indexing="ij")
    lungs = ((abs(x) - 0.42) / 0.3) ** 2 + ((y + 0.1) / 0.62) ** 2 < 1
    texture = gaussian_filter(np.random.default_rng(seed).normal(size=x.shape), 2)
    return prepare_film(gaussian_filter(1 - 0.7 * lungs, 5) + 0.05 * np.sin(35 * y) + 0.3 * texture)


def test_the_shipped_model_runs_on_the_gpu_and_agrees_with_the_cpu():
    folder = ASSETS / "models" / SHIPPED_XRAY_MODEL
    gpu, cpu = load(folder), load(folder, torch.device("cpu"))
    assert gpu.device.type == "cuda"
    for film in map(synthetic_chest, range(4)):
        ours, reference = gpu.read(film), cpu.read(film)
        assert reference.heat_czyx.max() == 255
        assert ours.scores == pytest.approx(reference.scores, abs=1e-3)
        assert np.abs(ours.heat_czyx.astype(int) - reference.heat_czyx).max() <= 2


def test_frozen_features_agree_with_the_cpu():
    trunk = Trunk("resnet18", pretrained=False).eval()
    images = unit_range(torch.tensor(synthetic_chest(0)[None]))
    reference = trunk(images)
    device = best_device()
    torch.testing.assert_close(
        trunk.to(device)(images.to(device)).cpu(), reference, atol=1e-4, rtol=1e-4
    )
