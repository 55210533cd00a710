"""Each faster way gives what the plain way gives."""

import numpy as np
import pytest
import torch
from PIL import Image
from scipy import ndimage
from torch import nn
from torch.nn import functional

from core.assets import ASSETS
from core.evaluation.task import Task, TaskKind
from core.imaging.scan import Scan
from models import kept
from models.accelerate import for_films
from models.backbone import Trunk
from models.card import ModelCard
from models.ensemble import Ensemble
from models.export import export
from models.film import prepare_film
from models.form import FILM, Input
from models.gradcam import grad_cam
from models.images import HeldImages
from models.network import placed
from models.neural import AveragePool, Network, NeuralClassifier
from models.rule import Rule
from models.sessions import FilmGraph
from models.trained import Trained
from models.volumes.classifier import VolumeClassifier
from models.xray.graph import GRAPH_FILE
from models.xray.model import load
from tests.models.synthetic import picture

CPU = torch.device("cpu")
FILMS = np.stack([picture(label, 0) for label in ("bars", "disc", "plain")])
NEEDS_GPU = [pytest.mark.cuda, pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")]


def with_learnt_norms(network, seed=0):
    """A new batch norm does nothing, so folding it wrongly would go unseen."""
    torch.manual_seed(seed)
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm2d | nn.BatchNorm3d):
            for tensor in (layer.weight.data, layer.running_var):
                tensor.uniform_(0.5, 1.5)
            for tensor in (layer.bias.data, layer.running_mean):
                tensor.normal_(0, 0.1)
    return network


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=NEEDS_GPU)])
@torch.no_grad()
def test_a_finished_trunk_gives_the_eager_maps_for_its_own_weights_alone_or_in_a_batch(device):
    """The first has many equal weights, and its graph serves the second."""
    for seed, side in enumerate((64, 64, 96)):
        films, trunk = torch.tensor(FILMS[:, :side, :side]), Trunk("resnet18.a1_in1k").eval()
        if seed:
            with_learnt_norms(trunk, seed)
        expected = trunk(films)
        fast = placed(trunk, torch.device(device)).finished
        in_a_batch = fast(films.to(device))
        trunk.features.forward = None  # so the recording must answer
        singly = torch.cat([fast(film[None].to(device)) for film in films])
        for found in singly, in_a_batch:
            assert (found.cpu() - expected).abs().max() < 1e-4 * expected.abs().max()


class Odd(nn.Module):
    def __init__(self, step):
        super().__init__()
        self.step, self.gain = step, nn.Parameter(torch.tensor([2.0]))

    def forward(self, films):
        return self.step(films.float()) * self.gain


@pytest.mark.parametrize(
    ("name", "step"),
    [("unknown", lambda x: x.cummax(1).values), ("branching", lambda x: x if x.any() else x + 9)],
)
def test_a_network_that_cannot_be_exported_faithfully_runs_as_it_is(name, step, caplog):
    network, films = Odd(step), torch.tensor(FILMS)
    torch.testing.assert_close(for_films(network, name)(films), network(films))
    assert f"{name} runs unrecorded" in caplog.text


def test_no_network_computes_in_tensor_float_32():
    assert not torch.backends.cudnn.allow_tf32


def test_the_shipped_graph_is_the_shipped_model_as_the_code_now_stands():
    """After a change to the model, run `models.xray.train.write_graph`."""
    folder = ASSETS / "models" / "chest-xray"
    model = load(folder, CPU)
    weights = {n: each.numpy() for n, each in model.state_dict().items() if "batches" not in n}
    expected = model(torch.tensor(FILMS)).detach().numpy()
    for graph in (folder / GRAPH_FILE).read_bytes(), export(model):
        assert FilmGraph(graph, weights)(FILMS, threads=2) == pytest.approx(expected, abs=1e-3)


def test_a_3d_resnets_folded_pass_gives_the_eager_logits_and_the_centred_map_of_layer3():
    classifier = VolumeClassifier(18, 3)
    network = with_learnt_norms(classifier.network)
    volume = np.random.default_rng(0).normal(size=(32, 48, 32)).astype(np.float32)
    given = torch.tensor(volume[None], device=classifier.device)
    logits, maps = classifier.evidence(volume, grad_cam)

    seen = []
    network.trunk.layer3.register_forward_hook(lambda *call: seen.append(call[-1]))
    (expected,) = network(given)
    assert logits == pytest.approx(expected.tolist(), abs=1e-4)
    assert maps.max() > 0
    for logit, found in zip(expected, maps, strict=True):
        (slopes,) = torch.autograd.grad(logit, seen[0], retain_graph=True)
        cam = (slopes.mean((2, 3, 4), keepdim=True) * seen[0]).sum(1, keepdim=True).relu()
        large = functional.interpolate(cam.detach(), volume.shape, mode="trilinear")[0, 0].cpu()
        centred = ndimage.shift(large.numpy(), (-3.5, 0, 0), order=1, mode="nearest")
        assert abs(found - centred).max() < 1e-3 * maps.max()


def test_a_kept_ensemble_runs_each_trunk_once_for_its_scores_and_heat(monkeypatch, tmp_path):
    torch.manual_seed(0)
    passes, members = [], []
    for _ in range(2):
        trunk = nn.Sequential(Odd(lambda x: x[:, None] / 255), nn.Conv2d(1, 4, 8, 8))
        trunk.register_forward_hook(lambda *_: passes.append(1))
        head = nn.Sequential(AveragePool(), nn.Linear(4, 2))
        members.append(NeuralClassifier(Network(trunk, head), 0))
    task = Task(TaskKind.BINARY, ("a", "b"), "b")
    whole = Ensemble(members, [1, 3], exclusive=True)
    model = Trained(Input.XRAY, FILM, False, whole, Rule(task, task.labels))
    monkeypatch.setattr(kept, "load_trained", lambda _: model)
    reading = kept.KeptModel(ModelCard(tmp_path, "", "", {}, "")).read(Scan(FILMS[:1]), [0])
    assert (len(passes), reading.heat.maps_czyx.max()) == (2, 255)
    (expected,) = model.scores(HeldImages(prepare_film(FILMS[0])[None]))
    assert [*reading.scores.values()] == pytest.approx(expected)


@pytest.mark.parametrize("shape", [(224, 224), (130, 171), (1201, 977)])
def test_a_film_is_resized_as_pillow_would_and_a_blank_one_stays_blank(shape):
    noise = np.random.default_rng(0).integers(0, 4096, shape).astype(np.uint16)
    image = Image.fromarray(noise.astype(np.float32))
    expected = prepare_film(np.asarray(image.resize((224, 224), Image.Resampling.BILINEAR)))
    off = abs(prepare_film(noise).astype(int) - expected)
    assert (off.max() <= 1, off.mean() < 1e-3) == (True, True)
    for level in 0, 77, -1000, 65535:
        assert not prepare_film(np.full(shape, level, np.int32)).any()
