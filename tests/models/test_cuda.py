"""The GPU gives the CPU's answers. The films are synthetic."""

import numpy as np
import pytest
import torch
from scipy.ndimage import gaussian_filter

from core.assets import ASSETS
from core.evaluation.task import TaskKind
from core.imaging.intake import read_scan
from core.imaging.scan import Scan
from models.card import SHIPPED_CT_MODEL, SHIPPED_XRAY_MODEL
from models.ct import model as ct
from models.film import prepare_film
from models.kept import KeptModel
from models.xray.model import load
from tests.models.shelf import keep
from tests.models.synthetic import picture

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


def test_the_shipped_ct_model_runs_on_the_gpu_and_agrees_with_the_cpu(data, monkeypatch):
    folder = ASSETS / "models" / SHIPPED_CT_MODEL
    scan = read_scan(data / "ct" / "series" / "covid_P002.zip")
    gpu = ct.load(folder)
    assert next(gpu.parameters()).is_cuda
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    ours, reference = gpu.read(scan), ct.load(folder).read(scan)
    assert ours.calls == reference.calls == ("COVID-19",)
    assert ours.scores == pytest.approx(reference.scores, abs=1e-3)
    assert np.abs(ours.heat_czyx.astype(int) - reference.heat_czyx).max() <= 2


def test_a_model_trained_and_kept_on_the_gpu_reads_alike_on_the_cpu(tmp_path, monkeypatch):
    card = keep("kept", "mobilenetv3", TaskKind.MULTI_CLASS, tmp_path)
    scan = Scan(picture("disc", 99)[None])
    gpu = KeptModel(card).read(scan, [0])
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    cpu = KeptModel(card).read(scan, [0])
    assert gpu.call == cpu.call == "disc"
    assert gpu.scores == pytest.approx(cpu.scores, abs=1e-3)
    assert np.abs(gpu.heat.maps_czyx.astype(int) - cpu.heat.maps_czyx).max() <= 2
