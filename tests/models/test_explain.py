from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis.extra.numpy import arrays
from hypothesis.strategies import sampled_from
from scipy.special import expit
from torch import nn

from core.evaluation.task import Task, TaskKind
from models.classifier import Classifier, Evidence
from models.explain import impact
from models.explain.impact import critical_region, measure, moved_at_random
from models.explain.maps import explain
from models.explain.methods import Method
from models.explain.perturbation import superpixels
from models.form import Form, Input
from models.images import HeldImages
from models.neural import AveragePool, Network, NeuralClassifier
from models.rule import Rule
from models.trained import Trained

PAIR = Rule(Task(TaskKind.MULTI_CLASS, ("a", "b")), ("a", "b"))
SAMPLED = (Method.LIME, Method.SHAP, Method.OCCLUSION)


class Linear(Classifier):
    blank = 0.0

    def __init__(self, weights, bias=0.0):
        self.weights, self.bias, self.passes = np.asarray(weights, float), bias, 0

    def logits(self, images):
        self.passes += len(images)
        return np.einsum("nyx,cyx->nc", images[:], self.weights) + self.bias

    def save(self, folder):
        raise AssertionError


class Extremes(nn.Module):
    """One channel answers to bright patches, and one to dark ones."""

    def forward(self, images):
        pool = nn.functional.avg_pool2d if images.ndim == 3 else nn.functional.avg_pool3d
        means = pool(images[:, None].float(), 4)
        return torch.cat([means - 160, 90 - means], 1).relu()


def patch_finder():
    dense = nn.Linear(2, 2, bias=False)
    dense.weight.data = torch.eye(2)
    return NeuralClassifier(Network(Extremes(), nn.Sequential(AveragePool(), dense)), 127.6)


def noise(shape):
    return np.random.default_rng(0).integers(118, 138, shape, dtype=np.uint8)


@pytest.mark.parametrize("method", Method)
def test_each_class_finds_its_own_planted_patch(method):
    image, patches = noise((96, 128)), (np.s_[8:24, 92:108], np.s_[60:76, 20:36])
    image[patches[0]], image[patches[1]] = 255, 0
    maps = explain(patch_finder(), image, method, PAIR.probabilities, 0)
    assert maps.shape == (2, 96, 128) and maps.min() >= 0
    for heat, own, other in zip(maps, patches, patches[::-1], strict=True):
        assert heat[own].max() == heat.max()
        assert critical_region(heat)[own].mean() > 0.95 and not critical_region(heat)[other].any()


@pytest.mark.parametrize("method", Method)
def test_a_patch_is_found_on_the_right_axes_of_a_volume(method):
    volume, patch = noise((16, 32, 48)).astype(np.float16), np.s_[12:16, 4:12, 24:36]
    volume[patch] = 255
    maps = explain(patch_finder(), volume, method, PAIR.probabilities, 0)
    if method in (Method.LIME, Method.SHAP):
        assert maps is None
    else:
        assert maps.shape == (2, *volume.shape) and maps[0][patch].max() == maps[0].max() > 0


def test_shap_gives_a_linear_models_shapley_values():
    """They are each superpixel's sum of weight times the pixel's distance from blank."""
    image, weights = noise((48, 64)), np.random.default_rng(1).normal(0, 0.01, (2, 48, 64))
    model, regions = Linear(weights, bias=3), superpixels(image).ravel()
    model.blank = 100
    maps = explain(model, image, Method.SHAP, lambda logits: logits, 0)
    for heat, own in zip(maps, weights, strict=True):
        exact = np.bincount(regions, (own * (image - 100.0)).ravel())
        assert np.bincount(regions, heat.ravel()) == pytest.approx(exact.clip(0), abs=0.01)


@pytest.mark.parametrize("method", SAMPLED)
def test_all_classes_share_one_seeded_set_of_passes(method):
    model = Linear(np.random.default_rng(1).normal(0, 1e-3, (5, 32, 32)))
    state = torch.get_rng_state()
    maps = explain(model, noise((32, 32)), method, expit, 7)
    assert 100 <= model.passes <= 201
    assert torch.equal(state, torch.get_rng_state())
    assert np.array_equal(maps, explain(model, noise((32, 32)), method, expit, 7))


@pytest.mark.parametrize("method", SAMPLED)
def test_a_model_that_ignores_the_image_gets_no_heat(method):
    maps = explain(Linear(np.zeros((2, 32, 32)), [1, 0]), noise((32, 32)), method, expit, 0)
    assert not maps.any()


@given(arrays(float, (10, 15), elements=sampled_from([0, 0.5, 1, 2])))
def test_the_critical_region_is_the_hottest_fifth_of_what_has_heat(heat):
    region = critical_region(heat)
    assert region.sum() == min(30, (heat > 0).sum())
    assert heat[region].min(initial=2) >= heat[~region].max()


def test_the_control_has_the_same_shape_and_favours_no_place():
    region, rng = np.zeros((10, 20), bool), np.random.default_rng(0)
    region[:5, :8] = True
    moved = np.array([moved_at_random(region, rng) for _ in range(2000)])
    assert set(moved.sum((1, 2))) == {40} and set(moved.sum(2).ravel()) == {0, 8}
    assert moved.mean(0) == pytest.approx(0.2, abs=0.04)


class Striped(Linear):
    """Logit i is bias i plus the mean of stripe i, a fifth of the image, where its heat lies."""

    def __init__(self, bias):
        stripes = np.arange(len(bias))[:, None, None] == np.arange(10)[:, None] // 2
        super().__init__(np.broadcast_to(stripes / 20, (len(bias), 10, 10)), bias)

    def evidence(self, image, cam):
        return Evidence(self.logits(HeldImages(image[None]))[0], self.weights)


def measured(rule, bias, stripe_values, monkeypatch):
    """The lungs are the top tenth: half of stripe 0. The control is moved down by half."""
    lungs = np.broadcast_to(np.arange(10)[:, None] == 0, (1, 10, 10))
    monkeypatch.setattr(impact, "lung_masks", lambda films, reads: lungs)
    monkeypatch.setattr(impact, "moved_at_random", lambda region, rng: np.roll(region, 6, 0))
    images = np.array(stripe_values, np.uint8).repeat(20, 1).reshape(-1, 10, 10)
    model = Trained(Input.XRAY, Form((10, 10)), False, Striped(bias), rule)
    return measure(model, HeldImages(images), [Method.GRAD_CAM], 0)["grad-cam"]


def test_dir_cir_and_the_lungs_share_by_hand(monkeypatch):
    # Logits (3, 1) become (0, 1), a changed call; (0, 3) become (0, 1), the same call.
    found = measured(PAIR, [0, 1], [[3, 0, 0, 0, 0], [0, 2, 0, 0, 0]], monkeypatch)
    falls = [expit(2) - expit(-1), expit(3) - expit(1)]
    assert found == pytest.approx(
        {"cases": 2, "dir": 0.5, "dir_random": 0, "cir": np.mean(falls), "cir_random": 0}
        | {"heat_in_lungs": 0.25, "lung_area": 0.1}
        | {"dir_error": 0.5, "cir_error": np.ptp(falls) / 2, "heat_in_lungs_error": 0.25}
    )


def test_a_multi_label_case_follows_its_likeliest_called_finding(monkeypatch):
    rule = Rule(Task(TaskKind.MULTI_LABEL, ("a", "b")), ("a", "b"), thresholds=(0.999, 0.6))
    found = measured(rule, [0, 0], [[4, 1, 0, 0, 0]], monkeypatch)
    assert (found["dir"], found["cir"]) == pytest.approx((1, expit(1) - 0.5))


def test_a_tree_follows_the_node_that_was_called(monkeypatch):
    """Odds of e : e : 2 call the parent. Hiding the first leaf's stripe leaves the second."""
    leaves = ("ill/a", "ill/b", "well")
    rule = Rule(Task(TaskKind.HIERARCHICAL, ("ill", *leaves)), leaves)
    found = measured(rule, [0, 0, np.log(2)], [[1, 1, 0, 0, 0]], monkeypatch)
    fall = 2 * np.e / (2 * np.e + 2) - (1 + np.e) / (3 + np.e)
    assert (found["dir"], found["cir"]) == pytest.approx((0, fall))


def test_a_faithful_map_beats_its_control_and_gradient_methods_need_gradients():
    images = noise((4, 64, 64))
    images[:, 8:20, 40:52], images[:, 40:44, 8:12] = 255, 0
    model = Trained(Input.XRAY, Form((64, 64)), False, patch_finder(), PAIR)
    methods = [Method.GRAD_CAM, Method.OCCLUSION]
    for found in measure(model, HeldImages(images), methods, 0).values():
        assert found["dir"] == 1 and found["dir_random"] < 0.4
        assert found["cir"] > 2 * found["cir_random"]
    opaque = replace(model, classifier=Linear(np.zeros((2, 64, 64))))
    (found,) = measure(opaque, HeldImages(images[:1]), methods, 0).values()
    assert (found["dir"], found["heat_in_lungs"]) == (0, pytest.approx(found["lung_area"]))


def test_volumes_are_measured_without_lungs():
    volumes = noise((1, 16, 32, 32)).astype(np.float16)
    volumes[:, 4:12, 4:12, 20:28], volumes[:, :4, 24:28, :4] = 255, 0
    model = Trained(Input.CT_VOLUME, Form((16, 32, 32)), False, patch_finder(), PAIR)
    found = measure(model, HeldImages(volumes), list(Method), 0)
    assert list(found) == ["grad-cam", "grad-cam++", "occlusion"]
    assert all(own["dir"] == 1 and "heat_in_lungs" not in own for own in found.values())
