import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import timm
import torch
from safetensors.torch import save_file

from core.errors import ChestrankError
from core.evaluation.task import TaskKind, build_task
from core.imaging.scan import Scan
from models import job as jobs
from models import transfer
from models.backbone import Trunk
from models.calibration import fit_temperature, fit_thresholds
from models.catalogue import built_in_techniques, runnable, technique_named
from models.dwt_hu import dwt_hu_features
from models.film import prepare_film
from models.form import FILM, Form, Input
from models.images import CachedImages, HeldImages
from models.job import run_job
from models.rule import Rule
from models.trained import load_trained
from tests.conftest import ROOT
from tests.models import synthetic, three_d
from tests.models.synthetic import LABELS, job_for, picture

# DenseNet-169's weights cannot be fetched where CI runs, so its nearest sibling stands in.
SIBLINGS = {"densenet169.tv_in1k": "densenet121.ra_in1k"}
# These differ from a quicker sibling in their layers alone, so one kind of task stands for all.
LARGE = (
    *("bemd-3dcnn", "bemd-3dcnn-plain", "bemd-3dcnn-small-plain"),
    *("resnet3d-18", "resnet3d-34", "resnet3d-50"),
    *("resnet50", "densenet121", "densenet169", "vgg16", "ensemble", "ensemble-121"),
)
VARIANTS = ("resnet18+finetune", "mobilenetv3+augment", "ensemble:dwt-hu-ann,mobilenetv3")


@pytest.fixture
def small(monkeypatch):
    """Every technique takes small images, so that all of them train in seconds."""

    def named(name):
        technique = three_d.shrunk(technique_named(name))
        return replace(technique, form=Form((64, 64))) if technique.form == FILM else technique

    fit = transfer.fit_transfer
    monkeypatch.setattr(transfer, "fit_transfer", lambda b, *rest: fit(SIBLINGS.get(b, b), *rest))
    for module in jobs, synthetic:
        monkeypatch.setattr(module, "technique_named", named)


def is_long(name, kind):
    if "3d" in name:
        return not (name in ("bemd-3dcnn-small", "cnn3d") and kind is TaskKind.BINARY)
    if "finetune" in name:
        return kind is not TaskKind.BINARY
    return name in ("vgg16", "ensemble", "ensemble-121")


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        pytest.param(name, kind, marks=[pytest.mark.long] * is_long(name, kind))
        for name in (*(each.name for each in built_in_techniques()), *VARIANTS)
        for kind in ([TaskKind.BINARY] if name in LARGE else TaskKind)
    ],
)
def test_every_technique_learns_every_kind_of_task_and_is_stored_whole(name, kind, small, tmp_path):
    form = jobs.technique_named(name).form
    scan = three_d.scan if form.is_volume else None
    learns_slowly = kind is TaskKind.MULTI_LABEL or name == "resnet3d-50"
    job = job_for(name, kind, tmp_path, scan, epochs=8 if learns_slowly else 4)
    stored = kind is TaskKind.BINARY or name.startswith("dwt")
    outcome = run_job(replace(job, save_in=tmp_path / "model" if stored else None))
    test, truth = job.rows("test"), job.task.encode(LABELS[kind] * 2)
    scores = outcome.scores[test]
    assert (outcome.calls[test] == truth).all(1).mean() >= 0.75
    assert 0 <= scores.min() <= scores.max() <= 1
    assert scores[truth].mean() > scores[~truth].mean()
    assert outcome.figures["model_size"] > 0
    if stored:
        images = HeldImages(CachedImages(job.folders, form.name)[test])
        assert load_trained(tmp_path / "model").scores(images) == pytest.approx(scores, abs=1e-3)


@pytest.mark.parametrize("name", ["dwt-hu-svm", "dwt-hu-ann", *VARIANTS])
def test_a_model_depends_on_the_seed_and_training_data_but_not_on_test_cases(name, small, tmp_path):
    job = job_for(name, TaskKind.BINARY, tmp_path, epochs=2)
    swapped = replace(
        job,
        labels=(*job.labels[:-4], *job.labels[-4:][::-1]),
        folders=(*job.folders[:-1], job.folders[0]),
        workspace=tmp_path / "other",
    )
    assert run_job(job).scores[:-1] == pytest.approx(run_job(swapped).scores[:-1], abs=2e-5)


def test_an_ensemble_averages_its_members_and_trains_none_of_them_again(
    small, tmp_path, monkeypatch
):
    job = job_for("resnet18", TaskKind.MULTI_CLASS, tmp_path, epochs=2)
    names = ("resnet18+finetune", "mobilenetv3+finetune")
    members = [run_job(replace(job, technique=name)).scores for name in names]
    monkeypatch.delattr(torch.Tensor, "backward")
    together = run_job(replace(job, technique="ensemble:resnet18,mobilenetv3+finetune"))
    assert together.scores == pytest.approx(np.mean(members, 0), abs=2e-5)


def test_frozen_features_are_computed_once_for_all_heads_and_folds(small, tmp_path, monkeypatch):
    job, seen, put = job_for("resnet18", TaskKind.BINARY, tmp_path), [], CachedImages.put
    monkeypatch.setattr(CachedImages, "put", lambda *given: seen.append(1) or put(*given))
    run_job(job)
    run_job(replace(job, partitions=job.partitions[::-1], seed=1))
    assert sum(seen) == len(job.labels)


def test_only_training_films_are_augmented(small, tmp_path):
    job = job_for("mobilenetv3+augment", TaskKind.BINARY, tmp_path)
    run_job(job)
    views = [len(list(folder.glob("*mobilenet*"))) for folder in job.folders]
    assert views == [3 if partition == "train" else 1 for partition in job.partitions]


@pytest.mark.parametrize(
    "backbone",
    [
        "densenet169.tv_in1k",
        "vit_tiny_patch16_384",
        "swin_tiny_patch4_window7_224",
        "convnext_atto",
    ],
)
def test_any_kind_of_timm_network_gives_a_grid_of_features(backbone):
    trunk = Trunk(backbone).eval()
    _, width, rows, columns = trunk(torch.zeros(1, 224, 224, dtype=torch.uint8)).shape
    assert (width, rows) == (trunk.width, columns)
    assert rows in (7, 24)


def test_the_lung_step_hides_a_marker_in_the_corner(data):
    from core.imaging.intake import read_scan
    from models.lungs import lungs_only

    film = FILM.prepare(read_scan(data / "xray/fullres/images/e00.jpg"))
    marked = film.copy()
    marked[4:12, 4:12] = 255
    plain, shown = lungs_only(HeldImages(np.stack([film, marked])), Input.XRAY)[:].astype(int)
    assert (shown[:14, :14] == 128).all()
    assert np.abs(shown - plain).mean() < 1
    assert shown[60:140, 50:170].std() > 20


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ("ResNet18 + Lungs + finetune", "resnet18+finetune+lungs"),
        ("vgg16+augment+finetune", "vgg16+finetune"),
        ("timm:convnext_atto.d2_in1k", "timm:convnext_atto.d2_in1k"),
        ("ensemble:resnet18, vgg16+lungs", "ensemble:resnet18,vgg16+lungs"),
    ],
)
def test_a_technique_has_one_standard_name(written, name):
    assert technique_named(written).name == technique_named(name).name == name


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("dwt-hu-svm+finetune", "no option \\+finetune"),
        ("ensemble:resnet18", "two or more"),
        ("ensemble:resnet18,cnn3d", "the same input"),
        ("vgg", "no technique 'vgg'"),
    ],
)
def test_a_mistaken_name_is_explained(written, cause):
    with pytest.raises(ChestrankError, match=cause):
        technique_named(written)


def test_a_ct_slice_in_hu_is_prepared_as_its_lung_window_picture_would_be():
    grey = picture("disc", 0)
    hu = (grey * (1500 / 255) - 1350).astype(np.float32)
    hu[grey == grey.max()], grey[grey == grey.max()] = 3000, 255
    hu[:20], grey[:20] = -3024, 0
    in_hu = FILM.prepare(Scan(hu[None], modality="CT", unit="HU"))
    assert np.array_equal(in_hu, FILM.prepare(Scan(grey[None])))


def test_the_web_app_and_the_catalogue_load_no_torch():
    check = "import app, sys; from models.catalogue import *; assert all_techniques(); "
    check += "assert not {'torch', 'sklearn'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], cwd=ROOT, check=True)


def test_wavelet_statistics_of_a_flat_image():
    (features,) = dwt_hu_features(HeldImages(np.full((1, 224, 224), 51, np.uint8)))
    # Haar doubles a flat 0.2, over 64 × 64 coefficients, and leaves no detail.
    assert features[:12] == pytest.approx([0.4, 0, 0, 0, 0, 0, 0, 0, 0.16 * 64**2, 0, 0, 0])
    # The first Hu moment of a square of density d is 1/(6d).
    assert np.sinh(features[12]) * 1e-15 == pytest.approx(1 / (6 * 0.4), rel=1e-3)
    assert len(features) == 19


def test_bit_depth_and_offset_do_not_change_the_film():
    pixels = picture("bars|disc", 0, side=500)
    deep = pixels.astype(np.uint16) * 200 + 1000
    assert np.abs(prepare_film(pixels).astype(int) - prepare_film(deep)).max() <= 1


def test_temperature_undoes_overconfidence():
    random = np.random.default_rng(0)
    logits = random.normal(size=(20_000, 3))
    drawn = (logits + random.gumbel(size=logits.shape)).argmax(1)
    assert fit_temperature(3 * logits, np.eye(3, dtype=bool)[drawn]) == pytest.approx(3, rel=0.05)


def test_thresholds_give_the_best_f_score():
    scores = np.array([[0.9, 0.3], [0.4, 0.2], [0.3, 0.1], [0.1, 0.1]])
    targets = np.array([[1, 0], [1, 0], [0, 0], [0, 0]], dtype=bool)
    assert fit_thresholds(scores, targets) == pytest.approx([0.35, 0.5])


def test_a_threshold_never_falls_on_tied_scores():
    scores, targets = np.array([[0.9, 0.9, 0.9, 0.1]]).T, np.array([[1, 1, 0, 0]], dtype=bool).T
    assert fit_thresholds(scores, targets) == pytest.approx([0.5])


def test_weights_that_differ_in_batch_statistics_alone_share_no_features(tmp_path):
    backbone, tensors = "resnet18.a1_in1k", timm.create_model("resnet18").state_dict()
    save_file(tensors, tmp_path / "a.safetensors")
    save_file(tensors | {"bn1.running_mean": torch.ones(64)}, tmp_path / "b.safetensors")
    assert len({transfer._shared_trunk(backbone, file)[1] for file in tmp_path.glob("*.*")}) == 2


def test_the_fold_study_copes_with_a_rare_class(tmp_path):
    job = job_for("dwt-hu-svm", TaskKind.BINARY, tmp_path, fold_study=True)
    groups = [row if label == "bars" else 100 + row // 16 for row, label in enumerate(job.labels)]
    study = run_job(replace(job, groups=tuple(groups))).tables["k-fold study, accuracy"]
    assert [row["k"] for row in study] == [*range(2, 11)]


def test_a_tree_call_stops_where_the_model_is_unsure():
    task = build_task(TaskKind.HIERARCHICAL, ["n", "p/b", "p/v"])
    rule = Rule(task, ("n", "p/b", "p/v"))
    scores = rule.scores(np.log([[0.2, 0.4, 0.4], [0.1, 0.2, 0.7], [0.6, 0.3, 0.1]]))
    assert scores[0] == pytest.approx([0.2, 0.8, 0.4, 0.4])
    assert task.decode(rule.calls(scores)) == ["p", "p/v", "n"]


@pytest.mark.parametrize(("gpu", "runs"), [(True, "bemd-3dcnn"), (False, "bemd-3dcnn-small")])
def test_the_paper_s_size_runs_on_a_gpu_and_the_small_preset_without(gpu, runs):
    assert runnable("bemd-3dcnn", lambda: gpu) == runs
    assert runnable("bemd-3dcnn-plain", lambda: gpu) == f"{runs}-plain"
    assert runnable("resnet18+lungs", lambda: gpu) == "resnet18+lungs"
