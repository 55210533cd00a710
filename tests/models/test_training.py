from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

from core.evaluation.task import TaskKind, build_task
from models import training
from models.images import CachedImages, HeldImages
from models.network import placed
from models.pace import half_precision, loaded_ahead
from models.progress import listening
from models.technique import Examples, Lesson
from models.training import Recipe, draw_chances, train_network

RECIPE = Recipe(lambda net: torch.optim.Adam(net.parameters(), 0.05), 6, 8, one_cycle=True)


def lesson_in(folder, flipped=False):
    """The sign of the first number is the class. `flipped` makes validation say the opposite."""
    x = np.random.default_rng(0).normal(size=(64, 3)).astype(np.float32)
    y = np.eye(2, dtype=bool)[(x[:, 0] > 0).astype(int)]
    train, held = (Examples(HeldImages(x), t, np.arange(64)) for t in (y, y ^ flipped))
    return Lesson(train, held, build_task(TaskKind.MULTI_CLASS, "ab"), ("a", "b"), 0, folder)


def network():
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(3, 8), nn.Dropout(0.2), nn.Linear(8, 2))


def test_a_training_that_was_cut_short_ends_exactly_as_an_unbroken_one(tmp_path):
    lesson, whole, resumed, steps = lesson_in(tmp_path), network(), network(), []
    train_network(whole, lesson, RECIPE)

    def cut(step):
        if step.done == 27:
            raise KeyboardInterrupt

    with listening(cut), pytest.raises(KeyboardInterrupt):
        train_network(network(), lesson, RECIPE, tmp_path / "checkpoint")
    with listening(steps.append):
        train_network(resumed, lesson, RECIPE, tmp_path / "checkpoint")
    assert (steps[0].done, steps[0].total, len(steps[-1].curve)) == (24, 48, 6)
    assert all(map(torch.equal, whole.parameters(), resumed.parameters(), strict=True))


def test_it_stops_early_and_goes_back_to_the_best_epoch(tmp_path):
    lesson, stopped, first = lesson_in(tmp_path, flipped=True), network(), network()
    recipe = replace(RECIPE, one_cycle=False, patience_epochs=2)
    assert train_network(stopped, lesson, recipe) == "epoch 1 of 3"
    train_network(first, replace(lesson, epochs=1), recipe)
    assert all(map(torch.equal, stopped.parameters(), first.parameters(), strict=True))


def test_augmentation_sees_training_batches_alone(tmp_path):
    seen = []
    recipe = replace(RECIPE, augment=lambda images: seen.append(len(images)) or images)
    train_network(network(), lesson_in(tmp_path), recipe)
    assert seen == [8] * 48


def test_a_rare_class_is_drawn_as_often_as_a_common_one():
    targets = np.eye(2, dtype=bool)[[0] * 9 + [1]]
    assert draw_chances(targets, exclusive=True).numpy() @ targets == pytest.approx([1, 1])
    assert draw_chances(targets, exclusive=False).numpy() @ targets == pytest.approx([3, 1])


def test_of_two_trainings_with_one_checkpoint_the_second_takes_the_first_s_result(tmp_path):
    seen, networks = [], [network(), network()]
    recipe = replace(RECIPE, augment=lambda images: seen.append(1) or images)
    lesson, file = lesson_in(tmp_path), tmp_path / "checkpoint"
    with ThreadPoolExecutor(2) as jobs:
        list(jobs.map(lambda each: train_network(each, lesson, recipe, file), networks))
    assert len(seen) == 48
    assert all(map(torch.equal, *(each.parameters() for each in networks), strict=True))


def test_batches_that_are_read_ahead_come_in_their_order(tmp_path):
    images = CachedImages([tmp_path / str(row) for row in range(6)], "plain")
    for row in range(6):
        images.put(row, np.array(row))
    batches = np.array([[5, 0], [2, 2], [1, 4]])
    assert np.array_equal([*loaded_ahead(images, [*batches])], batches)


def trained_on_brightness(folder, device, checkpoint=None, cut_at=None, extra=(), **options):
    """A small convolutional network's chances of the bright class, and the truth."""
    bright = np.arange(64) % 2
    x = np.random.default_rng(0).normal(size=(64, 1, 8, 8)) + 2 * bright[:, None, None, None] - 1
    cases = Examples(HeldImages(x.astype(np.float32)), np.eye(2, dtype=bool)[bright], bright)
    torch.manual_seed(0)
    layers = nn.Conv2d(1, 8, 3), *extra, nn.ReLU(), nn.AvgPool2d(6), nn.Flatten(), nn.Linear(8, 2)
    learner = placed(nn.Sequential(*layers), torch.device(device))
    recipe = replace(RECIPE, optimiser=training.adam_by_part({"": 0.02}), **options)

    def cut(step):
        if step.done == cut_at:
            raise KeyboardInterrupt

    with listening(cut):
        lesson = replace(lesson_in(folder), train=cases, validation=cases)
        train_network(learner, lesson, recipe, checkpoint)
    chances = learner.cpu()(torch.tensor(cases.images[:])).softmax(1)[:, 1]
    return chances.detach().numpy(), bright


ON_A_GPU = [pytest.mark.cuda, pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")]


@pytest.mark.parametrize("half", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=ON_A_GPU)])
def test_mixed_precision_learns_what_full_precision_does_on_a_cpu_and_resumes(
    device, half, tmp_path, monkeypatch
):
    monkeypatch.setattr(training, "half_precision", lambda *_: None)
    reference, truth = trained_on_brightness(tmp_path, "cpu")
    monkeypatch.setattr(training, "half_precision", lambda *_: half)
    mixed, _ = trained_on_brightness(tmp_path, device)
    assert ((mixed > 0.5) == truth).all()
    assert 0 < np.abs(mixed - reference).max() < 0.05

    with pytest.raises(KeyboardInterrupt):
        trained_on_brightness(tmp_path, device, tmp_path / "checkpoint", cut_at=27)
    resumed, _ = trained_on_brightness(tmp_path, device, tmp_path / "checkpoint")
    assert resumed == pytest.approx(mixed, abs=1e-5)


class Waiting(nn.Module):
    """Reading a value means waiting for the GPU, which no recording can hold."""

    def forward(self, maps):
        return maps if maps.isfinite().all() else maps.nan_to_num()


@pytest.mark.parametrize("step", [nn.Identity, Waiting])
@pytest.mark.cuda
@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
def test_a_recorded_training_ends_as_an_eager_one_and_resumes(step, tmp_path, caplog):
    def trained(**options):
        extra = nn.Sequential(nn.BatchNorm2d(8), step(), nn.Dropout(0.2))
        return trained_on_brightness(tmp_path, "cuda", extra=extra, **options)[0]

    eager, checkpoint = trained(), tmp_path / "checkpoint"
    assert trained(recorded=True) == pytest.approx(eager, abs=1e-4)
    assert ("unrecorded" in caplog.text) == (step is Waiting)
    with pytest.raises(KeyboardInterrupt):
        trained(recorded=True, checkpoint=checkpoint, cut_at=27)
    assert trained(recorded=True, checkpoint=checkpoint) == pytest.approx(eager, abs=1e-4)


@pytest.mark.parametrize(("recent", "half"), [(True, torch.bfloat16), (False, torch.float16)])
def test_a_gpu_trains_convolutions_in_the_half_precision_that_it_has(recent, half, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: recent)
    assert half_precision(nn.Conv3d(1, 1, 1), torch.device("cuda")) is half
    assert half_precision(nn.Linear(1, 1), torch.device("cuda")) is None
