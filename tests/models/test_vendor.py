import warnings
from dataclasses import replace

import numpy as np
import onnx
import pytest
import torch
from onnx import TensorProto, helper
from scipy.special import expit, softmax
from torch import nn

from core.errors import ChestrankError
from core.evaluation.task import TaskKind
from models import catalogue
from models.explain.methods import Method
from models.images import CachedImages, HeldImages
from models.job import run_job
from models.techniques.onnx import onnx_technique
from models.trained import load_trained
from models.vendor.check import check_onnx
from models.vendor.classifier import VendorClassifier
from models.vendor.description import described
from models.vendor.labels import match_labels
from tests.models.synthetic import job_for
from tests.vendor_models import FACTS, onnx_model

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
GREYS = HeldImages(np.array([0, 51, 255], np.uint8).repeat(32 * 32).reshape(3, 32, 32))


@pytest.mark.parametrize(
    ("kind", "labels", "columns"),
    [
        (TaskKind.BINARY, ["DISC", "other", "Bars"], {"bars": [2], "disc": [0]}),
        (TaskKind.MULTI_CLASS, ["plain", "bars", "disc"], {"bars": [1], "disc": [2], "plain": [0]}),
        (TaskKind.MULTI_LABEL, ["disc", "other", "bars"], {"bars": [2], "disc": [0]}),
        (
            TaskKind.HIERARCHICAL,
            ["shape/bars", "plain", "disc"],
            {"plain": [1], "shape": [0, 2], "shape/bars": [0], "shape/disc": [2]},
        ),
    ],
)
def test_an_exported_network_scores_as_in_torch(kind, labels, columns, tmp_path, monkeypatch):
    torch.manual_seed(0)
    network = nn.Sequential(nn.Conv2d(3, 4, 8, 8), nn.ReLU(), nn.Flatten(), nn.Linear(96, 3)).eval()
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        file = tmp_path / "model.onnx"
        torch.onnx.export(network, torch.zeros(5, 3, 32, 48), file, dynamo=False)
    several = kind is TaskKind.MULTI_LABEL
    facts = FACTS | {"labels": labels, "mean": MEAN, "std": STD, "multi_label": several}
    technique = onnx_technique("acme", file, check_onnx(file, described(facts)))
    monkeypatch.setattr(catalogue, "own_techniques", lambda *_: (technique,))
    job = job_for("acme", kind, tmp_path, save_in=tmp_path / "kept")
    outcome = run_job(replace(job, explain=(Method.GRAD_CAM, Method.OCCLUSION), explained_cases=1))

    images = CachedImages(job.folders, "32x48-displayed").take(job.rows("test"))
    mean, std = (torch.tensor(each)[:, None, None] for each in (MEAN, STD))
    logits = network((torch.tensor(images[:])[:, None] / 255 - mean) / std).detach().numpy()
    ignored = np.where(np.array(labels) == "other", -np.inf, 0)
    own = expit(logits) if several else softmax(logits + ignored, 1)
    expected = np.column_stack([own[:, columns[label]].sum(1) for label in job.task.labels])
    assert outcome.scores[job.rows("test")] == pytest.approx(expected, abs=2e-5)
    assert list(outcome.explanations) == ["occlusion"]
    assert ("ignoring its other" in outcome.settings) == ("other" in labels)
    file.unlink()
    assert load_trained(job.save_in).scores(images) == pytest.approx(expected, abs=2e-5)

    wrong = TaskKind.BINARY if several else TaskKind.MULTI_LABEL
    with pytest.raises(ChestrankError, match=f"unlike a {wrong} task"):
        run_job(job_for("acme", wrong, tmp_path))


@pytest.fixture
def checked(tmp_path):
    def check(model, **facts):
        onnx.save(model, file := tmp_path / "model.onnx")
        description = check_onnx(file, described(FACTS | facts))
        return VendorClassifier(file, description, np.eye(len(description.labels), dtype=bool))

    return check


@pytest.mark.parametrize(
    ("model", "facts", "logit"),
    [
        (onnx_model([[0, 1]]), {"range": [1, -1]}, [1, 0.6, -1]),
        (onnx_model([[0, 1]], last="Softmax"), {"outputs": "probabilities"}, [0, 0.2, 1]),
        (onnx_model([[2]], shape=(2, 1, 32, 32)), {}, [0, 0.4, 2]),
        (onnx_model([[0.01]], kind=TensorProto.UINT8), {"range": [0, 255]}, [0, 0.51, 2.55]),
        (
            onnx_model([[0], [0], [1]], ("n", "h", "w", 3), axes=(1, 2)),
            {"size": [32, 32], "mean": [9, 9, 0.2], "std": [0.5]},
            [-0.4, 0, 1.6],
        ),
    ],
)
def test_layouts_scalings_and_outputs_by_hand(checked, model, facts, logit):
    assert np.diff(checked(model, **facts).logits(GREYS))[:, 0] == pytest.approx(logit, abs=1e-5)


def test_a_single_output_is_called_at_its_own_threshold(checked):
    for threshold, calls in (0.19, [0, 1, 1]), (0.21, [0, 0, 1]):
        model = checked(onnx_model([[1]]), outputs="probabilities", threshold=threshold)
        assert model.logits(GREYS).argmax(1).tolist() == calls


def test_blank_is_the_grey_that_scales_to_zero(checked):
    assert checked(onnx_model(), range=[-1024, 1024]).blank == 127.5


def two_outputs():
    model = onnx_model()
    model.graph.output.append(helper.make_tensor_value_info("means", TensorProto.FLOAT, None))
    return model


def custom_operator():
    model = onnx_model(last="Unknown")
    model.graph.node[-1].domain = "vendor"
    model.opset_import.append(helper.make_opsetid("vendor", 1))
    return model


@pytest.mark.parametrize(
    ("model", "facts", "cause"),
    [
        (onnx_model(), {"labels": ["a", "b", "c"]}, "gives 2 scores an image"),
        (onnx_model(), {"outputs": "probabilities"}, "Describe them as logits"),
        (onnx_model([[1, 1]], last="Sigmoid"), {"outputs": "probabilities"}, "or as multi-label"),
        (onnx_model(last="Softmax"), {}, "Describe them as probabilities"),
        (onnx_model([[1]], last="Sigmoid"), {}, "Describe them as probabilities"),
        (onnx_model(last="Log"), {}, "no number"),
        (onnx_model(), {"threshold": 0.3}, "Only a model with a single output"),
        (onnx_model(), {"size": [64, 64]}, r"size is \(32, 32\), not \(64, 64\)"),
        (onnx_model(), {"mean": MEAN}, "one a channel"),
        (onnx_model(), {"sise": 3}, "sise: Extra inputs"),
        (onnx_model(shape=("n", 1, "h", "w")), {}, "does not state its size"),
        (onnx_model(shape=("n", 1, 9000, 9000)), {}, "size: .* 2048"),
        (onnx_model(shape=("n", 1, 32, 32, 32), axes=(2, 3, 4)), {}, "four axes"),
        (onnx_model(kind=TensorProto.UINT8), {}, "range 0 to 255"),
        (two_outputs(), {}, "output_name .* scores, means"),
        (custom_operator(), {}, "cannot load"),
    ],
)
def test_a_description_that_does_not_fit_is_refused_with_the_cause(checked, model, facts, cause):
    with pytest.raises(ChestrankError, match=cause):
        checked(model, **facts)


@pytest.mark.parametrize("in_constant", [False, True])
def test_weights_in_another_file_are_never_opened(tmp_path, monkeypatch, in_constant):
    monkeypatch.chdir(tmp_path)
    model, file = onnx_model(), tmp_path / "model.onnx"
    if in_constant:
        weights = model.graph.initializer.pop()
        model.graph.node.insert(0, helper.make_node("Constant", [], ["weights"], value=weights))
    onnx.save(model, file, save_as_external_data=True, size_threshold=0, convert_attribute=True)
    with pytest.raises(ChestrankError, match="in other files"):
        check_onnx(file, described(FACTS))


def test_labels_merge_upwards_and_the_missing_are_named():
    own = ["Ill/Viral", "ill/bacterial", "well", "Well"]
    assert match_labels(own, ["ill", "well"], TaskKind.BINARY)[:, 0].tolist() == [1, 1, 0, 0]
    tree = ["ill", "ill/bacterial", "ill/viral", "well"]
    assert match_labels(own, tree, TaskKind.HIERARCHICAL).argmax(1).tolist() == [2, 1, 3, 3]
    with pytest.raises(ChestrankError, match="no output for ill/bacterial, ill/viral"):
        match_labels(["ill", "well"], tree, TaskKind.HIERARCHICAL)
    with pytest.raises(ChestrankError, match="no output for a/x, b/x"):
        match_labels(["x", "c"], ["a/x", "b/x", "c"], TaskKind.HIERARCHICAL)
